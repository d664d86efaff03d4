//! Workers that are in the middle of their retries stop the moment that the service shuts down.
//!
//! `cargo run --example shutdown`

use std::io;
use std::time::Duration;

use retry_runtime::{Reason, RetryError, retry};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

#[retry(attempts = "unlimited", base = "1m", jitter = "equal", cancel = shutdown.cancelled(), report)]
async fn reconnect(
    handshake: Duration,
    shutdown: CancellationToken,
) -> Result<(), RetryError<io::Error>> {
    sleep(handshake).await;
    Err(io::ErrorKind::ConnectionRefused.into())
}

/// How long the shutdown took, and why each worker stopped.
async fn run_and_shut_down() -> (Duration, Vec<Reason>) {
    let shutdown = CancellationToken::new();
    let mut workers = tokio::task::JoinSet::new();
    // By the time of the shutdown, one worker is in a wait and the other in an attempt.
    for handshake in [Duration::from_millis(10), Duration::from_secs(600)] {
        workers.spawn(reconnect(handshake, shutdown.clone()));
    }
    sleep(Duration::from_millis(300)).await;

    let asked = Instant::now();
    shutdown.cancel();
    let mut reasons = Vec::new();
    for report in workers.join_all().await.into_iter().filter_map(Result::err) {
        println!("worker {report}; last error: {:?}", report.last_error());
        reasons.push(report.reason());
    }
    (asked.elapsed(), reasons)
}

#[tokio::main]
async fn main() {
    println!("shut down in {:.0?}", run_and_shut_down().await.0);
}

#[tokio::test(start_paused = true)]
async fn shutdown_waits_for_nothing() {
    assert_eq!(run_and_shut_down().await, (Duration::ZERO, vec![Reason::Cancelled; 2]));
}
