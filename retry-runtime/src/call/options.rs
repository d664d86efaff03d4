//! What the loop tells [`Call`](super::Call) at each step.

use super::timing::Timing;
use crate::guard::{Breaker, Budget};
use crate::policy::{Delays, Policy};
use crate::time::{Mode, Signal};

/// A function's options, borrowed for one step.
///
/// They are put together anew for each step, so that the future stores only the options that
/// it has, and no borrow lasts across an attempt.
pub struct Options<'a> {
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
    /// `budget`.
    pub budget: Option<&'a Budget>,
    /// `breaker`.
    pub breaker: Option<&'a Breaker>,
}

impl<'a> Options<'a> {
    /// No options beyond `policy`.
    #[inline]
    #[must_use]
    pub fn new(function: &'static str, mode: Mode, policy: &'a Policy) -> Self {
        let (timing, stop, delays, budget, breaker) = (None, None, None, None, None);
        Self { function, mode, policy, timing, stop, delays, progressed: None, budget, breaker }
    }

    #[inline]
    pub(super) fn timing(&self) -> Option<&Timing> {
        self.timing.as_deref()
    }

    #[inline]
    pub(super) fn is_stopped(&mut self) -> bool {
        self.stop.as_mut().is_some_and(|stop| stop.has_fired())
    }
}
