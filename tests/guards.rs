//! `Budget` and `Breaker`.

mod support;

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use rand::{RngExt, SeedableRng};
use retry_runtime::testing::{self, record, record_blocking};
use retry_runtime::{Breaker, Budget, Interrupted, Reason, RetryError, retry};
use support::{Fault, Service, classify, ms, secs};
use tokio::time::sleep;

type Outcome = Result<usize, Fault>;

const OPEN: Outcome = Err(Fault::Interrupted(Interrupted::CircuitOpen));

#[retry(attempts = 5, budget = budget)]
async fn budgeted(budget: &Budget, service: &Service) -> Outcome {
    service.call()
}

/// Uses up the budget in no time, and returns how many retries it held.
fn drain(budget: &Budget) -> usize {
    #[retry(attempts = u32::MAX, base = Duration::ZERO, budget = budget)]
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
        assert!((20_100..=20_110).contains(&dead.calls()), "{}", dead.calls());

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
    record(check(Budget::new(), 100, 10, secs(1))).await;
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

/// Runs `work` on eight threads that start together.
fn stampede<T: Send>(work: impl Fn() -> T + Sync) -> Vec<T> {
    let start = Barrier::new(8);
    std::thread::scope(|scope| {
        let spawn = |_| {
            scope.spawn(|| {
                start.wait();
                work()
            })
        };
        (0..8).map(spawn).collect::<Vec<_>>().into_iter().map(|it| it.join().unwrap()).collect()
    })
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

#[retry(attempts = 1, breaker = breaker, on = classify)]
async fn guarded(breaker: &Breaker, body: impl AsyncFn() -> Outcome) -> Outcome {
    body().await
}

async fn feed(breaker: &Breaker, count: usize, result: Outcome) {
    for _ in 0..count {
        assert_eq!(guarded(breaker, async || result.clone()).await, result);
    }
}

async fn opened() -> Breaker {
    let breaker = Breaker::new();
    feed(&breaker, 10, Err(Fault::Transient(0))).await;
    breaker
}

#[tokio::test(start_paused = true)]
async fn a_breaker_opens_when_half_of_the_last_twenty_failed_transiently() {
    for (successes, opens) in [(10, true), (11, false)] {
        let breaker = Breaker::new();
        feed(&breaker, 50, Err(Fault::Permanent)).await;
        feed(&breaker, 9, Err(Fault::Transient(0))).await;
        feed(&breaker, successes, Ok(0)).await;
        feed(&breaker, 1, Err(Fault::Transient(0))).await;
        assert_eq!(guarded(&breaker, async || Ok(0)).await == OPEN, opens);
    }
}

#[tokio::test(start_paused = true)]
async fn a_breaker_takes_any_window() {
    for (failures, attempts, opens_after) in
        [(3, 5, 3), (0, 0, 1), (9, 2, 2), (50, 100, 32), (u32::MAX, u32::MAX, 64)]
    {
        let breaker = Breaker::new().opens_at(failures, attempts).cooldown(Duration::MAX);
        feed(&breaker, opens_after, Err(Fault::Transient(0))).await;
        assert!(breaker.is_open());
    }
}

#[tokio::test(start_paused = true)]
async fn a_breaker_probes_after_about_five_seconds() {
    let breaker = opened().await;
    for probe in [Err(Fault::Transient(0)), Ok(1)] {
        sleep(ms(4499)).await;
        assert_eq!(guarded(&breaker, async || Ok(0)).await, OPEN);
        sleep(ms(1001)).await;
        feed(&breaker, 1, probe).await;
    }
    feed(&breaker, 9, Err(Fault::Transient(0))).await;
    assert!(!breaker.is_open());
}

#[tokio::test]
async fn breakers_do_not_probe_in_lockstep() {
    let probing = record(async {
        let breakers = join_all((0..100).map(|_| opened())).await;
        testing::sleep(secs(5)).await;
        join_all(breakers.iter().map(|breaker| guarded(breaker, async || Ok(0)))).await
    });
    assert!((30..70).contains(&probing.await.output.iter().flatten().count()));
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_is_dropped_or_panics_does_not_leave_it_stuck() {
    let breaker = opened().await;
    sleep(secs(6)).await;
    assert_eq!(guarded(&breaker, std::future::pending).now_or_never(), None);
    assert_eq!(guarded(&breaker, async || Ok(0)).await, OPEN);
    sleep(secs(6)).await;
    assert!(
        AssertUnwindSafe(guarded(&breaker, async || panic!("probe"))).catch_unwind().await.is_err()
    );
    sleep(secs(6)).await;
    feed(&breaker, 2, Ok(0)).await;
}

#[tokio::test(start_paused = true)]
async fn neither_a_straggler_nor_a_timed_out_probe_closes_it() {
    #[retry(breaker = breaker, timeout = "1s", on = |_| false)]
    async fn hung(breaker: &Breaker) -> Outcome {
        std::future::pending().await
    }
    let breaker = Breaker::new();
    let straggler = guarded(&breaker, || sleep(secs(6)).map(|()| Ok(0)));
    _ = tokio::join!(biased; straggler, feed(&breaker, 10, Err(Fault::Transient(0))));
    assert_eq!(hung(&breaker).await, Err(Interrupted::TimedOut.into()));
    assert!(breaker.is_open());
}

#[tokio::test(start_paused = true)]
async fn a_call_does_not_wait_only_to_be_refused() {
    #[retry(attempts = 99, base = wait, factor = 1, jitter = "none", breaker = breaker, report)]
    async fn run(
        breaker: Breaker,
        service: &Service,
        wait: Duration,
    ) -> Result<usize, RetryError<Fault>> {
        service.send().await
    }
    let report = run(Breaker::new(), &Service::dead(), secs(1)).await.unwrap_err();
    assert_eq!((report.reason(), report.elapsed()), (Reason::CircuitOpen, secs(9)));
    assert_eq!(report.into_last_error(), Some(Fault::Transient(10)));
    assert_eq!(run(Breaker::new(), &Service::failing(12), secs(6)).await, Ok(13));
}

#[test]
fn many_threads_send_exactly_one_probe() {
    for _ in 0..200 {
        let breaker = Breaker::new().opens_at(1, 1).cooldown(secs(3600));
        feed(&breaker, 1, Err(Fault::Transient(0))).now_or_never().unwrap();
        let service = Service::dead();
        stampede(|| {
            futures::executor::block_on(record(async {
                testing::sleep(secs(7200)).await;
                guarded(&breaker, async || service.call()).await
            }))
        });
        assert_eq!(service.calls(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_probe_covers_the_calls_inside_it() {
    let (breaker, service) = (opened().await, Service::failing(1));
    let inner = || guarded(&breaker, || service.send());
    let outer =
        async || guarded(&breaker, async || futures::try_join!(inner(), inner()).map(|_| 0)).await;
    sleep(secs(6)).await;
    let (probe, beside_it) = tokio::join!(biased; outer(), inner());
    assert_eq!((probe, beside_it), (Err(Fault::Transient(1)), OPEN));
    assert_eq!(outer().await, OPEN);
    sleep(secs(6)).await;
    assert_eq!(outer().await, Ok(0));
    assert!(!breaker.is_open());
}
