//! A breaker among callers that join, race, hurry and share. It must not refuse healthy work.

mod support;

use std::cell::Cell;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use retry_runtime::{Breaker, Budget, Decision, Interrupted, retry, testing};
use support::{Fault, Service, classify, ms, secs};
use tokio::time::{Instant, sleep, sleep_until};

type Outcome = Result<usize, Fault>;

const OPEN: Outcome = Err(Fault::Interrupted(Interrupted::CircuitOpen));
const DOWN: Outcome = Err(Fault::Transient(0));

/// One attempt, which gives `result` after `latency`.
#[retry(attempts = 1, breaker = breaker, timeout = "10s")]
async fn call(breaker: &Breaker, latency: Duration, result: &Outcome) -> Outcome {
    sleep(latency).await;
    result.clone()
}

async fn get(breaker: &Breaker) -> Outcome {
    call(breaker, ms(30), &Ok(0)).await
}

async fn opened() -> Breaker {
    let breaker = Breaker::new();
    join_all((0..29).map(|_| call(&breaker, ms(1), &DOWN))).await;
    assert!(breaker.is_open());
    breaker
}

#[tokio::test(start_paused = true)]
async fn callers_whose_refused_call_drops_the_probe_are_served_within_three_seconds() {
    let breaker = opened().await;
    for second in 1..100 {
        sleep(secs(1)).await;
        let both = tokio::try_join!(get(&breaker), get(&breaker));
        assert!(both.is_ok() || second < 3, "{second}");
    }
    assert!(!breaker.is_open());
}

#[tokio::test(start_paused = true)]
async fn an_old_failure_refuses_no_call_of_a_burst() {
    let breaker = opened().await;
    sleep(secs(24 * 3600)).await;
    assert_eq!(join_all((0..20).map(|_| get(&breaker))).await, vec![Ok(0); 20]);
}

#[tokio::test(start_paused = true)]
async fn answers_that_a_busy_caller_collects_late_are_no_timeouts() {
    #[retry(breaker = breaker, timeout = "1s", on = classify)]
    async fn look_up(breaker: &Breaker) -> Outcome {
        sleep(ms(10)).await;
        Err(Fault::Permanent)
    }
    let breaker = Breaker::new();
    let mut calls = Box::pin(join_all((0..40).map(|_| look_up(&breaker))));
    assert!(futures::poll!(&mut calls).is_pending());
    sleep(secs(2)).await;
    assert_eq!(calls.await, vec![Err(Fault::Permanent); 40]);
    assert!(!breaker.is_open());
}

#[tokio::test(start_paused = true)]
async fn a_new_failure_makes_it_refuse_again() {
    let breaker = opened().await;
    sleep(secs(24 * 3600)).await;
    assert_eq!(call(&breaker, ms(1), &DOWN).await, DOWN);
    assert_eq!(get(&breaker).await, OPEN);
}

#[tokio::test(start_paused = true)]
async fn impatient_callers_do_not_open_it() {
    #[retry(breaker = breaker, deadline = deadline, timeout = "5s")]
    async fn own(breaker: &Breaker, deadline: Duration) -> Outcome {
        sleep(ms(30)).map(|()| Ok(0)).await
    }
    #[retry(deadline = deadline)]
    async fn enclosing(breaker: &Breaker, deadline: Duration) -> Outcome {
        get(breaker).await
    }
    #[retry(attempts = 1, breaker = breaker)]
    async fn inner(breaker: &Breaker, deadline: Duration) -> Outcome {
        own(&Breaker::new(), deadline).await
    }
    #[retry(breaker = breaker, deadline = deadline, timeout = None, bind = attempt)]
    async fn passed_on(breaker: &Breaker, deadline: Duration) -> Outcome {
        let request = tokio::time::timeout(attempt.time_left().unwrap(), sleep(ms(30)));
        request.await.map_or(DOWN, |()| Ok(0))
    }
    let breaker = Breaker::new().opens_at(1, 1);
    for (deadline, is_served) in [(ms(1), false), (secs(9), true)] {
        assert_eq!(own(&breaker, deadline).await.is_ok(), is_served);
        assert_eq!(enclosing(&breaker, deadline).await.is_ok(), is_served);
        assert_eq!(inner(&breaker, deadline).await.is_ok(), is_served);
        assert_eq!(passed_on(&breaker, deadline).await.is_ok(), is_served);
        assert!(!breaker.is_open());
    }
}

