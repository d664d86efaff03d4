//! `shutdown`, `reset_after` and `progress`.

mod support;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use retry_runtime::testing::{self, record, record_blocking};
use retry_runtime::{Interrupted, Jitter, Policy, Reason, RetryError, retry, transient};
use support::{Fault, Service, ms, secs};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

type Outcome = Result<usize, Fault>;

const CANCELLED: Outcome = Err(Fault::Interrupted(Interrupted::Cancelled));
const HOUR: Duration = secs(3600);

#[retry(attempts = "unlimited", base = "10s", jitter = "none", shutdown = sleep(stop))]
async fn job(service: &Service, stop: Duration) -> Outcome {
    sleep(secs(2)).await;
    service.call()
}

#[tokio::test(start_paused = true)]
async fn shutdown_lets_an_attempt_finish_and_starts_no_other() {
    for (failures, expected) in [(0, Ok(1)), (9, CANCELLED)] {
        let service = Service::failing(failures);
        assert_eq!(job(&service, secs(1)).await, expected);
        assert_eq!((service.calls(), service.elapsed()), (1, secs(2)));
    }
}

#[tokio::test(start_paused = true)]
async fn shutdown_ends_a_wait_at_once() {
    let service = Service::dead();
    assert_eq!(job(&service, secs(5)).await, CANCELLED);
    assert_eq!((service.calls(), service.elapsed()), (1, secs(5)));
}

#[tokio::test(start_paused = true)]
async fn a_token_remembers_a_signal_that_came_between_two_calls() {
    #[retry(shutdown = stop.cancelled())]
    async fn run(service: &Service, stop: &CancellationToken) -> Outcome {
        service.send().await
    }
    let (service, stop) = (Service::failing(0), CancellationToken::new());
    assert_eq!(run(&service, &stop).await, Ok(1));
    stop.cancel();
    assert_eq!((run(&service, &stop).await, service.calls()), (CANCELLED, 1));
}

#[tokio::test(start_paused = true)]
async fn with_cancel_it_finishes_but_within_a_limit() {
    #[retry(shutdown = stop.cancelled(), cancel = async { stop.cancelled().await; sleep(secs(30)).await })]
    async fn run(stop: &CancellationToken, work: Duration) -> Outcome {
        stop.cancel();
        sleep(work).await;
        Ok(0)
    }
    for (work, expected, ends) in [(secs(20), Ok(0), secs(20)), (HOUR, CANCELLED, secs(30))] {
        let started = testing::now();
        assert_eq!(
            (run(&CancellationToken::new(), work).await, testing::now() - started),
            (expected, ends)
        );
    }
}

#[test]
fn shutdown_ends_a_blocking_wait() {
    #[retry(base = "1h", jitter = "none", shutdown = testing::sleep(ms(50)))]
    fn run(service: &Service) -> Outcome {
        service.call()
    }
    let service = Service::dead();
    assert_eq!((record_blocking(|| run(&service)).output, service.calls()), (CANCELLED, 1));
}

/// Each connection lasts as long as the next of `lives`, and those after them no time at all.
async fn connection(service: &Service, lives: &[Duration]) -> Outcome {
    testing::sleep(lives.get(service.calls()).copied().unwrap_or_default()).await;
    service.call()
}

#[tokio::test]
async fn a_subscription_that_drops_each_hour_waits_one_second_each_time() {
    #[retry(attempts = 10, base = "1s", jitter = "none", reset_after = "1m", max_elapsed = "5m")]
    async fn subscribe(service: &Service) -> Outcome {
        connection(service, &[HOUR; 101]).await
    }
    let recording = record(subscribe(&Service::failing(100))).await;
    assert_eq!((recording.output, recording.waits), (Ok(101), vec![secs(1); 100]));
}

#[tokio::test]
async fn after_a_reset_the_count_and_the_waits_start_afresh() {
    const POLICY: Policy = Policy::new().attempts(3).jitter(Jitter::None).reset_after(secs(60));
    const LIVES: [Duration; 3] = [secs(59), secs(0), secs(60)];
    #[retry(policy = POLICY, delays = ["1s", "2s"], bind = attempt, report)]
    async fn run(
        service: &Service,
        numbers: &RefCell<Vec<u32>>,
        lives: Vec<Duration>,
    ) -> Result<usize, RetryError<Fault>> {
        numbers.borrow_mut().push(attempt.number());
        connection(service, &Box::<[_]>::from(lives)).await
    }
    let numbers = RefCell::default();
    let recording = record(run(&Service::dead(), &numbers, LIVES.into())).await;
    let report = recording.output.unwrap_err();
    assert_eq!(
        (recording.waits, numbers.take()),
        ([1, 2, 1, 2].map(secs).into(), vec![1, 2, 3, 2, 3])
    );
    assert_eq!(
        (report.attempts(), report.elapsed(), report.reason()),
        (3, secs(125), Reason::Exhausted)
    );

    let service = Service::dead();
    assert_eq!(
        record(POLICY.run(|| connection(&service, &LIVES))).await.waits,
        [200, 400, 200, 400].map(ms)
    );
}

