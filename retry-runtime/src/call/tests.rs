use std::io;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use crate::time::{self, Clock, Instant, Signal, Timer};
use crate::{Policy, retry};

/// Every use of the time, of a timer or of jitter comes here.
struct Forbidden;

impl Clock for Forbidden {
    fn now(&self) -> Instant {
        panic!("read the clock")
    }

    fn wait(&self, _: Duration) -> Timer {
        panic!("waited")
    }

    fn wait_blocking(&self, _: Duration, _: &mut dyn Signal) {
        panic!("waited")
    }

    fn cutoff_timer(&self, _: Instant) -> Timer {
        panic!("set a timer")
    }

    fn poll_until(&self, _: Instant, _: &mut Context<'_>, _: &mut dyn FnMut(&mut Context<'_>)) {
        panic!("set a limit")
    }

    fn draw(&self, _: u64) -> u64 {
        panic!("drew a number")
    }
}

#[retry(crate = crate, attempts = 5, budget, breaker, nested = "shared", cancel = std::future::pending::<()>())]
async fn guarded() -> io::Result<()> {
    std::future::ready(Ok(())).await
}

#[retry(crate = crate, policy = Policy::new())]
fn blocking(result: Result<(), ()>) -> Result<(), ()> {
    result
}

#[test]
fn a_first_try_success_reads_no_clock_and_draws_no_number() {
    let succeeded = time::with_clock(&Forbidden, || {
        let cx = &mut Context::from_waker(Waker::noop());
        let closure = Policy::new().run(|| std::future::ready(Ok::<(), ()>(())));
        [
            pin!(guarded()).poll(cx).is_ready(),
            pin!(closure).poll(cx).is_ready(),
            blocking(Ok(())).is_ok(),
        ]
    });
    assert_eq!(succeeded, [true; 3]);
    assert!(
        std::panic::catch_unwind(|| time::with_clock(&Forbidden, || blocking(Err(())))).is_err()
    );
}
