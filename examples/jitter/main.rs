//! The experiment of "Exponential Backoff And Jitter" (AWS Architecture Blog, 2015), on this
//! crate's schedule: clients compete to update one versioned row, and retry until each has won.
//!
//! `cargo run --release --example jitter`

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, Normal};
use retry_runtime::testing::record_blocking;
use retry_runtime::{Jitter, Policy};

const RUNS: u32 = 100;

/// A message on its way between a client and the server.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Message {
    Read,
    Version(u32),
    Write(u32),
    Written(bool),
}

/// The writes that it takes `clients` to win once each, and when the last hears that it has.
fn compete(jitter: Jitter, clients: usize, rng: &mut Xoshiro256PlusPlus) -> (u32, Duration) {
    let base = Duration::from_millis(if jitter == Jitter::Decorrelated { 5 } else { 10 });
    let policy =
        Policy::new().attempts(u32::MAX).base(base).max(Duration::from_secs(2)).jitter(jitter);
    let network = Normal::<f64>::new(0.010, 0.002).unwrap();
    let mut delay = || Duration::from_secs_f64(network.sample(rng).abs());

    let mut waits = vec![policy.waits(); clients];
    let mut in_flight: BinaryHeap<_> =
        (0..clients).map(|client| Reverse((delay(), client, Message::Read))).collect();
    let (mut version, mut writes, mut finished) = (0, 0, Duration::ZERO);
    while let Some(Reverse((mut now, client, message))) = in_flight.pop() {
        let reply = match message {
            Message::Read => Message::Version(version),
            Message::Version(seen) => Message::Write(seen),
            Message::Write(seen) => {
                let wins = seen == version;
                version += u32::from(wins);
                writes += 1;
                Message::Written(wins)
            }
            Message::Written(true) => {
                finished = now;
                continue;
            }
            Message::Written(false) => {
                now += waits[client].next().unwrap();
                Message::Read
            }
        };
        in_flight.push(Reverse((now + delay(), client, reply)));
    }
    (writes, finished)
}

struct Average {
    calls: u32,
    time: Duration,
}

fn averages(clients: usize) -> [Average; 4] {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut average = |jitter| {
        let (calls, times): (Vec<_>, Vec<_>) =
            (0..RUNS).map(|_| compete(jitter, clients, &mut rng)).unzip();
        Average {
            calls: calls.iter().sum::<u32>() / RUNS,
            time: times.iter().sum::<Duration>() / RUNS,
        }
    };
    record_blocking(|| {
        [Jitter::None, Jitter::Full, Jitter::Equal, Jitter::Decorrelated].map(&mut average)
    })
    .output
}

fn main() {
    println!("| Clients | none | full | equal | decorrelated |\n|---|---|---|---|---|");
    for clients in (10..=190).step_by(30) {
        let cells = averages(clients)
            .map(|Average { calls, time }| format!("{calls} in {:.1} s", time.as_secs_f64()));
        println!("| {clients} | {} |", cells.join(" | "));
    }
}

#[test]
fn the_published_findings_hold() {
    let [none, full, equal, decorrelated] = averages(100);
    assert!(full.calls < none.calls / 2);
    assert!(equal.calls > full.calls && equal.calls < full.calls * 11 / 10);
    assert!(equal.time > full.time * 5 / 4);
    assert!(decorrelated.calls > full.calls);
    assert!(decorrelated.time < full.time && decorrelated.time > full.time * 3 / 4);
}
