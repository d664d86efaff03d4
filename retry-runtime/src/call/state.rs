//! The state of one call, and the steps that both ends of an attempt share.

use std::time::Duration;

use super::terms::Terms;
use super::timing::Timing;
use crate::cause::Cause;
use crate::error::{Interrupted, Reason};
use crate::policy::Schedule;
use crate::telemetry::{self, Event};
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
    /// What has ended the call in place of a result of the body's.
    pub(super) interruption: Option<Interrupted>,
    /// What the latest failed attempt has done, until `Earlier` takes that in.
    pub(super) latest_effect: Option<Effect>,
}

/// What a failed attempt may have done at the dependency. Only a call with a key finds out.
#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    Unknown,
    Unsent,
}

/// When the next attempt comes.
#[derive(Clone, Copy, Debug)]
pub enum Next {
    /// At once.
    Now,
    /// Ask again after this wait.
    Later(Duration),
    /// The call is over.
    Never,
}

impl Call {
    /// A call that has made no attempt.
    pub const NEW: Self = Self {
        attempts: 0,
        schedule: Schedule::START,
        first_failure: None,
        is_final: false,
        reason: Reason::Exhausted,
        interruption: None,
        latest_effect: None,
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

    /// Ends the call with no result of the body's.
    #[cold]
    pub(super) fn interrupt(&mut self, why: Interrupted, terms: &Terms<'_>, cause: Option<&Cause>) {
        self.interruption = Some(why);
        self.give_up(why.reason(), terms, cause);
    }

    #[cold]
    pub(super) fn give_up(&mut self, reason: Reason, terms: &Terms<'_>, cause: Option<&Cause>) {
        self.reason = match reason {
            // An inner call has obeyed a signal.
            _ if cause == Some(&Cause::Cancelled) => Reason::Cancelled,
            // With skipped retries, it is the budget that has used up the attempts.
            Reason::Exhausted if self.schedule.waits >= self.attempts => Reason::BudgetSpent,
            reason => reason,
        };
        telemetry::count_call(terms.function, self.reason.label());
        self.log(terms, Event::GivingUp(self.reason), cause);
    }

    pub(super) fn log(&mut self, terms: &Terms<'_>, event: Event, cause: Option<&Cause>) {
        telemetry::log(terms.function, self.attempts, event, cause, &mut || {
            let now = time::now(terms.mode);
            if self.attempts <= 1 {
                self.first_failure.get_or_insert(now);
            }
            self.logged_elapsed(now, terms.timing())
        });
    }

    /// The `elapsed` of log events, if it is known.
    pub(super) fn logged_elapsed(&self, now: Instant, timing: Option<&Timing>) -> Option<Duration> {
        let start = timing.map(|timing| timing.counts_from).or(self.first_failure)?;
        Some(now.saturating_duration_since(start))
    }
}