#[tokio::test(start_paused = true)]
async fn its_own_refusal_of_a_spawned_call_is_no_evidence() {
    #[retry(attempts = 1, breaker = breaker)]
    async fn spawning(breaker: &'static Breaker) -> Outcome {
        tokio::spawn(get(breaker)).await.unwrap()
    }
    let breaker = Box::leak(Box::new(opened().await));
    for _ in 0..30 {
        sleep(ms(100)).await;
        _ = spawning(breaker).await;
    }
    assert_eq!(spawning(breaker).await, Ok(0));
}

#[tokio::test(start_paused = true)]
async fn attempts_from_before_it_closed_do_not_open_it_again() {
    let breaker = Breaker::new();
    let hung = join_all((0..40).map(|_| call(&breaker, secs(99), &Ok(0))));
    let outage_and_recovery = async {
        join_all((0..29).map(|_| call(&breaker, ms(1), &DOWN))).await;
        assert!(breaker.is_open());
        sleep(secs(2)).await;
        for _ in 0..500 {
            assert_eq!(get(&breaker).await, Ok(0));
        }
    };
    let (hung, ()) = tokio::join!(hung, outage_and_recovery);
    assert_eq!(hung, vec![Err(Interrupted::TimedOut.into()); 40]);
}

#[tokio::test(start_paused = true)]
async fn a_result_that_is_not_ready_does_not_count_but_a_decision_to_retry_does() {
    struct Jobs(Breaker);
    #[retry(attempts = 50, base = "1ms", breaker = self.0)]
    impl Jobs {
        #[retry(on_ok = |state| *state == "pending")]
        fn poll(&self) -> Result<&'static str, Fault> {
            Ok("pending")
        }

        #[retry(on_ok = |_| Decision::Retry)]
        fn status(&self) -> Result<u16, Fault> {
            Ok(503)
        }
    }
    let jobs = Jobs(Breaker::new());
    assert_eq!(testing::record_blocking(|| jobs.poll()).waits.len(), 49);
    assert!(!jobs.0.is_open());
    testing::record_blocking(|| jobs.status());
    assert!(jobs.0.is_open());
}

#[tokio::test(start_paused = true)]
async fn a_shared_future_outlives_the_timeout_of_its_first_waiter() {
    #[retry(attempts = 9, timeout = "1s")]
    async fn wait_for(fetch: impl Future<Output = Outcome> + Clone) -> Outcome {
        fetch.await
    }
    let breaker = Breaker::new().opens_at(1, 1);
    let fetch = call(&breaker, secs(3), &Ok(7)).shared();
    assert_eq!(join_all([wait_for(fetch.clone()), wait_for(fetch)]).await, [Ok(7), Ok(7)]);
}

mod a_hold {
    use super::*;

    /// The first attempt is told after `latency` to come back in a second, and holds the others back.
    #[retry(breaker = breaker, on = classify, bind = attempt)]
    async fn limited(breaker: &Breaker, latency: Duration) -> Outcome {
        sleep(latency).await;
        if attempt.number() > 1 {
            return Ok(0);
        }
        breaker.open_for(secs(1));
        Err(Fault::Busy(secs(1)))
    }

    #[tokio::test(start_paused = true)]
    async fn lets_all_its_waiters_through_and_counts_none_of_their_failures() {
        let breaker = Breaker::new();
        assert_eq!(join_all((0..50).map(|_| limited(&breaker, ms(200)))).await, vec![Ok(0); 50]);
        assert!(!breaker.is_open());
    }

    #[tokio::test(start_paused = true)]
    async fn lets_them_through_when_later_answers_extend_it() {
        let breaker = Breaker::new();
        let calls = (0..50).map(|number| limited(&breaker, ms(100 + 10 * number)));
        assert_eq!(join_all(calls).await, vec![Ok(0); 50]);
    }

