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

pub(crate) mod recorder;

use std::time::Duration;

use crate::testing::recorder::{Alarm, Recorder};
use crate::time::platform::{self, Instant};
use crate::time::{self, Clock};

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
/// An attempt that is idle for 250 ms of real time counts as hung, and the clock then jumps to
/// its `timeout` or `deadline`, if it has one.
pub async fn record<F: IntoFuture>(future: F) -> Recording<F::Output> {
    record_seeded(DEFAULT_SEED, future).await
}

/// [`record`], with the jitter that `seed` gives.
pub async fn record_seeded<F: IntoFuture>(seed: u64, future: F) -> Recording<F::Output> {
    let recorder = Recorder::new(seed, Clock::Async);
    let output = recorder.clone().drive(future.into_future()).await;
    finish(&recorder, output)
}

/// [`record`] for blocking functions.
pub fn record_blocking<T>(work: impl FnOnce() -> T) -> Recording<T> {
    record_blocking_seeded(DEFAULT_SEED, work)
}

/// [`record_blocking`], with the jitter that `seed` gives.
pub fn record_blocking_seeded<T>(seed: u64, work: impl FnOnce() -> T) -> Recording<T> {
    let recorder = Recorder::new(seed, Clock::Blocking);
    let output = recorder.scope(work);
    finish(&recorder, output)
}

/// The time as retried code sees it: virtual inside a recording, the executor's elsewhere.
#[must_use]
pub fn now() -> Instant {
    Clock::Async.now()
}

/// Sleeps on the clock of [`now`], to stand in for slow work. It is not listed among the waits.
///
/// Under [`record_blocking`] it does not move the clock, and serves only as a `cancel`.
pub async fn sleep(duration: Duration) {
    let end = time::after(now(), duration);
    match recorder::current() {
        Some(recorder) => recorder.passive_timer(end, Alarm::Sleep).await,
        None => platform::timer(end).await,
    }
}

fn finish<T>(recorder: &Recorder, output: T) -> Recording<T> {
    let waits = std::mem::take(&mut recorder.lock().waits);
    Recording { output, waits }
}