#[tokio::test]
async fn a_timeout_never_resets_and_a_deadline_never_moves() {
    #[retry(jitter = "none", reset_after = "1m", timeout = "2m")]
    async fn hung(service: &Service) -> Outcome {
        service.hang().await
    }
    #[retry(jitter = "none", reset_after = "1m", deadline = "150m")]
    async fn limited(service: &Service) -> Outcome {
        connection(service, &[HOUR; 9]).await
    }
    assert_eq!(record(hung(&Service::dead())).await.waits, [200, 400].map(ms));
    let recording = record(limited(&Service::dead())).await;
    assert_eq!(
        (recording.output, recording.waits.len()),
        (Err(Interrupted::DeadlineExceeded.into()), 2)
    );
}

#[test]
fn a_blocking_attempt_resets_by_its_own_time() {
    #[retry(attempts = 2, base = "1h", jitter = "none")]
    fn pause() -> Result<(), ()> {
        Err(())
    }
    #[retry(attempts = 2, reset_after = "1m")]
    fn run(service: &Service) -> Outcome {
        _ = pause();
        service.call()
    }
    assert_eq!(record_blocking(|| run(&Service::failing(9))).output, Ok(10));
}

#[test]
fn a_transfer_that_moves_finishes_and_one_that_stalls_runs_out() {
    #[retry(attempts = 5, jitter = "none", progress = file.len(), keep(file))]
    fn download(file: &mut Vec<u8>, stalls_at: usize) -> Result<(), usize> {
        file.resize((file.len() + 1).min(stalls_at), 0);
        if file.len() == 10 { Ok(()) } else { Err(file.len()) }
    }
    let recording = record_blocking(|| download(&mut Vec::new(), 10));
    assert_eq!((recording.output, recording.waits), (Ok(()), vec![ms(200); 9]));
    let recording = record_blocking(|| download(&mut Vec::new(), 2));
    assert_eq!(
        (recording.output, recording.waits),
        (Err(2), [200, 200, 400, 800, 1600].map(ms).into())
    );
}

#[tokio::test]
async fn progress_counts_in_an_attempt_that_timed_out() {
    #[retry(attempts = 2, timeout = "1s", progress = received.get())]
    async fn download(received: &Cell<usize>) -> Outcome {
        while received.get() < 10 {
            testing::sleep(ms(600)).await;
            received.set(received.get() + 1);
        }
        Ok(received.get())
    }
    assert_eq!(record(download(&Cell::new(0))).await.output, Ok(10));
}

#[test]
fn guards_do_not_end_a_transfer_that_moves() {
    #[retry(base = "1ms", progress = service.calls(), budget, breaker)]
    fn download(service: &Service) -> Outcome {
        service.call()
    }
    assert_eq!(record_blocking(|| download(&Service::failing(200))).output, Ok(201));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_that_an_inner_call_obeyed_is_not_a_permanent_error() {
    #[retry(on = transient::io, shutdown = sleep(secs(5)), report)]
    async fn outer(service: &Service) -> Result<usize, RetryError<Fault>> {
        job(service, secs(5)).await
    }
    assert_eq!(outer(&Service::dead()).await.unwrap_err().reason(), Reason::Cancelled);
}

#[test]
fn a_progress_that_does_not_equal_itself_is_none() {
    #[retry(progress = shares[service.calls() % shares.len()])]
    fn run(service: &Service, shares: &[f64]) -> Result<usize, Fault> {
        service.call()
    }
    let attempts =
        |shares: &[f64]| record_blocking(|| run(&Service::dead(), shares)).waits.len() + 1;
    assert_eq!([attempts(&[f64::NAN]), attempts(&[0.5, f64::NAN])], [3, 3]);
    assert_eq!(attempts(&[f64::NAN, f64::NAN, 0.5]), 4);
}
