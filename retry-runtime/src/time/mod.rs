//! Reading the time and waiting, on whichever clock the call runs on.

pub(crate) mod platform;

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::call::race::Signal;
use crate::testing::recorder::{self, Alarm};
use crate::time::platform::Instant;

/// Boxed, so that a call which never waits does not carry a timer's bytes.
#[must_use]
pub struct Timer(Pin<Box<dyn Future<Output = ()> + Send + Sync>>);

impl Timer {
    pub(crate) fn new(timer: impl Future<Output = ()> + Send + Sync + 'static) -> Self {
        Self(Box::pin(timer))
    }
}

impl Future for Timer {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.as_mut().poll(cx)
    }
}

/// The kind of function that a call belongs to, which decides its clock.
#[derive(Clone, Copy, Debug)]
pub enum Clock {
    /// The executor's time, which tokio can pause.
    Async,
    /// The time that a sleeping thread sees, even inside a paused runtime.
    Blocking,
}

impl Clock {
    pub(crate) fn now(self) -> Instant {
        match (recorder::current(), self) {
            (Some(recorder), _) => recorder.lock().now,
            (None, Self::Async) => platform::now(),
            (None, Self::Blocking) => Instant::now(),
        }
    }
}

/// `start + duration`, held to a century so that it cannot overflow.
pub(crate) fn after(start: Instant, duration: Duration) -> Instant {
    start + duration.min(Duration::from_secs(100 * 365 * 24 * 3600))
}

/// The timer that cuts an attempt off at `end`.
pub(crate) fn cutoff(end: Instant) -> Timer {
    match recorder::current() {
        Some(recorder) => recorder.timer(end, Alarm::Cutoff),
        None => platform::timer(end),
    }
}

/// The wait between two attempts of an async function.
pub fn wait(duration: Duration) -> Timer {
    match recorder::current().map(|recorder| (recorder.record(duration), recorder)) {
        // A zero timer may be ready at once, and the loop would then starve its neighbours.
        _ if duration.is_zero() => Timer::new(platform::yield_now()),
        Some((end, recorder)) => recorder.timer(end, Alarm::Sleep),
        None => platform::timer(after(platform::now(), duration)),
    }
}

/// The wait between two attempts of a blocking function, cut short by `cancel`.
pub fn wait_blocking(duration: Duration, cancel: &mut dyn Signal) {
    if let Some(recorder) = recorder::current() {
        return recorder.skip_to(recorder.record(duration), cancel);
    }
    if duration.is_zero() {
        return std::thread::yield_now();
    }
    let end = after(Instant::now(), duration);
    let (parker, unparker) = parking::pair();
    let waker = Waker::from(unparker);
    while !cancel.poll_fired(&mut Context::from_waker(&waker)) {
        match end.saturating_duration_since(Instant::now()) {
            Duration::ZERO => break,
            left => platform::park(&parker, left),
        }
    }
}
