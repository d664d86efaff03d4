//! Workers take jobs from a queue and retry each with backoff. A job that cannot succeed becomes a
//! dead letter. On a signal they shut down, and no job is lost or cut off.
//!
//! `cargo run --example worker`, and then Ctrl-C or wait three seconds.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use retry_runtime::{Reason, RetryError, retry};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

const JOBS: u32 = 200;
const WORKERS: usize = 4;

#[derive(Debug, PartialEq, thiserror::Error)]
enum JobError {
    #[error("the service is busy")]
    Busy,
    #[error("the job is invalid")]
    Invalid,
}

#[derive(Debug)]
struct DeadLetter {
    job: u32,
    attempts: u32,
    last_error: Option<JobError>,
}

#[derive(Default)]
struct Books {
    queue: VecDeque<u32>,
    done: Vec<u32>,
    dead: Vec<DeadLetter>,
    /// Attempts that have begun and not ended.
    running: usize,
}

#[retry(
    attempts = 4,
    base = "100ms",
    on = |error| *error == JobError::Busy,
    shutdown = stop.cancelled(),
    bind = attempt,
    report,
)]
async fn handle(
    job: u32,
    books: &Mutex<Books>,
    stop: &CancellationToken,
) -> Result<(), RetryError<JobError>> {
    books.lock().unwrap().running += 1;
    sleep(Duration::from_millis(50)).await;
    books.lock().unwrap().running -= 1;
    match job % 10 {
        0 => Err(JobError::Invalid),
        1 => Err(JobError::Busy),
        2..=4 if attempt.number() < 3 => Err(JobError::Busy),
        _ => Ok(()),
    }
}

async fn work(books: Arc<Mutex<Books>>, stop: CancellationToken) {
    while !stop.is_cancelled() {
        let Some(job) = books.lock().unwrap().queue.pop_front() else { return };
        let result = handle(job, &books, &stop).await;
        let mut books = books.lock().unwrap();
        match result {
            Ok(()) => books.done.push(job),
            // It had attempts left, and gets them after the restart.
            Err(report) if report.reason() == Reason::Cancelled => books.queue.push_front(job),
            Err(report) => {
                let attempts = report.attempts();
                books.dead.push(DeadLetter { job, attempts, last_error: report.into_last_error() });
            }
        }
    }
}

async fn run_until(signal: impl Future + Send + 'static) -> Books {
    let books = Arc::new(Mutex::new(Books { queue: (0..JOBS).collect(), ..Books::default() }));
    // A token remembers the signal, whenever it comes. A fresh `ctrl_c()` for each job would not.
    let stop = CancellationToken::new();
    let guard = stop.clone().drop_guard();
    tokio::spawn(async {
        signal.await;
        drop(guard);
    });
    let workers: JoinSet<()> = (0..WORKERS).map(|_| work(books.clone(), stop.clone())).collect();
    workers.join_all().await;
    std::mem::take(&mut books.lock().unwrap())
}

#[tokio::main]
async fn main() {
    let books =
        run_until(tokio::time::timeout(Duration::from_secs(3), tokio::signal::ctrl_c())).await;
    for DeadLetter { job, attempts, last_error } in &books.dead {
        println!("dead letter: job {job}, attempts {attempts}, last error {last_error:?}");
    }
    println!(
        "{} done, {} dead, {} still queued",
        books.done.len(),
        books.dead.len(),
        books.queue.len()
    );
}

#[tokio::test(start_paused = true)]
async fn every_job_is_accounted_for_whenever_the_signal_comes() {
    for millis in (0..3000).step_by(73).chain([3_600_000]) {
        let started = tokio::time::Instant::now();
        let books = run_until(sleep(Duration::from_millis(millis))).await;
        assert!(started.elapsed() <= Duration::from_millis(millis + 50));
        assert_eq!((books.running, books.queue.is_empty()), (0, millis > 3000));

        let dead = books.dead.iter().map(|letter| &letter.job);
        let mut all: Vec<_> = dead.chain(&books.done).chain(&books.queue).copied().collect();
        all.sort_unstable();
        assert_eq!(all, (0..JOBS).collect::<Vec<_>>());
        assert!(books.done.iter().all(|job| job % 10 > 1));
        for DeadLetter { job, attempts, last_error } in books.dead {
            let expected = [(1, Some(JobError::Invalid)), (4, Some(JobError::Busy))];
            assert_eq!((attempts, last_error), expected[job as usize % 10]);
        }
    }
}
