//! The time of one retry: the failure, the timer, and the next attempt. The calls are polled by hand,
//! and the executor's work to fire the timers is left out.

use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use retry_benches::{Outcome, Service, contenders, for_each_contender, runtime};
use tokio::runtime::Runtime;

const CALLS: u32 = 200;
const RETRIES: u32 = 4;
const ROUNDS: usize = 1001;

fn round<F: Future<Output = Outcome>>(
    runtime: &Runtime,
    calls: impl Iterator<Item = F>,
) -> Duration {
    let mut calls: Vec<_> = calls.map(Box::pin).collect();
    let mut spent = Duration::ZERO;
    for failures in 0..=RETRIES {
        let (entered, started) = (runtime.enter(), Instant::now());
        for call in &mut calls {
            let polled = call.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            assert_eq!(polled.is_ready(), failures == RETRIES);
        }
        spent += started.elapsed();
        drop(entered);
        runtime.block_on(async { tokio::time::sleep(Duration::from_secs(6)).await });
    }
    spent / (CALLS * RETRIES)
}

fn main() {
    let runtime = runtime(true);
    macro_rules! report {
        ($($name:ident),*) => {
            // The contenders take turns, so that a slow spell of the machine hits them all.
            let mut times = [$((stringify!($name), Vec::new())),*];
            for _ in 0..ROUNDS {
                let round = [$({
                    let services: Vec<_> = (0..CALLS).map(|_| Service::<0>::failing(RETRIES)).collect();
                    round(&runtime, services.iter().map(contenders::$name))
                }),*];
                times.iter_mut().zip(round).for_each(|((_, times), time)| times.push(time));
            }
            for (name, mut times) in times {
                times.sort();
                println!("| {name} | {:?} |", times[ROUNDS / 2]);
            }
        };
    }
    for_each_contender!(report);
}
