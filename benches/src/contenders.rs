//! Five attempts from 200 ms to 5 s, doubling, for transient errors, with jitter where a crate has
//! it. Each crate returns its own future where it has one, with no `async fn` around it.

use std::time::Duration;

use ::backon::{ExponentialBuilder, Retryable};
use retry_runtime::{Policy, retry, retrying};

use crate::{Fault, Outcome, Service, is_transient};

const BASE: Duration = Duration::from_millis(200);
const MAX: Duration = Duration::from_secs(5);

pub const POLICY: Policy = Policy::new().attempts(5).base(BASE).max(MAX);

pub const fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_max_times(4)
        .with_min_delay(BASE)
        .with_max_delay(MAX)
        .with_jitter()
}

pub async fn bare<const N: usize>(service: &Service<N>) -> Outcome {
    service.send().await
}

pub async fn by_hand<const N: usize>(service: &Service<N>) -> Outcome {
    let mut failures = 0;
    loop {
        match service.send().await {
            Err(fault) if failures < 4 && is_transient(&fault) => {}
            result => return result,
        }
        tokio::time::sleep(::tokio_retry::strategy::jitter((BASE * (1 << failures)).min(MAX)))
            .await;
        failures += 1;
    }
}

#[retry(attempts = 5, base = "200ms", max = "5s", on = is_transient)]
pub async fn ours<const N: usize>(service: &Service<N>) -> Outcome {
    service.send().await
}

pub fn ours_block<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
    retrying!(attempts = 5, base = "200ms", max = "5s", on = is_transient, async move {
        service.send().await
    })
}

pub fn ours_closure<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
    POLICY.run_if(|| service.send(), is_transient)
}

pub fn backon<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
    (|| service.send()).retry(backoff()).when(is_transient)
}

#[::backon_macros::backon(backoff = backoff, when = is_transient)]
pub async fn backon_macros<const N: usize>(service: &Service<N>) -> Outcome {
    service.send().await
}

pub fn tokio_retry<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
    use ::tokio_retry::strategy::{ExponentialBackoff, jitter};
    let waits = ExponentialBackoff::from_millis(2).factor(100).max_delay(MAX).map(jitter).take(4);
    ::tokio_retry::RetryIf::start(waits, || service.send(), is_transient)
}

pub fn tokio_retry2<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
    use ::tokio_retry2::strategy::{ExponentialBackoff, jitter};
    use ::tokio_retry2::{RetryError, RetryIf};
    let waits = ExponentialBackoff::from_millis(2).factor(100).max_delay(MAX).map(jitter).take(4);
    let attempt = move || async move { service.send().await.map_err(RetryError::transient) };
    RetryIf::spawn(waits, attempt, is_transient, |_: &Fault, _| ())
}

pub fn tryhard<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
    use ::tryhard::RetryPolicy;
    let wait = |attempt: u32, fault: &Fault| {
        if is_transient(fault) {
            RetryPolicy::Delay((BASE * (1 << (attempt - 1))).min(MAX))
        } else {
            RetryPolicy::Break
        }
    };
    ::tryhard::retry_fn(|| service.send()).retries(4).custom_backoff(wait)
}

const RETRY_IF: ::retry_if::ExponentialBackoffConfig = ::retry_if::ExponentialBackoffConfig {
    max_retries: 4,
    t_wait: BASE,
    backoff: 2.0,
    t_wait_max: None,
    backoff_max: Some(MAX),
};

fn failed(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(is_transient)
}

#[::retry_if::retry(RETRY_IF, failed)]
pub async fn retry_if<const N: usize>(service: &Service<N>) -> Outcome {
    service.send().await
}
