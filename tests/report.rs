//! `report` and `RetryError`.

mod support;

use std::error::Error;
use std::time::Duration;

use retry_runtime::testing::record_blocking;
use retry_runtime::{Decision, Interrupted, Reason, RetryError, StatusError, retry, transient};
use support::{Fault, Service, classify, ms, secs};
use tokio::time::sleep;

#[retry(attempts = 5, jitter = "none", on = classify, cancel = sleep(stop), report)]
async fn reported(
    stop: Duration,
    body: impl AsyncFn() -> Result<usize, Fault>,
) -> Result<usize, RetryError<Fault>> {
    body().await
}

#[tokio::test(start_paused = true)]
async fn a_report_tells_how_the_call_went() {
    let service = Service::dead();
    let report = reported(secs(60), || service.send()).await.unwrap_err();
    assert_eq!(
        (report.attempts(), report.elapsed(), report.reason()),
        (5, secs(3), Reason::Exhausted)
    );
    assert_eq!(report.to_string(), "failed after 5 attempts");
    assert_eq!(report.source().unwrap().to_string(), "call 5 failed");
    assert_eq!(report.into_last_error(), Some(Fault::Transient(5)));

    for (fault, reason) in
        [(Fault::Permanent, Reason::Permanent), (Fault::Busy(secs(99)), Reason::RetryAfterTooLong)]
    {
        let report = reported(secs(60), async || Err(fault.clone())).await.unwrap_err();
        assert_eq!(
            (report.attempts(), report.reason(), report.last_error()),
            (1, reason, Some(&fault))
        );
    }
    let service = Service::failing(1);
    assert_eq!(reported(secs(60), || service.send()).await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn a_report_keeps_the_error_through_a_cancelled_wait_or_attempt() {
    let service = Service::dead();
    let report = reported(ms(50), || service.send()).await.unwrap_err();
    assert_eq!(
        (report.reason(), report.last_error()),
        (Reason::Cancelled, Some(&Fault::Transient(1)))
    );
    assert_eq!(report.to_string(), "failed after 1 attempt (cancelled)");

    let service = Service::dead();
    let hangs_second =
        async || if service.calls() == 0 { service.call() } else { service.hang().await };
    let report = reported(secs(1), hangs_second).await.unwrap_err();
    assert_eq!(
        (report.attempts(), report.reason(), report.last_error()),
        (2, Reason::Cancelled, Some(&Fault::Transient(1)))
    );
}

#[tokio::test(start_paused = true)]
async fn a_report_needs_nothing_of_the_error_type() {
    struct Opaque;
    type Reported = Result<(), RetryError<Opaque>>;
    #[retry(jitter = "none", timeout = "1s", deadline = deadline, report, notify = |_, error, _| assert!(error.is_none()))]
    async fn hung(deadline: Duration) -> Reported {
        std::future::pending().await
    }
    #[retry(jitter = "none", max_elapsed = "300ms", report)]
    fn blocking() -> Reported {
        Err(Opaque)
    }
    let summary = |result: Reported| {
        result.map_err(|it| (it.attempts(), it.reason(), it.last_error().is_some()))
    };
    assert_eq!(summary(hung(secs(60)).await), Err((3, Reason::Exhausted, false)));
    assert_eq!(summary(hung(secs(2)).await), Err((2, Reason::DeadlineExceeded, false)));
    assert_eq!(summary(hung(Duration::ZERO).await), Err((0, Reason::DeadlineExceeded, false)));
    assert_eq!(summary(record_blocking(blocking).output), Err((2, Reason::MaxElapsed, true)));
}

#[tokio::test(start_paused = true)]
async fn under_report_on_still_judges_a_timeout() {
    #[retry(timeout = "1s", on = |_| false, report)]
    async fn run(service: &Service) -> Result<usize, RetryError<Fault>> {
        service.hang().await
    }
    let report = run(&Service::dead()).await.unwrap_err();
    assert_eq!((report.attempts(), report.reason()), (1, Reason::Permanent));
    assert_eq!(report.into_last_error(), Some(Interrupted::TimedOut.into()));
}

#[tokio::test(start_paused = true)]
async fn an_earlier_error_is_kept_but_does_not_speak_for_an_attempt_that_was_cut_off() {
    #[retry(deadline = "10s", timeout = timeout, bind = attempt, report)]
    async fn post(status: u16, timeout: Option<Duration>) -> Result<(), RetryError<StatusError>> {
        if attempt.number() == 3 {
            std::future::pending::<()>().await;
        }
        StatusError::check(status.try_into().unwrap(), &http::HeaderMap::new())
    }
    for (status, timeout, why) in [
        (529, None, Interrupted::DeadlineExceeded),
        (429, None, Interrupted::DeadlineExceeded),
        (429, Some(secs(1)), Interrupted::TimedOut),
    ] {
        let report = post(status, timeout).await.unwrap_err();
        assert_eq!(report.last_error().unwrap().status(), status);
        assert_eq!((report.interrupted(), transient::unsent(&report)), (Some(why), Decision::Stop));
    }
}
