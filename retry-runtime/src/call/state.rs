//! The state of one call, and the steps that both ends of an attempt share.

use std::time::Duration;

use super::terms::Terms;
use super::timing::Timing;
use crate::error::Reason;
use crate::policy::Schedule;
use crate::telemetry::{self, Event, FindCause};
use crate::time::{self, Instant};

/// The state of one call. It is in every retried future, so an option's state is kept elsewhere.
#[derive(Debug)]
pub struct Call {
    /// How many attempts have ended, since the latest reset if there was one.
    pub(super) attempts: u32,
    pub(super) schedule: Schedule,
    /// Stands in for the start in logs, since a plain first attempt does not read the clock.
    pub(super) first_failure: Option<Instant>,
    /// Whether the running attempt has been promised that it is the last.
    pub(super) is_final: bool,
    /// Why the call gave up, once it has.
    pub(super) reason: Reason,
}

impl Call {
    /// A call that has made no attempt.
    pub const NEW: Self = Self {
        attempts: 0,
        schedule: Schedule::START,
        first_failure: None,
        is_final: false,
        reason: Reason::Exhausted,
    };

    /// How many attempts have ended.
    #[must_use]
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Refuses an attempt after the one that is running, or has just failed.
    #[inline]
    pub(super) fn check_count(&self, terms: &mut Terms<'_>) -> Result<(), Reason> {
        if !self.schedule.has_next(terms.policy, terms.delays.as_deref_mut()) {
            Err(Reason::Exhausted)
        } else if self.is_final || terms.enclosing().single_attempt {
            Err(Reason::Nested)
        } else {
            Ok(())
        }
    }

    #[cold]
    pub(super) fn give_up(&mut self, terms: &Terms<'_>, reason: Reason, cause: FindCause<'_>) {
        // With skipped retries, it is the budget that has used up the attempts.
        let has_skipped = reason == Reason::Exhausted && self.schedule.waits >= self.attempts;
        let reason = if has_skipped { Reason::BudgetSpent } else { reason };
        self.reason = reason;
        telemetry::count_call(terms.function, reason.label());
        self.log(terms, Event::GivingUp(reason), cause);
    }

    pub(super) fn log(&mut self, terms: &Terms<'_>, event: Event, cause: FindCause<'_>) {
        telemetry::log(terms.function, self.attempts, event, cause, &mut || {
            let now = time::now(terms.mode);
            self.first_failure = self.first_failure.or((self.attempts <= 1).then_some(now));
            self.logged_elapsed(now, terms.timing())
        });
    }

    /// The `elapsed` of log events, if it is known.
    pub(super) fn logged_elapsed(&self, now: Instant, timing: Option<&Timing>) -> Option<Duration> {
        Some(now.saturating_duration_since(
            timing.map(|timing| timing.counts_from).or(self.first_failure)?,
        ))
    }
}
