//! What the loop tells [`Call`](super::Call) at each step.

use super::guards::Guards;
use super::scope::Enclosing;
use super::timing::Timing;
use crate::policy::{Delays, Nested, Policy};
use crate::time::{Instant, Mode, Signal, earlier};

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
    /// `budget` and `breaker`.
    pub guards: Option<Guards<'a>>,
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
            guards: None,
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

    #[inline]
    pub(super) fn is_stopped(&mut self) -> bool {
        self.stop.as_mut().is_some_and(|stop| stop.has_fired())
    }
}
