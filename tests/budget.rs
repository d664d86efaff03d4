//! `Budget`.

mod support;

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use rand::{RngExt, SeedableRng};
use retry_runtime::testing::{self, record, record_blocking};
use retry_runtime::{Budget, Interrupted, Reason, RetryError, retry};
use support::{Fault, Service, ms, secs, stampede};
use tokio::time::sleep;

type Outcome = Result<usize, Fault>;

#[retry(attempts = 5, budget = budget)]
async fn budgeted(budget: &Budget, service: &Service) -> Outcome {
    service.call()
}

/// Uses up the budget in no time, and returns how many retries it held.
fn drain(budget: &Budget) -> usize {
    #[retry(attempts = 250, base = Duration::ZERO, budget = budget)]
    fn run(budget: &Budget, service: &Service) -> Outcome {
        service.call()
    }
    let service = Service::dead();
    _ = run(budget, &service);
    service.calls() - 1
}

#[tokio::test(start_paused = true)]
async fn a_budget_caps_the_retries_of_an_outage_even_after_a_long_healthy_spell() {
    static BUDGET: Budget = Budget::new();
    for _ in 0..2 {
        let dead = Service::dead();
        join_all((0..20_000).map(|_| budgeted(&BUDGET, &dead))).await;
        assert!((20_030..=20_034).contains(&dead.calls()), "{}", dead.calls());

        let healthy = Service::failing(0);
        for _ in 0..100_000 {
            budgeted(&BUDGET, &healthy).await.unwrap();
        }
        sleep(secs(86_400)).await;
    }
}

#[test]
fn a_budget_does_not_get_in_the_way_of_ordinary_failures() {
    #[retry(attempts = 5, base = "1ms", budget = budget)]
    fn run(budget: &Arc<Budget>, rng: &mut impl RngExt) -> Result<(), ()> {
        if rng.random_bool(0.05) { Err(()) } else { Ok(()) }
    }
    let (budget, mut rng) = (Arc::default(), rand::rngs::StdRng::seed_from_u64(1));
    let failed =
        record_blocking(|| (0..100_000).filter(|_| run(&budget, &mut rng).is_err()).count());
    assert!(failed.output <= 10, "{}", failed.output);
}

#[tokio::test]
async fn a_budget_earns_from_successes_and_from_time() {
    let check = async |budget: Budget, capacity, successes, interval: Duration| {
        assert_eq!((drain(&budget), drain(&budget)), (capacity, 0));
        for _ in 0..3 * successes - 1 {
            budgeted(&budget, &Service::failing(0)).await.unwrap();
        }
        assert_eq!(drain(&budget), 2);
        testing::sleep(interval * 3 / 2).await;
        assert_eq!(drain(&budget), 1);
        testing::sleep(interval / 2).await;
        assert_eq!(drain(&budget), 1);
        testing::sleep(interval * 1000).await;
        assert_eq!((drain(&budget), drain(&budget)), (capacity, 0));
    };
    record(check(Budget::new(), 30, 10, secs(1))).await;
    record(check(
        Budget::new().capacity(5).successes_per_retry(2).refill_every(secs(60)),
        5,
        2,
        secs(60),
    ))
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_empty_budget_allows_a_first_attempt_and_returns_its_error() {
    #[retry(budget = budget, report)]
    async fn run(budget: Budget, service: &Service) -> Result<usize, RetryError<Fault>> {
        service.send().await
    }
    let empty = || Budget::new().capacity(0).successes_per_retry(0).refill_every(Duration::MAX);
    assert_eq!(run(empty(), &Service::failing(0)).await, Ok(1));
    let report = run(empty(), &Service::dead()).await.unwrap_err();
    assert_eq!(
        (report.reason(), report.last_error()),
        (Reason::BudgetSpent, Some(&Fault::Transient(1)))
    );
}

#[test]
fn many_threads_never_overdraw_a_budget() {
    for _ in 0..100 {
        let budget = Budget::new().capacity(200).refill_every(Duration::MAX);
        let earn_and_drain = || {
            let first = drain(&budget);
            for _ in 0..50 {
                budgeted(&budget, &Service::failing(0)).now_or_never().unwrap().unwrap();
            }
            first + drain(&budget)
        };
        assert_eq!(stampede(earn_and_drain).iter().sum::<usize>(), 200 + 8 * 5);
    }
}

/// Empty, and earning one retry each `interval`.
fn drained(interval: Duration) -> Budget {
    let budget = Budget::new().capacity(9).refill_every(interval);
    drain(&budget);
    budget
}

#[tokio::test]
async fn a_retry_that_is_not_paid_for_is_skipped_and_not_counted() {
    #[retry(attempts = 5, jitter = "none", budget = budget, bind = attempt, report, notify = |_, _, _| _ = notified.call())]
    async fn run(
        budget: Budget,
        service: &Service,
        notified: &Service,
    ) -> Result<usize, RetryError<Fault>> {
        assert_eq!(attempt.number() as usize, service.calls() + 1);
        service.send().await
    }
    record(async {
        // Unguarded, the attempts would come at 0, 200, 600, 1400 and 3000 ms.
        let (service, notified) = (Service::failing(1), Service::dead());
        assert_eq!(run(drained(secs(1)), &service, &notified).await, Ok(2));
        assert_eq!((service.call_millis(), notified.calls()), (vec![0, 1400], 1));

        for (interval, attempts) in [(secs(1), 3), (secs(60), 1)] {
            let report = run(drained(interval), &Service::dead(), &notified).await.unwrap_err();
            assert_eq!(
                (report.attempts(), report.elapsed(), report.reason()),
                (attempts, secs(3), Reason::BudgetSpent)
            );
            assert_eq!(report.into_last_error(), Some(Fault::Transient(attempts as usize)));
        }
    })
    .await;
}

#[tokio::test]
async fn skipping_stays_within_the_calls_limits() {
    #[retry(attempts = 9, jitter = "none", budget = drained_budget, deadline = "1s", cancel = testing::sleep(stop))]
    async fn run(drained_budget: Budget, service: &Service, stop: Duration) -> Outcome {
        service.send().await
    }
    record(async {
        let cancelled = Err(Interrupted::Cancelled.into());
        for (stop, expected, ends) in
            [(secs(9), Err(Fault::Transient(1)), ms(600)), (ms(300), cancelled, ms(300))]
        {
            let service = Service::dead();
            assert_eq!(
                (run(drained(secs(60)), &service, stop).await, service.elapsed()),
                (expected, ends)
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_retry_that_succeeds_earns_three() {
    record(async {
        let budget = drained(secs(3600));
        testing::sleep(secs(3600)).await;
        assert_eq!(budgeted(&budget, &Service::failing(1)).await, Ok(2));
        assert_eq!(drain(&budget), 3);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn it_may_be_the_functions_own_or_optional() {
    #[retry(attempts = 2, budget)]
    async fn own(service: &Service) -> Outcome {
        service.send().await
    }
    #[retry(attempts = 2, budget = budget)]
    async fn optional(budget: Option<Arc<Budget>>, service: &Service) -> Outcome {
        service.send().await
    }
    let service = Service::dead();
    join_all((0..100).map(|_| own(&service))).await;
    assert_eq!(service.calls(), 100 + 30);
    assert_eq!(optional(None, &Service::dead()).await, Err(Fault::Transient(2)));
    let empty = Some(Budget::new().capacity(0).into());
    assert_eq!(optional(empty, &Service::dead()).await, Err(Fault::Transient(1)));
}
