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

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use crate::clock::{self, Clock, Timer};
use crate::platform::{self, Instant};
use crate::recorder::{self, Alarm, Recorder, TimerKey};

const DEFAULT_SEED: u64 = 0;

/// The real time that an attempt gets before the clock jumps to its `timeout` or `deadline`.
/// Nothing else tells a hung attempt from one that is talking to a test server.
const PATIENCE: Duration = Duration::from_millis(250);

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
    let recorder = Recorder::new(seed);
    let mut future = pin!(future.into_future());
    let mut patience = None;
    let output = poll_fn(|cx| {
        let poll = recorder.scope(|| future.as_mut().poll(cx));
        if let (Poll::Pending, Some(next)) = (&poll, recorder.next_timer()) {
            if next.alarm == Alarm::Sleep || out_of_patience(&mut patience, next, cx) {
                recorder.advance_to(next.end);
            }
        }
        poll
    })
    .await;
    finish(&recorder, output)
}

/// [`record`] for blocking functions.
pub fn record_blocking<T>(work: impl FnOnce() -> T) -> Recording<T> {
    record_blocking_seeded(DEFAULT_SEED, work)
}

/// [`record_blocking`], with the jitter that `seed` gives.
pub fn record_blocking_seeded<T>(seed: u64, work: impl FnOnce() -> T) -> Recording<T> {
    let recorder = Recorder::new(seed);
    let output = recorder.scope(work);
    finish(&recorder, output)
}

/// The time as retried code sees it: virtual inside a recording, the executor's elsewhere.
#[must_use]
pub fn now() -> Instant {
    Clock::Async.now()
}

/// Sleeps on the clock of [`now`], to stand in for slow work. It is not listed among the waits.
pub async fn sleep(duration: Duration) {
    match recorder::current() {
        Some(recorder) => recorder.sleep(duration).await,
        None => platform::timer(clock::after(now(), duration)).await,
    }
}

fn out_of_patience(
    patience: &mut Option<(TimerKey, Timer)>,
    cutoff: TimerKey,
    cx: &mut Context<'_>,
) -> bool {
    patience.take_if(|(waited_for, _)| *waited_for != cutoff);
    let (_, timer) = patience.get_or_insert_with(|| {
        (cutoff, Timer::new(platform::real_sleep_until(Instant::now() + PATIENCE)))
    });
    Pin::new(timer).poll(cx).is_ready()
}

fn finish<T>(recorder: &Recorder, output: T) -> Recording<T> {
    let waits = std::mem::take(&mut recorder.lock().waits);
    Recording { output, waits }
}
