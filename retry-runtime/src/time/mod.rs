//! Reading the time, waiting, and drawing jitter. Each goes to the thread's replacement [`Clock`]
//! if there is one, and else to the platform.

mod clock;
mod platform;
mod signal;

use std::cell::RefCell;
use std::task::{Context, Waker};
use std::time::Duration;

use rand::rngs::{SmallRng, SysRng};
use rand::{RngExt, SeedableRng};

pub(crate) use self::clock::{Clock, with_clock};
pub(crate) use self::platform::*;
pub use self::platform::{Instant, Timer};
pub use self::signal::{Once, Signal, StopFuture};

/// The kind of function that a call belongs to, which decides whose time it keeps.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// The executor's, which tokio can pause.
    Async,
    /// That of a sleeping thread, even inside a paused runtime.
    Blocking,
}

pub(crate) fn now(mode: Mode) -> Instant {
    match (clock::replacement(), mode) {
        (Some(clock), _) => clock.now(),
        (None, Mode::Async) => executor_now(),
        (None, Mode::Blocking) => Instant::now(),
    }
}

/// `start + duration`, held to a century so that it cannot overflow.
#[inline]
pub(crate) fn after(start: Instant, duration: Duration) -> Instant {
    start + duration.min(Duration::from_secs(100 * 365 * 24 * 3600))
}

/// The earlier of two times, either of which may be missing.
#[inline]
pub(crate) fn earlier(first: Option<Instant>, second: Option<Instant>) -> Option<Instant> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.min(second)),
        _ => first.or(second),
    }
}

/// The wait between two attempts of an async function.
#[must_use]
pub fn wait(duration: Duration) -> Timer {
    match clock::replacement() {
        Some(clock) => clock.wait(duration),
        // A zero timer may be ready at once, and the loop would then starve its neighbours.
        None if duration.is_zero() => Box::pin(yield_now()),
        None => executor_timer(after(executor_now(), duration)),
    }
}

/// The wait between two attempts of a blocking function, cut short by `stop`.
pub fn wait_blocking(duration: Duration, stop: &mut dyn Signal) {
    if let Some(clock) = clock::replacement() {
        return clock.wait_blocking(duration, stop);
    }
    if duration.is_zero() {
        return std::thread::yield_now();
    }
    let end = after(Instant::now(), duration);
    let (parker, unparker) = parking::pair();
    let waker = Waker::from(unparker);
    while !stop.poll_fired(&mut Context::from_waker(&waker)) && Instant::now() < end {
        park(&parker, end.saturating_duration_since(Instant::now()));
    }
}

/// The timer that cuts work off at `end`.
pub(crate) fn cutoff_timer(end: Instant) -> Timer {
    clock::replacement().map_or_else(|| executor_timer(end), |clock| clock.cutoff_timer(end))
}

/// Polls work that is to be cut off at `end`, if at all.
pub(crate) fn poll_until(
    end: Option<Instant>,
    cx: &mut Context<'_>,
    mut poll: impl FnMut(&mut Context<'_>),
) {
    match end.zip(clock::replacement()) {
        Some((end, clock)) => clock.poll_until(end, cx, &mut poll),
        None => poll(cx),
    }
}

/// `duration` in nanoseconds, held to 584 years. No timer is set for that long anyway.
#[inline]
pub(crate) fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// A uniform draw from `low` to `high`.
#[inline]
pub(crate) fn draw(low: u64, high: u64) -> u64 {
    thread_local! {
        // Not `rand::rng()`, which panics in a thread-local's destructor, where buffers get flushed.
        static RNG: RefCell<SmallRng> =
            RefCell::new(SmallRng::try_from_rng(&mut SysRng).expect("the system has no entropy"));
    }
    low + match clock::replacement() {
        Some(clock) => clock.draw(high - low),
        None => RNG.with_borrow_mut(|rng| rng.random_range(0..=high - low)),
    }
}
