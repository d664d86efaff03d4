//! Each further option, beside what one would otherwise write around backon.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ExponentialBuilder, Retryable};
use failsafe::backoff::EqualJittered;
use failsafe::failure_policy::{ConsecutiveFailures, OrElse, SuccessRateOverTimeWindow};
use retry_runtime::{Breaker, Budget, Policy, RetryError, retry, retrying};
use tokio_util::sync::CancellationToken;
use tower::retry::budget::{Budget as _, TpsBudget};

use crate::contenders::{self, POLICY, backoff};
use crate::{Fault, Outcome, Service, is_transient};

const LIMIT: Duration = Duration::from_secs(30);

type Failsafe = failsafe::StateMachine<
    OrElse<SuccessRateOverTimeWindow<EqualJittered>, ConsecutiveFailures<EqualJittered>>,
    (),
>;

// All threads share these.
static TOKEN: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
static BUDGET: Budget = Budget::new();
static BREAKER: Breaker = Breaker::new();
static TOWER_BUDGET: LazyLock<TpsBudget> = LazyLock::new(TpsBudget::default);
static FAILSAFE: LazyLock<Failsafe> = LazyLock::new(|| failsafe::Config::new().build());
static LOADED_POLICY: LazyLock<Policy> = LazyLock::new(|| POLICY);
static LOADED_BACKOFF: LazyLock<ExponentialBuilder> = LazyLock::new(backoff);

fn consume(body: Vec<u8>) -> Outcome {
    Ok(std::hint::black_box(body)[0].into())
}

pub mod ours {
    use super::*;

    macro_rules! with {
        ($service:ident; $($name:ident($($option:tt)*);)*) => {$(
            #[retry(attempts = 5, base = "200ms", max = "5s", on = is_transient, $($option)*)]
            pub async fn $name<const N: usize>($service: &Service<N>) -> Outcome {
                $service.send().await
            }
        )*};
    }
    with! { service;
        deadline(deadline = LIMIT);
        timeout(timeout = LIMIT);
        cancel(cancel = TOKEN.cancelled());
        shutdown(shutdown = TOKEN.cancelled());
        reset_after(reset_after = LIMIT);
        progress(progress = service.failures_left());
        nested(nested = "independent");
        budget(budget = BUDGET);
        breaker(breaker = BREAKER);
    }

    #[retry(attempts = 5, base = "200ms", max = "5s", on = is_transient, report)]
    pub async fn report<const N: usize>(service: &Service<N>) -> Result<u32, RetryError<Fault>> {
        service.send().await
    }

    #[retry(attempts = 5, base = "200ms", max = "5s", on = is_transient, bind = attempt)]
    pub async fn bind<const N: usize>(service: &Service<N>) -> Outcome {
        std::hint::black_box(attempt.number());
        service.send().await
    }

    #[retry(attempts = 5, base = "200ms", max = "5s", on = is_transient)]
    pub fn moved(body: Vec<u8>) -> Outcome {
        consume(body)
    }

    #[retry(attempts = 5, base = "200ms", max = "5s", on = is_transient, bind = attempt)]
    pub async fn key<const N: usize>(service: &Service<N>) -> Outcome {
        std::hint::black_box(attempt.idempotency_key());
        service.send().await
    }

    #[retry(policy = LOADED_POLICY, on = is_transient)]
    pub async fn policy<const N: usize>(service: &Service<N>) -> Outcome {
        service.send().await
    }

    #[retry(attempts = 5, base = "200ms", max = "5s", on = is_transient)]
    pub fn blocking(service: &Service) -> Outcome {
        service.call()
    }

    pub fn blocking_block(service: &Service) -> Outcome {
        retrying!(attempts = 5, base = "200ms", max = "5s", on = is_transient, || service.call())
    }

    pub fn blocking_closure(service: &Service) -> Outcome {
        POLICY.run_blocking_if(|| service.call(), is_transient)
    }
}

pub mod other {
    use super::*;

    pub async fn deadline<const N: usize>(service: &Service<N>) -> Outcome {
        tokio::time::timeout(LIMIT, contenders::backon(service))
            .await
            .unwrap_or(Err(Fault::Interrupted))
    }

    pub fn timeout<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
        let attempt = move || async move {
            tokio::time::timeout(LIMIT, service.send()).await.unwrap_or(Err(Fault::Transient))
        };
        attempt.retry(backoff()).when(is_transient)
    }

    pub async fn cancel<const N: usize>(service: &Service<N>) -> Outcome {
        tokio::select! {
            biased;
            () = TOKEN.cancelled() => Err(Fault::Interrupted),
            result = contenders::backon(service) => result,
        }
    }

    pub async fn budget<const N: usize>(service: &Service<N>) -> Outcome {
        TOWER_BUDGET.deposit();
        (|| service.send())
            .retry(backoff())
            .when(|fault| is_transient(fault) && TOWER_BUDGET.withdraw())
            .await
    }

    pub fn breaker<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
        use failsafe::futures::CircuitBreaker;
        let attempt = move || async move {
            FAILSAFE.call(service.send()).await.map_err(|error| match error {
                failsafe::Error::Inner(fault) => fault,
                failsafe::Error::Rejected => Fault::Interrupted,
            })
        };
        attempt.retry(backoff()).when(is_transient)
    }

    pub async fn report<const N: usize>(
        service: &Service<N>,
    ) -> Result<u32, (Fault, u32, Duration)> {
        let (started, mut attempts) = (Instant::now(), 1);
        let result = (|| service.send())
            .retry(backoff())
            .when(is_transient)
            .notify(|_, _| attempts += 1)
            .await;
        result.map_err(|fault| (fault, attempts, started.elapsed()))
    }

    pub fn bind<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
        let mut number = 0_u32;
        let attempt = move || {
            number += 1;
            std::hint::black_box(number);
            service.send()
        };
        attempt.retry(backoff()).when(is_transient)
    }

    pub fn key<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
        let key = uuid::Uuid::new_v4();
        let attempt = move || {
            std::hint::black_box(key);
            service.send()
        };
        attempt.retry(backoff()).when(is_transient)
    }

    pub async fn shutdown<const N: usize>(service: &Service<N>) -> Outcome {
        if TOKEN.is_cancelled() {
            return Err(Fault::Interrupted);
        }
        (|| service.send())
            .retry(backoff())
            .when(|it| is_transient(it) && !TOKEN.is_cancelled())
            .await
    }

    pub fn reset_after<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
        let attempt = move || {
            std::hint::black_box(Instant::now());
            service.send()
        };
        attempt.retry(backoff()).when(is_transient)
    }

    // backon has nothing like these two.
    pub use contenders::{backon as nested, backon as progress};

    pub fn moved(body: Vec<u8>) -> Outcome {
        (|| consume(body.clone())).retry(backoff()).when(is_transient).call()
    }

    pub fn policy<const N: usize>(service: &Service<N>) -> impl Future<Output = Outcome> {
        (|| service.send()).retry(*LOADED_BACKOFF).when(is_transient)
    }

    pub async fn metrics<const N: usize>(service: &Service<N>) -> Outcome {
        let result = contenders::backon(service).await;
        let outcome = if result.is_ok() { "ok" } else { "exhausted" };
        metrics::counter!("retry_calls_total", "function" => "app::fetch", "outcome" => outcome)
            .increment(1);
        result
    }

    pub fn blocking(service: &Service) -> Outcome {
        (|| service.call()).retry(backoff()).when(is_transient).call()
    }
}
