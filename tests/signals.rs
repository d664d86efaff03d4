//! A call that uses up a `cancel` or `shutdown` signal says so.

mod support;

use std::time::Duration;

use retry_runtime::{Budget, Interrupted, Reason, RetryError, retry};
use support::{Fault, Service, classify, ms, secs};
use tokio::sync::watch;
use tokio::time::sleep;

type Outcome = Result<usize, Fault>;

const CANCELLED: Outcome = Err(Fault::Interrupted(Interrupted::Cancelled));

/// A signal that each receiver hears once, after `delay`.
fn signal_after(delay: Duration) -> watch::Receiver<()> {
    let (sender, receiver) = watch::channel(());
    tokio::spawn(async move {
        sleep(delay).await;
        sender.send(()).unwrap();
        sender.closed().await;
    });
    receiver
}

#[tokio::test(start_paused = true)]
async fn a_signal_during_an_attempt_ends_this_call_or_the_next() {
    #[retry(attempts = attempts, on = classify, shutdown = stop.changed(), budget = budget, max_elapsed = "1m")]
    async fn job(
        stop: &mut watch::Receiver<()>,
        attempts: u32,
        result: &Outcome,
        budget: Option<&Budget>,
    ) -> Outcome {
        sleep(secs(1)).await;
        result.clone()
    }
    let cases = [
        (3, Ok(1), false),
        (3, Err(Fault::Permanent), false),
        (1, Err(Fault::Transient(1)), false),
        (3, Err(Fault::Busy(secs(60))), false),
        (3, Err(Fault::Busy(secs(99))), false),
        (3, Err(Fault::Transient(1)), true),
    ];
    for (attempts, result, would_retry) in cases {
        for budget in [None, Some(&Budget::new().capacity(0))] {
            let mut stop = signal_after(ms(500));
            let first = job(&mut stop, attempts, &result, budget).await;
            if would_retry {
                assert_eq!(first, CANCELLED);
            } else {
                assert_eq!(first, result);
                assert_eq!(job(&mut stop, 3, &Ok(2), budget).await, CANCELLED);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_would_be_retried_ends_as_cancelled_too() {
    #[retry(on_ok = |()| true, shutdown = stop.changed(), report)]
    async fn poll(stop: &mut watch::Receiver<()>) -> Result<(), RetryError<Fault>> {
        sleep(secs(1)).await;
        Ok(())
    }
    let report = poll(&mut signal_after(ms(500))).await.unwrap_err();
    assert_eq!(
        (report.reason(), report.interrupted()),
        (Reason::Cancelled, Some(Interrupted::Cancelled))
    );
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_inner_call_is_the_reason_of_the_outer_one_on_any_attempt() {
    #[retry(base = "1h", jitter = "none", shutdown = stop.changed())]
    async fn inner(stop: &mut watch::Receiver<()>) -> Outcome {
        Service::dead().send().await
    }
    #[retry(attempts = attempts, on = |_| retries, shutdown = own.changed(), report)]
    async fn outer(
        own: &mut watch::Receiver<()>,
        inners: &mut watch::Receiver<()>,
        (attempts, retries): (u32, bool),
    ) -> Result<usize, RetryError<Fault>> {
        inner(inners).await
    }
    for options in [(1, true), (3, true), (3, false)] {
        let mut stop = signal_after(secs(1));
        let report = outer(&mut stop.clone(), &mut stop, options).await.unwrap_err();
        assert_eq!((report.reason(), report.attempts()), (Reason::Cancelled, 1));
    }
    // Only the inner call hears this one, and a second would not.
    let (_silent, mut never) = watch::channel(());
    for options in [(1, true), (3, true)] {
        let report = outer(&mut never, &mut signal_after(secs(1)), options).await.unwrap_err();
        assert_eq!((report.reason(), report.attempts()), (Reason::Cancelled, 1));
    }
}
