//! `Breaker`.

mod support;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use retry_runtime::testing::{self, record};
use retry_runtime::{Breaker, Interrupted, Reason, RetryError, retry, transient};
use support::{Fault, Service, classify, ms, secs, stampede};
use tokio::time::sleep;

type Outcome = Result<usize, Fault>;

const OPEN: Outcome = Err(Fault::Interrupted(Interrupted::CircuitOpen));

const fn configured() -> Breaker {
    Breaker::new().opens_at(10, 20).cooldown(secs(5))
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
    let breaker = configured();
    feed(&breaker, 10, Err(Fault::Transient(0))).await;
    breaker
}

#[tokio::test(start_paused = true)]
async fn it_opens_at_its_share_of_transient_failures() {
    for (successes, opens) in [(10, true), (11, false)] {
        let breaker = configured();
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
async fn it_probes_after_about_its_cooldown() {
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
    let breaker = configured();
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
    let report = run(configured(), &Service::dead(), secs(1)).await.unwrap_err();
    assert_eq!((report.reason(), report.elapsed()), (Reason::CircuitOpen, secs(9)));
    assert_eq!(report.into_last_error(), Some(Fault::Transient(10)));
    assert_eq!(run(configured(), &Service::failing(12), secs(6)).await, Ok(13));
}

#[test]
fn many_threads_send_exactly_one_probe() {
    for _ in 0..200 {
        let breaker = Breaker::new().opens_at(1, 1).cooldown(secs(3600));
        feed(&breaker, 1, Err(Fault::Transient(0))).now_or_never().unwrap();
        let service = Service::dead();
        stampede(|| {
            futures::executor::block_on(record(async {
                testing::sleep(secs(4000)).await;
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

#[tokio::test(start_paused = true)]
async fn by_default_it_opens_at_29_of_32_and_probes_within_a_second() {
    let breaker = Breaker::new();
    for _ in 0..10 {
        feed(&breaker, 7, Err(Fault::Transient(0))).await;
        feed(&breaker, 1, Ok(0)).await;
    }
    breaker.close();
    feed(&breaker, 29, Err(Fault::Transient(0))).await;
    for longest in [500, 1000, 1000, 1000] {
        sleep(ms(longest / 2 - 1)).await;
        assert_eq!(guarded(&breaker, async || Ok(0)).await, OPEN);
        sleep(ms(longest / 2 + 1)).await;
        feed(&breaker, 1, Err(Fault::Transient(0))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_hang_counts_only_once_it_has_used_up_its_own_timeout() {
    macro_rules! check {
        ($(($($option:tt)*) inside ($($outer:tt)*) gives $why:ident, opens $opens:literal;)*) => {$({
            #[retry(attempts = 1, breaker = breaker, $($option)*)]
            async fn hung(breaker: &Breaker) -> Outcome {
                std::future::pending().await
            }
            #[retry(attempts = 1, $($outer)*)]
            async fn outer(breaker: &Breaker) -> Outcome {
                hung(breaker).await
            }
            let breaker = Breaker::new();
            for _ in 0..29 {
                assert_eq!(outer(&breaker).await, Err(Interrupted::$why.into()));
            }
            assert_eq!(breaker.is_open(), $opens);
        })*};
    }
    check! {
        (timeout = "1s", on = |_| false) inside () gives TimedOut, opens true;
        (deadline = "1s", timeout = "1s") inside () gives DeadlineExceeded, opens true;
        (timeout = "1s") inside (deadline = "1s") gives TimedOut, opens true;
        (deadline = "1s", timeout = secs(5)) inside () gives DeadlineExceeded, opens false;
        (deadline = "1s", timeout = None) inside () gives DeadlineExceeded, opens false;
        () inside (deadline = "1s") gives DeadlineExceeded, opens false;
        (timeout = "5s") inside (timeout = "1s") gives TimedOut, opens false;
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_says_nothing_about_the_dependency() {
    #[retry(breaker = breaker, cancel = sleep(ms(1)))]
    async fn run(breaker: &Breaker) -> Outcome {
        std::future::pending().await
    }
    let breaker = Breaker::new().opens_at(1, 1);
    assert_eq!(
        (run(&breaker).await, breaker.is_open()),
        (Err(Interrupted::Cancelled.into()), false)
    );
}

#[tokio::test]
async fn a_post_that_times_out_is_not_repeated_and_keeps_it_open() {
    #[retry(on = transient::unsent, breaker = breaker)]
    async fn post(breaker: &Breaker, url: &str) -> anyhow::Result<()> {
        let client = reqwest::Client::builder().no_proxy().timeout(ms(20)).build()?;
        client.post(url).send().await?;
        Ok(())
    }
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let breaker = Breaker::new().opens_at(1, 1).cooldown(Duration::ZERO);
    for _opening_and_probe in 0..2 {
        let recording = record(post(&breaker, &url)).await;
        assert!(recording.output.unwrap_err().downcast::<reqwest::Error>().unwrap().is_timeout());
        assert!(recording.waits.is_empty() && breaker.is_open());
    }
}

#[tokio::test(start_paused = true)]
async fn it_can_be_steered_by_hand() {
    let breaker = opened().await;
    sleep(secs(6)).await;
    let probe = guarded(&breaker, async || {
        breaker.open_for(secs(60));
        breaker.open_for(secs(1));
        Ok(0)
    });
    assert_eq!(probe.await, Ok(0));
    sleep(secs(59)).await;
    assert_eq!(guarded(&breaker, async || Ok(0)).await, OPEN);
    sleep(secs(1)).await;
    feed(&breaker, 2, Ok(0)).await;

    breaker.open_for(Duration::MAX);
    assert_eq!(guarded(&breaker, async || Ok(0)).await, OPEN);
    breaker.close();
    feed(&breaker, 1, Ok(0)).await;
}

#[tokio::test(start_paused = true)]
async fn a_probe_passes_its_breaker_through_the_probe_of_another() {
    let (outer, middle) = (opened().await, opened().await);
    sleep(secs(6)).await;
    let innermost = async || guarded(&outer, async || Ok(7)).await;
    assert_eq!(guarded(&outer, async || guarded(&middle, innermost).await).await, Ok(7));
}

#[test]
fn it_may_be_the_functions_own_or_optional() {
    #[retry(attempts = 1, breaker)]
    fn own(service: &Service) -> Outcome {
        service.call()
    }
    #[retry(attempts = 1, breaker = breaker)]
    fn optional(breaker: Option<&Breaker>, service: &Service) -> Outcome {
        service.call()
    }
    let (services, breaker) = ([(); 3].map(|()| Service::dead()), Breaker::new());
    testing::record_blocking(|| {
        for _ in 0..100 {
            _ = (
                own(&services[0]),
                optional(Some(&breaker), &services[1]),
                optional(None, &services[2]),
            );
        }
    });
    assert_eq!(services.map(|service| service.calls()), [29, 29, 100]);
}

#[tokio::test(start_paused = true)]
async fn an_enclosing_deadline_still_drops_a_body_that_ignores_errors() {
    #[retry(deadline = "100ms")]
    async fn outer(breaker: &Breaker, service: &Service) -> Outcome {
        loop {
            _ = guarded(breaker, || sleep(ms(30)).map(|()| service.call())).await;
        }
    }
    let (breaker, service) = (Breaker::new().opens_at(2, 32), Service::failing(0));
    assert_eq!(outer(&breaker, &service).await, Err(Interrupted::DeadlineExceeded.into()));
    assert_eq!((service.calls(), service.elapsed(), breaker.is_open()), (3, ms(100), false));
}

#[tokio::test(start_paused = true)]
async fn a_hold_refuses_the_calls_inside_a_probe_too() {
    let breaker = opened().await;
    sleep(secs(6)).await;
    let probe = guarded(&breaker, async || {
        breaker.open_for(secs(60));
        guarded(&breaker, async || Ok(0)).await
    });
    assert_eq!(probe.await, OPEN);
}

#[test]
fn a_declined_status_counts_only_if_it_is_a_gateways_word_for_no_answer() {
    #[retry(on = transient::unsent, breaker = breaker)]
    fn post(breaker: &Breaker, status: u16) -> anyhow::Result<()> {
        Ok(retry_runtime::StatusError::check(status.try_into()?, &http::HeaderMap::new())?)
    }
    for (status, opens) in [(502, true), (504, true), (500, false), (404, false)] {
        let breaker = Breaker::new().opens_at(1, 1);
        assert_eq!((post(&breaker, status).is_err(), breaker.is_open()), (true, opens));
    }
}
