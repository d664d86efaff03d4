//! `cancel`, `deadline`, `timeout`, `max_elapsed` and `interrupted`.

mod support;

use std::error::Error;
use std::io;
use std::time::Duration;

use retry_runtime::{Interrupted, retry};
use support::{Fault, Service, ms, secs};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

fn interrupted<T>(why: Interrupted) -> Result<T, Fault> {
    Err(why.into())
}

fn cancelled_after(delay: Duration) -> CancellationToken {
    let token = CancellationToken::new();
    let guard = token.clone().drop_guard();
    tokio::spawn(async move {
        sleep(delay).await;
        drop(guard);
    });
    token
}

#[retry(attempts = 5, jitter = "none", cancel = token.cancelled(), on = |_| true)]
async fn cancellable(
    token: &CancellationToken,
    body: impl AsyncFn() -> Result<usize, Fault>,
) -> Result<usize, Fault> {
    body().await
}

#[tokio::test(start_paused = true)]
async fn cancellation_before_the_call_starts_nothing() {
    let (service, token) = (Service::failing(0), CancellationToken::new());
    token.cancel();
    assert_eq!(
        cancellable(&token, async || service.call()).await,
        interrupted(Interrupted::Cancelled)
    );
    assert_eq!(service.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn cancellation_ends_an_attempt_and_is_not_retried() {
    let service = Service::dead();
    let result = cancellable(&cancelled_after(ms(50)), || service.hang()).await;
    assert_eq!(result, interrupted(Interrupted::Cancelled));
    assert_eq!((service.calls(), service.elapsed()), (1, ms(50)));
}

#[tokio::test(start_paused = true)]
async fn cancellation_ends_a_wait() {
    let service = Service::dead();
    let result = cancellable(&cancelled_after(ms(50)), || service.send()).await;
    assert_eq!(result, interrupted(Interrupted::Cancelled));
    assert_eq!((service.calls(), service.elapsed()), (1, ms(50)));
}

#[tokio::test(start_paused = true)]
async fn a_success_beats_cancellation_and_a_failure_that_would_be_retried_does_not() {
    for (result, expected) in
        [(Ok(7), Ok(7)), (Err(Fault::Transient(1)), interrupted(Interrupted::Cancelled))]
    {
        let (token, start) = (CancellationToken::new(), Instant::now());
        let body = async || {
            token.cancel();
            result.clone()
        };
        assert_eq!(cancellable(&token, body).await, expected);
        assert_eq!(start.elapsed(), Duration::ZERO);
    }
}

#[tokio::test(start_paused = true)]
async fn a_finished_attempt_beats_a_timer() {
    #[retry(timeout = "1s", deadline = "1s", cancel = sleep(secs(1)))]
    async fn run() -> Result<u8, Fault> {
        sleep(secs(1)).await;
        Ok(7)
    }
    assert_eq!(run().await, Ok(7));
}

#[test]
fn cancellation_cuts_a_blocking_wait_short() {
    #[retry(base = "1h", jitter = "none", cancel = token.cancelled(), notify = |_, _, _| failed.send(()).unwrap())]
    fn run(
        service: &Service,
        token: &CancellationToken,
        failed: &std::sync::mpsc::Sender<()>,
    ) -> Result<usize, Fault> {
        service.call()
    }
    let (service, token) = (Service::dead(), CancellationToken::new());
    let (failed, has_failed) = std::sync::mpsc::channel();
    let canceller = token.clone();
    std::thread::spawn(move || {
        has_failed.recv().unwrap();
        std::thread::sleep(ms(20));
        canceller.cancel();
    });
    assert_eq!(run(&service, &token, &failed), interrupted(Interrupted::Cancelled));
    assert_eq!(run(&service, &token, &failed), interrupted(Interrupted::Cancelled));
    assert_eq!(service.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn unlimited_attempts_run_until_cancelled() {
    #[retry(attempts = "Unlimited", base = "1s", factor = 1, jitter = "none", cancel = stop)]
    async fn run(service: &Service, stop: impl Future) -> Result<usize, Fault> {
        service.send().await
    }
    let service = Service::dead();
    assert_eq!(run(&service, sleep(ms(99_500))).await, interrupted(Interrupted::Cancelled));
    assert_eq!(service.calls(), 100);
}

#[tokio::test(start_paused = true)]
async fn there_is_no_hidden_time_limit() {
    #[retry(jitter = "none")]
    async fn run(service: &Service) -> Result<usize, Fault> {
        let result = service.call();
        sleep(secs(3 * 3600)).await;
        result
    }
    let service = Service::failing(1);
    assert_eq!(run(&service).await, Ok(2));
    assert_eq!(service.gaps(), [secs(3 * 3600) + ms(200)]);
}

#[tokio::test(start_paused = true)]
async fn no_wait_begins_that_would_reach_a_limit() {
    #[retry(attempts = 9, base = "1s", jitter = "none", deadline = limit)]
    async fn deadline(service: &Service, limit: Duration) -> Result<usize, Fault> {
        service.send().await
    }
    #[retry(attempts = "unlimited", base = "1s", jitter = "none", max_elapsed = limit)]
    async fn max_elapsed(service: &Service, limit: Duration) -> Result<usize, Fault> {
        service.send().await
    }
    for limit in [secs(5), secs(7)] {
        let service = Service::dead();
        assert_eq!(deadline(&service, limit).await, Err(Fault::Transient(3)));
        assert_eq!((service.call_millis(), service.elapsed()), (vec![0, 1000, 3000], secs(3)));
        let service = Service::dead();
        assert_eq!(max_elapsed(&service, limit).await, Err(Fault::Transient(3)));
        assert_eq!(service.elapsed(), secs(3));
    }
}

#[tokio::test(start_paused = true)]
async fn max_elapsed_counts_from_the_start_and_leaves_an_attempt_alone() {
    #[retry(max_elapsed = "1s")]
    async fn run(service: &Service) -> Result<usize, Fault> {
        sleep(secs(5)).await;
        service.call()
    }
    assert_eq!(run(&Service::failing(0)).await, Ok(1));
    assert_eq!(run(&Service::failing(1)).await, Err(Fault::Transient(1)));
}

#[tokio::test(start_paused = true)]
async fn a_blocking_function_keeps_real_time_inside_a_paused_runtime() {
    #[retry(attempts = 1000, base = "2ms", factor = 1, jitter = "none", max_elapsed = "20ms")]
    fn run(service: &Service) -> Result<usize, Fault> {
        service.call()
    }
    assert!(matches!(run(&Service::dead()), Err(Fault::Transient(..=10))));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_of_any_type_ends_a_running_attempt() {
    macro_rules! check {
        ($($deadline:expr),*) => {$({
            #[retry(deadline = $deadline, timeout = "2s")]
            async fn run(service: &Service) -> Result<usize, Fault> {
                service.hang().await
            }
            let service = Service::dead();
            assert_eq!(run(&service).await, interrupted(Interrupted::DeadlineExceeded));
            assert_eq!((service.calls(), service.elapsed()), (1, secs(2)));
        })*};
    }
    check!(
        "2s",
        secs(2),
        Some(secs(2)),
        Instant::now() + secs(2),
        Some((Instant::now() + secs(2)).into_std())
    );
}

#[tokio::test(start_paused = true)]
async fn a_passed_deadline_starts_nothing_and_none_is_no_deadline() {
    #[retry(deadline = deadline, timeout = None)]
    async fn run(service: &Service, deadline: Option<Instant>) -> Result<usize, Fault> {
        service.send().await
    }
    let service = Service::failing(2);
    assert_eq!(
        run(&service, Some(Instant::now())).await,
        interrupted(Interrupted::DeadlineExceeded)
    );
    assert_eq!(service.calls(), 0);
    assert_eq!(run(&service, None).await, Ok(3));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_ends_each_hung_attempt() {
    #[retry(attempts = 2, jitter = "none", timeout = "1s")]
    async fn run(service: &Service) -> Result<usize, Fault> {
        service.hang().await
    }
    let service = Service::dead();
    assert_eq!(run(&service).await, interrupted(Interrupted::TimedOut));
    assert_eq!((service.call_millis(), service.elapsed()), (vec![0, 1200], ms(2200)));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_that_on_rejects_is_not_repeated() {
    #[retry(timeout = "2s", on = |error| error.kind() == io::ErrorKind::ConnectionRefused)]
    async fn pay(service: &Service) -> io::Result<usize> {
        Ok(service.hang().await?)
    }
    let service = Service::dead();
    assert_eq!(pay(&service).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    assert_eq!(service.calls(), 1);
}

#[tokio::test]
async fn a_body_that_uses_up_the_cooperative_budget_is_still_interrupted() {
    async fn spin() -> Result<(), Fault> {
        loop {
            tokio::task::consume_budget().await;
        }
    }
    #[retry(attempts = 1, timeout = "5ms")]
    async fn timed() -> Result<(), Fault> {
        spin().await
    }
    #[retry(cancel = sleep(ms(5)))]
    async fn cancelled() -> Result<(), Fault> {
        spin().await
    }
    assert_eq!(timed().await, interrupted(Interrupted::TimedOut));
    assert_eq!(cancelled().await, interrupted(Interrupted::Cancelled));
}

#[tokio::test(start_paused = true)]
async fn a_slow_notify_holds_up_no_limit() {
    #[retry(timeout = "1s", max_elapsed = "5s", cancel = sleep(stop), notify = async |_, _, _| sleep(secs(10)).await)]
    async fn run(service: &Service, stop: Duration) -> Result<usize, Fault> {
        service.send().await
    }
    let cancelled = Interrupted::Cancelled.into();
    for (stop, returns_at, error) in
        [(secs(6), secs(6), cancelled), (secs(60), secs(10), Fault::Transient(1))]
    {
        let service = Service::dead();
        assert_eq!(run(&service, stop).await, Err(error));
        assert_eq!(service.elapsed(), returns_at);
    }
}

#[tokio::test]
async fn common_error_types_hold_an_interruption() {
    macro_rules! cancelled {
        ($error:ty) => {{
            #[retry(cancel = async {})]
            async fn run() -> Result<(), $error> {
                Ok(())
            }
            run().await.unwrap_err()
        }};
    }
    let expected = Some(&Interrupted::Cancelled);
    assert_eq!(cancelled!(anyhow::Error).downcast_ref(), expected);
    assert_eq!(cancelled!(Box<dyn Error>).downcast_ref(), expected);
    let error = cancelled!(io::Error);
    assert_eq!(error.kind(), io::ErrorKind::Other);
    assert_eq!(error.get_ref().unwrap().downcast_ref(), expected);
}

#[tokio::test(start_paused = true)]
async fn interrupted_serves_an_error_type_that_is_not_ours() {
    use tonic::{Code, Status};
    #[retry(
        timeout = "1s",
        cancel = sleep(stop),
        on = |status| status.code() == Code::Unavailable,
        interrupted = |why| Status::unavailable(why.to_string()),
    )]
    async fn run(service: &Service, stop: Duration) -> Result<usize, Status> {
        service.hang().await.map_err(|_| Status::internal(""))
    }
    for (stop, why, calls) in
        [(secs(60), Interrupted::TimedOut, 3), (ms(5), Interrupted::Cancelled, 1)]
    {
        let service = Service::dead();
        let status = run(&service, stop).await.unwrap_err();
        assert_eq!((status.message(), service.calls()), (&*why.to_string(), calls));
    }
}
