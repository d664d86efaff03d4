//! `on_ok` and `notify`.

mod support;

use std::cell::RefCell;
use std::time::Duration;

use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{Decision, retry};
use support::{Fault, Service, secs};

#[test]
fn on_ok_retries_values_and_returns_the_last_as_ok() {
    #[retry(attempts = 4, jitter = "none", on_ok = |number| *number < wanted)]
    fn poll(service: &Service, wanted: usize) -> Result<usize, Fault> {
        service.call()
    }
    #[retry(jitter = "none", on_ok = |()| Decision::RetryAfter(secs(9)))]
    fn hinted() -> Result<(), ()> {
        Ok(())
    }
    assert_eq!(record_blocking(|| poll(&Service::failing(1), 3)).output, Ok(3));
    assert_eq!(record_blocking(|| poll(&Service::failing(1), 99)).output, Ok(4));
    assert_eq!(record_blocking(hinted).waits, [secs(9); 2]);
}

#[tokio::test]
async fn notify_hears_of_each_wait_that_really_follows() {
    type Heard = RefCell<Vec<(u32, Option<Fault>, Duration)>>;
    #[retry(attempts = 5, on_ok = |_| true, notify = |number, error, wait| heard.borrow_mut().push((number, error.cloned(), wait)))]
    async fn run(service: &Service, heard: &Heard) -> Result<usize, Fault> {
        service.send().await
    }
    let heard = Heard::default();
    let waits = record(run(&Service::failing(1), &heard)).await.waits;
    let errors = [Some(Fault::Transient(1)), None, None, None];
    let expected: Vec<_> =
        (1..).zip(errors).zip(waits).map(|((n, error), wait)| (n, error, wait)).collect();
    assert_eq!((expected.len(), heard.take()), (4, expected));
}

#[tokio::test(start_paused = true)]
async fn an_async_notify_is_awaited_before_the_wait() {
    #[retry(jitter = "none", notify = async |_, error, _| {
        assert!(error.to_string().contains("failed"));
        tokio::time::sleep(secs(1)).await;
    })]
    async fn closure(service: Service) -> Result<Vec<u128>, Fault> {
        service.send().await.map(|_| service.call_millis())
    }
    #[retry(jitter = "none", notify = |_, _, wait| async move { tokio::time::sleep(wait).await })]
    async fn block(service: Service) -> Result<Vec<u128>, Fault> {
        service.send().await.map(|_| service.call_millis())
    }
    assert_eq!(tokio::spawn(closure(Service::failing(2))).await.unwrap().unwrap(), [0, 1200, 2600]);
    assert_eq!(tokio::spawn(block(Service::failing(2))).await.unwrap().unwrap(), [0, 400, 1200]);
}

#[test]
fn notify_gets_the_error_itself_where_each_failure_has_one() {
    fn expect_own_number(number: u32, error: &Fault, _: Duration) {
        assert_eq!(*error, Fault::Transient(number as usize));
    }
    #[retry(notify = expect_own_number)]
    fn named(service: &Service) -> Result<usize, Fault> {
        service.call()
    }
    #[retry(attempts = 2, notify = |_, error, _| *heard = error.to_string())]
    fn run(service: &Service, heard: &mut String) -> Result<usize, Fault> {
        service.call()
    }
    let mut heard = String::new();
    assert_eq!(record_blocking(|| named(&Service::failing(2))).output, Ok(3));
    record_blocking(|| run(&Service::dead(), &mut heard));
    assert_eq!(heard, "call 1 failed");
}
