//! The manual's table of the order beside other attributes. Each case fails on every run.
#![allow(clippy::pedantic, reason = "other macros' output")]

mod support;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use retry_runtime::retry;
use retry_runtime::testing::{record, record_blocking};
use support::{Fault, Service, ms};

/// Defines `above` and `below`, with `#[retry]` in that place beside `$other`.
macro_rules! both_orders {
    (#[$other:meta] $($function:ident)+ ($($parameters:tt)*) -> $output:ty $body:block) => {
        #[retry]
        #[$other]
        $($function)+ above($($parameters)*) -> $output $body

        #[$other]
        #[retry]
        $($function)+ below($($parameters)*) -> $output $body
    };
}

#[test]
fn cached() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    both_orders! { #[cached::macros::cached] fn (_key: u8) -> Result<u8, usize> { Err(RUNS.fetch_add(1, Relaxed) + 1) } }
    assert_eq!(record_blocking(|| [above(0), below(0)]).output, [Err(3), Err(6)]);
}

#[tokio::test]
async fn async_recursion() {
    both_orders! { #[async_recursion::async_recursion] async fn (service: &Service) -> Result<usize, Fault> { service.send().await } }
    assert_eq!(record(above(&Service::dead())).await.output, Err(Fault::Transient(3)));
    assert_eq!(record(below(&Service::dead())).await.output, Err(Fault::Transient(3)));
}

#[tokio::test]
async fn fastrace() {
    both_orders! { #[fastrace::trace] async fn (service: &Service) -> Result<usize, Fault> { service.send().await } }
    assert_eq!(record(above(&Service::dead())).await.output, Err(Fault::Transient(3)));
    assert_eq!(record(below(&Service::dead())).await.output, Err(Fault::Transient(3)));
}

#[test]
fn bon() {
    both_orders! { #[bon::builder] fn (service: &Service) -> Result<usize, Fault> { service.call() } }
    assert_eq!(
        record_blocking(|| above().service(&Service::dead()).call()).output,
        Err(Fault::Transient(3))
    );
    assert_eq!(
        record_blocking(|| below().service(&Service::dead()).call()).output,
        Err(Fault::Transient(3))
    );
}

#[test]
fn fn_error_context() {
    both_orders! { #[fn_error_context::context("saving")] fn (service: &Service) -> anyhow::Result<usize> { let number = service.call()?; Ok(number) } }
    for function in [above, below] {
        let error = record_blocking(|| function(&Service::dead())).output.unwrap_err();
        assert_eq!(format!("{error:#}"), "saving: call 3 failed");
    }
}

#[test]
fn maybe_async_comes_first() {
    #[maybe_async::must_be_sync]
    #[retry]
    async fn run(service: &Service) -> Result<usize, Fault> {
        service.call().await
    }
    assert_eq!(record_blocking(|| run(&Service::dead())).output, Err(Fault::Transient(3)));
}

#[test]
fn tokio_main() {
    both_orders! { #[tokio::main(flavor = "current_thread")] async fn (service: &Service) -> Result<usize, Fault> { service.send().await } }
    for function in [above, below] {
        assert_eq!(record_blocking(|| function(&Service::dead())).output, Err(Fault::Transient(3)));
    }
}

#[test]
fn a_mock_is_not_retried() {
    #[mockall::automock]
    trait Store {
        fn get(&self) -> Result<usize, Fault>;
    }
    impl Store for Service {
        #[retry]
        fn get(&self) -> Result<usize, Fault> {
            self.call()
        }
    }
    let mut mock = MockStore::new();
    mock.expect_get().times(1).returning(|| Err(Fault::Permanent));
    assert_eq!(mock.get(), Err(Fault::Permanent));
    assert_eq!(record_blocking(|| Service::dead().get()).output, Err(Fault::Transient(3)));
}

#[test]
fn of_two_retries_the_upper_is_the_inner_loop() {
    #[retry(attempts = 3, delays = ["1ms"; 9])]
    #[retry(attempts = 2, delays = ["1s"; 9])]
    fn run(service: &Service, body: Vec<u8>) -> Result<usize, Fault> {
        assert_eq!(Box::<[u8]>::from(body).len(), 1);
        service.call()
    }
    assert_eq!(
        record_blocking(|| run(&Service::dead(), vec![0])).waits,
        [1, 1, 1000, 1, 1].map(ms)
    );
}
