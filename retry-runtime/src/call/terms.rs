//! What the loop tells [`Call`](super::Call) at each step.

use std::time::Duration;

use super::guards::Guards;
use super::scope::Enclosing;
use super::timing::Timing;
use crate::error::Reason;
use crate::policy::{Delays, Nested, Policy};
use crate::time::{Instant, Mode, Signal, after, earlier, now};

/// A function's options, borrowed for one step.
///
/// They are put together anew for each step, so that the future stores only the options that
/// it has, and no borrow lasts across an attempt.
pub struct Terms<'a> {
    /// The type name of a closure in the function, which spells out its path.
    pub function: &'static str,
    /// Whether the function is async.
    pub mode: Mode,
    /// The options that are plain data.
    pub policy: &'a Policy,
    /// There if any option needs the time.
    pub timing: Option<&'a mut Timing>,
    /// `cancel` or `shutdown`.
    pub stop: Option<&'a mut dyn Signal>,
    /// `delays`.
    pub delays: Option<&'a mut dyn Delays>,
    /// With `progress`, whether the latest failed attempt changed it.
    pub progressed: Option<bool>,
    /// Whether the call makes an idempotency key.
    pub has_key: bool,
    /// `budget` and `breaker`.
    pub guards: Option<&'a mut dyn Guards>,
}

impl<'a> Terms<'a> {
    /// No options beyond `policy`.
    #[inline]
    #[must_use]
    pub fn new(function: &'static str, mode: Mode, policy: &'a Policy) -> Self {
        Self {
            function,
            mode,
            policy,
            timing: None,
            stop: None,
            delays: None,
            progressed: None,
            has_key: false,
            guards: None,
        }
    }

    /// Notes that `timeout` has dropped the attempt.
    pub fn time_out(&mut self) {
        if let Some(timing) = &mut self.timing {
            timing.was_dropped = true;
        }
    }

    #[inline]
    pub(super) fn timing(&self) -> Option<&Timing> {
        self.timing.as_deref()
    }

    /// What the enclosing calls impose on this one.
    #[inline]
    pub(super) fn enclosing(&self) -> Enclosing {
        let is_shielded = self.policy.nested == Some(Nested::Independent);
        if is_shielded { Enclosing::NOTHING } else { Enclosing::current() }
    }

    /// When the caller stops waiting: at the `deadline`, or at an enclosing call's limit.
    #[inline]
    pub(super) fn callers_limit(&self) -> Option<Instant> {
        earlier(self.timing().and_then(|timing| timing.deadline), self.enclosing().limit)
    }

    /// Refuses a wait after which no attempt could begin. Only a limit that is set reads the clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn check_wait(&self, wait: Duration) -> Result<(), Reason> {
        // Only async functions set the caller's limits, so they are on that clock.
        if self.callers_limit().is_some_and(|limit| after(now(Mode::Async), wait) >= limit) {
            Err(Reason::DeadlineExceeded)
        } else if self.timing().is_some_and(|timing| !timing.allows_wait(wait, self.policy)) {
            Err(Reason::MaxElapsed)
        } else if self.guards.as_ref().is_some_and(|guards| guards.refuses_after(wait, self.mode)) {
            Err(Reason::CircuitOpen)
        } else {
            Ok(())
        }
    }

    /// Whether `cancel` or `shutdown` has completed. A `true` has to end the call as `Cancelled`.
    #[inline]
    pub(super) fn is_stopped(&mut self) -> bool {
        self.stop.as_mut().is_some_and(|stop| stop.has_fired())
    }
}
