//! Runs retried code on a virtual clock with seeded jitter, on any executor.
//!
//! ```
//! use retry_runtime::{retry, testing};
//!
//! #[retry(attempts = 3, base = "1h", jitter = "none")]
//! fn sync() -> Result<(), &'static str> {
//!     Err("offline")
//! }
//!
//! let recording = testing::record_blocking(sync);
//! assert_eq!(recording.output, Err("offline"));
//! assert_eq!(recording.waits.iter().map(|wait| wait.as_secs()).sum::<u64>(), 3 * 3600);
//! ```
//!
//! A recording covers every retried call that its future or closure makes, nested ones too. It
//! does not reach spawned tasks, other threads or other tests.

mod driver;
mod recorder;
mod timers;
mod watch;

use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use self::recorder::Recorder;
use self::timers::Purpose;
use crate::time::{self, Instant, Mode};

const DEFAULT_SEED: u64 = 0;

/// What recorded code returned, and how it waited.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recording<T> {
    /// The value of the future or closure.
    pub output: T,
    /// Every wait between attempts, in the order in which they began.
    pub waits: Vec<Duration>,
}

/// Runs `future` with every wait skipped and recorded. Two runs give the same waits.
///
/// An attempt that nothing can wake runs into its `timeout` or `deadline` at once. For one that
/// waits on something real, such as a socket, that limit has to pass in real time.
pub async fn record<F: IntoFuture>(future: F) -> Recording<F::Output> {
    record_seeded(DEFAULT_SEED, future).await
}

/// [`record`], with the jitter that `seed` gives.
pub async fn record_seeded<F: IntoFuture>(seed: u64, future: F) -> Recording<F::Output> {
    let (recorder, mut future) = (Recorder::new(seed, Mode::Async), pin!(future.into_future()));
    let in_scope = poll_fn(|cx| recorder.scope(|| future.as_mut().poll(cx)));
    let output = driver::drive(recorder.timers.clone(), in_scope).await;
    Recording { output, waits: recorder.take_waits() }
}

/// [`record`] for blocking functions.
pub fn record_blocking<T>(work: impl FnOnce() -> T) -> Recording<T> {
    record_blocking_seeded(DEFAULT_SEED, work)
}

/// [`record_blocking`], with the jitter that `seed` gives.
pub fn record_blocking_seeded<T>(seed: u64, work: impl FnOnce() -> T) -> Recording<T> {
    let recorder = Recorder::new(seed, Mode::Blocking);
    let output = recorder.scope(work);
    Recording { output, waits: recorder.take_waits() }
}

/// The time as retried code sees it: virtual inside a recording, the executor's elsewhere.
#[must_use]
pub fn now() -> Instant {
    time::now(Mode::Async)
}

/// Sleeps on the clock of [`now`], to stand in for slow work. It is not listed among the waits.
///
/// Under [`record_blocking`] it does not move the clock, and serves only as a `cancel`.
pub async fn sleep(duration: Duration) {
    let end = time::after(now(), duration);
    match Recorder::current() {
        Some(recorder) => recorder.timers.timer(end, Purpose::Sleep).await,
        None => time::executor_timer(end).await,
    }
}
