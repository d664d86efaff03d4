//! `retry_runtime::testing`.

mod support;

use std::time::Duration;

use futures::executor::block_on;
use retry_runtime::testing::{
    self, record, record_blocking, record_blocking_seeded, record_seeded,
};
use retry_runtime::{Interrupted, retry};
use support::{Fault, Service, ms, secs};

#[retry(attempts = 6, base = "1h")]
async fn slow() -> Result<(), ()> {
    Err(())
}

#[retry(attempts = 6, base = "1h")]
fn slow_blocking() -> Result<(), ()> {
    Err(())
}

#[test]
fn the_seed_decides_the_waits() {
    let waits = block_on(record(slow())).waits;
    assert!(waits.len() == 5 && waits.iter().sum::<Duration>() > secs(3600));
    assert_eq!(block_on(record(slow())).waits, waits);
    assert_eq!(record_blocking(slow_blocking).waits, waits);

    let reseeded = block_on(record_seeded(7, slow())).waits;
    assert_ne!(reseeded, waits);
    assert_eq!(record_blocking_seeded(7, slow_blocking).waits, reseeded);
}

#[test]
fn time_limits_follow_the_virtual_clock() {
    #[retry(attempts = "unlimited", base = "1h", jitter = "none", deadline = "5h")]
    async fn deadline() -> Result<(), Fault> {
        Err(Fault::Permanent)
    }
    #[retry(attempts = "unlimited", base = "1h", jitter = "none", max_elapsed = "5h")]
    async fn slow_attempts() -> Result<(), Fault> {
        testing::sleep(secs(3600)).await;
        Err(Fault::Permanent)
    }
    assert_eq!(block_on(record(deadline())).waits, [3600, 7200].map(secs));
    assert_eq!(block_on(record(slow_attempts())).waits, [secs(3600)]);
}

#[test]
fn a_hung_attempt_runs_into_its_timeout() {
    #[retry(attempts = 2, jitter = "none", timeout = "1h")]
    async fn run(service: &Service) -> Result<usize, Fault> {
        service.hang().await
    }
    let recording = block_on(record(async {
        let service = Service::dead();
        (run(&service).await, service.elapsed())
    }));
    assert_eq!(recording.output, (Err(Interrupted::TimedOut.into()), secs(7200) + ms(200)));
    assert_eq!(recording.waits, [ms(200)]);
}

#[tokio::test]
async fn slow_real_work_is_not_taken_for_a_hang() {
    #[retry(timeout = "30s", deadline = "1h")]
    async fn work(service: &Service) -> Result<usize, Fault> {
        tokio::time::sleep(ms(300)).await;
        service.send().await
    }
    #[retry(attempts = 1, timeout = "10s")]
    async fn around(service: &Service) -> Result<usize, Fault> {
        work(service).await
    }
    assert_eq!(record(work(&Service::failing(1))).await.output, Ok(2));

    // Nor does a longer sleep beside it carry the clock past its limits.
    let service = Service::failing(0);
    let beside_a_sleep = futures::future::join(around(&service), testing::sleep(secs(7200)));
    assert_eq!(record(beside_a_sleep).await.output.0, Ok(1));
}

#[tokio::test]
async fn real_work_is_cut_off_once_its_limit_has_really_passed() {
    #[retry(attempts = 1, timeout = "20ms")]
    async fn run() -> Result<(), Fault> {
        tokio::time::sleep(secs(3600)).await;
        Ok(())
    }
    assert_eq!(record(run()).await.output, Err(Interrupted::TimedOut.into()));
}

#[test]
fn virtual_sleeps_and_a_cancel_token_are_no_real_work() {
    #[retry(attempts = 1, timeout = "2h")]
    async fn inner() -> Result<(), Fault> {
        testing::sleep(secs(86_400)).await;
        Ok(())
    }
    #[retry(attempts = 1, deadline = "1h", cancel = token.cancelled())]
    async fn outer(token: &tokio_util::sync::CancellationToken) -> Result<(), Fault> {
        inner().await
    }
    let (token, expected) =
        (tokio_util::sync::CancellationToken::new(), Interrupted::DeadlineExceeded);
    assert_eq!(block_on(record(outer(&token))).output, Err(expected.into()));
    assert_eq!(record_blocking(|| block_on(outer(&token))).output, Err(expected.into()));
}

#[test]
fn concurrent_calls_share_one_timeline() {
    #[retry(base = base, jitter = "none")]
    async fn run(base: Duration) -> Result<(), ()> {
        Err(())
    }
    let recording = block_on(record(async {
        let start = testing::now();
        futures::future::join_all((0..100).map(|_| run(secs(1))).chain([run(secs(5))])).await;
        testing::now() - start
    }));
    assert_eq!((recording.output, recording.waits.len()), (secs(15), 202));
}

#[tokio::test(start_paused = true)]
async fn a_recording_does_not_touch_code_beside_it() {
    #[retry(jitter = "none")]
    async fn beside(service: &Service) -> Result<usize, Fault> {
        service.send().await
    }
    let service = Service::dead();
    let (recording, _) = tokio::join!(record(slow()), beside(&service));
    assert_eq!((recording.waits.len(), service.call_millis()), (5, vec![0, 200, 600]));

    assert!(std::panic::catch_unwind(|| record_blocking(|| panic!("inside"))).is_err());
    assert_eq!(testing::now(), tokio::time::Instant::now().into_std());
}

#[tokio::test]
async fn the_clock_stands_still_while_work_can_go_on() {
    #[retry(jitter = "none", max_elapsed = "10s", cancel = testing::sleep(secs(60)))]
    async fn yields(service: &Service) -> Result<usize, Fault> {
        tokio::task::yield_now().await;
        service.send().await
    }
    let service = Service::failing(2);
    assert_eq!(record(futures::future::join(yields(&service), slow())).await.output.0, Ok(3));
}

#[test]
fn a_closure_may_run_async_calls_on_its_own_executor() {
    assert_eq!(record_blocking(|| block_on(slow())).waits, block_on(record(slow())).waits);
}

#[test]
fn a_blocking_wait_is_cut_short_on_the_virtual_clock() {
    #[retry(base = "1h", jitter = "none", cancel = testing::sleep(ms(50)), report)]
    fn run() -> Result<(), retry_runtime::RetryError<()>> {
        Err(())
    }
    assert_eq!(record_blocking(run).output.unwrap_err().elapsed(), ms(50));
}
