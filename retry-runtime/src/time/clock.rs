//! The one seam at which another clock can stand in for the platform's.

use std::cell::Cell;
use std::task::Context;
use std::time::Duration;

use super::platform::{Instant, Timer};
use super::signal::Signal;

/// A replacement for the functions of the same names in [`time`](super).
pub(crate) trait Clock {
    fn now(&self) -> Instant;
    fn wait(&self, duration: Duration) -> Timer;
    fn wait_blocking(&self, duration: Duration, stop: &mut dyn Signal);
    fn cutoff_timer(&self, end: Instant) -> Timer;
    fn poll_until(
        &self,
        end: Instant,
        cx: &mut Context<'_>,
        poll: &mut dyn FnMut(&mut Context<'_>),
    );
    /// A uniform draw from 0 to `most`.
    fn draw(&self, most: u64) -> u64;
}

thread_local! {
    static REPLACEMENT: Cell<Option<&'static dyn Clock>> = const { Cell::new(None) };
}

pub(super) fn replacement() -> Option<&'static dyn Clock> {
    REPLACEMENT.get()
}

/// Runs `work` on `clock`.
pub(crate) fn with_clock<R>(clock: &'static dyn Clock, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<&'static dyn Clock>);
    impl Drop for Restore {
        fn drop(&mut self) {
            REPLACEMENT.set(self.0);
        }
    }
    let _restore = Restore(REPLACEMENT.replace(Some(clock)));
    work()
}