    #[tokio::test(start_paused = true)]
    async fn that_is_renewed_for_ever_ends_a_call_that_was_waiting() {
        let (breaker, start) = (Breaker::new(), Instant::now());
        let renew = async {
            for _ in 0..100 {
                sleep(ms(200)).await;
                breaker.open_for(ms(300));
            }
        };
        let call = limited(&breaker, ms(100)).map(|result| (result, start.elapsed()));
        let ((result, elapsed), ()) = tokio::join!(call, renew);
        assert!(result == OPEN && elapsed < secs(3), "{result:?} after {elapsed:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn that_is_long_ends_a_call_that_was_waiting() {
        let (breaker, start) = (Breaker::new(), Instant::now());
        let hold = sleep(ms(500)).map(|()| breaker.open_for(secs(60)));
        assert_eq!(tokio::join!(limited(&breaker, ms(100)), hold).0, OPEN);
        assert!(start.elapsed() < secs(2));
    }

    #[tokio::test(start_paused = true)]
    async fn leaves_the_verdict_and_the_history_as_they_were() {
        let breaker = Breaker::new().opens_at(2, 2).cooldown(secs(60));
        for is_open_after in [false, true] {
            assert_eq!(call(&breaker, ms(1), &DOWN).await, DOWN);
            breaker.open_for(secs(1));
            assert!(breaker.is_open());
            sleep(secs(1)).await;
            assert_eq!(breaker.is_open(), is_open_after);
        }
        assert_eq!(get(&breaker).await, OPEN);
    }
}

mod a_guard_that_the_body_replaces {
    use super::*;

    struct Replicas {
        breakers: [Breaker; 2],
        budgets: [Budget; 2],
        at: usize,
    }

    impl Replicas {
        fn new() -> Self {
            let breakers = [(); 2].map(|()| Breaker::new().opens_at(1, 1));
            let budgets = [(); 2].map(|()| Budget::new().capacity(1).refill_every(Duration::MAX));
            Self { breakers, budgets, at: 0 }
        }

        #[retry(attempts = 1, breaker = self.breakers[self.at])]
        fn move_on(&mut self) -> Outcome {
            self.at = 1;
            DOWN
        }

        #[retry(attempts = 1, breaker = self.breakers[0])]
        fn rotate(&mut self) -> Outcome {
            self.breakers.rotate_left(1);
            DOWN
        }

        #[retry(attempts = 2, budget = self.budgets[self.at])]
        fn recover(&mut self, service: &Service, then_at: usize) -> Outcome {
            let number = service.call()?;
            self.at = then_at;
            Ok(number)
        }
    }

    #[test]
    fn is_not_charged_for_the_attempt() {
        for fail in [Replicas::move_on, Replicas::rotate] {
            let mut replicas = Replicas::new();
            assert_eq!(fail(&mut replicas), DOWN);
            assert!(!replicas.breakers.iter().any(Breaker::is_open));
        }
    }

    #[test]
    fn earns_nothing_by_a_retry_that_another_paid_for() {
        let mut replicas = Replicas { at: 1, ..Replicas::new() };
        testing::record_blocking(|| {
            assert_eq!(replicas.recover(&Service::dead(), 1), Err(Fault::Transient(2)));
            replicas.at = 0;
            assert_eq!(replicas.recover(&Service::failing(1), 1), Ok(2));
            assert_eq!(replicas.recover(&Service::failing(1), 1), Err(Fault::Transient(1)));
        });
    }
}

#[test]
fn a_const_may_refer_to_a_static_guard() {
    static SEARCH: Breaker = Breaker::new().opens_at(1, 1);
    struct Client<T>(T);
    impl<T> Client<T> {
        const BREAKERS: [&'static Breaker; 1] = [&SEARCH];
        const FIRST: usize = 0;

        #[retry(attempts = 1, breaker = Self::BREAKERS[Self::FIRST])]
        fn get() -> Outcome {
            DOWN
        }
    }
    assert_eq!((Client::<()>::get(), SEARCH.is_open()), (DOWN, true));
}

#[tokio::test]
async fn a_dead_or_hung_dependency_gets_few_requests_at_100_calls_a_second() {
    #[retry(attempts = 5, breaker = breaker, timeout = timeout)]
    async fn request(
        breaker: &Breaker,
        latency: Duration,
        timeout: Duration,
        count: &Cell<u32>,
    ) -> Outcome {
        count.set(count.get() + 1);
        sleep(latency).await;
        DOWN
    }
    const CALLS: u32 = 30_000;
    tokio::time::pause();
    for (latency, timeout) in [(ms(10), secs(1)), (secs(99), secs(1)), (secs(99), secs(10))] {
        let (breaker, count, start) = (Breaker::new(), Cell::new(0), Instant::now());
        let caller = async |number| {
            sleep_until(start + ms(10) * number).await;
            request(&breaker, latency, timeout, &count).await
        };
        join_all((0..CALLS).map(caller)).await;
        assert!(count.get() <= CALLS / 20, "{} requests with {timeout:?}", count.get());
    }
}
