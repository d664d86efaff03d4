//! After a failed attempt: whether to wait, and for how long. None of this is generic.

use std::fmt::Display;
use std::time::Duration;

use super::{Call, Options, Timing};
use crate::cause::{Cause, Finding};
use crate::error::{Decision, Interrupted, Reason};
use crate::telemetry::{self, Event, FindCause};
use crate::time::{self, Mode};

/// What a call may ask about a failed attempt. The answers take work, so it asks only for what it uses.
pub trait Failure {
    /// The error's text, if it has any.
    fn text(&self) -> Option<&dyn Display>;
    /// What the error shows.
    fn finding(&self) -> Finding;
    /// Whether the attempt only found that a result is not ready yet.
    fn is_not_ready(&self) -> bool {
        false
    }
}

/// A failed attempt that has no error: it timed out, or `on_ok` rejected its value.
pub struct NoError {
    /// Whether `on_ok` did so with a plain `true`.
    pub is_not_ready: bool,
}

impl Failure for NoError {
    fn text(&self) -> Option<&dyn Display> {
        None
    }

    fn finding(&self) -> Finding {
        Finding::default()
    }

    fn is_not_ready(&self) -> bool {
        self.is_not_ready
    }
}

/// What came of [`Call::pay`].
pub enum Payment {
    /// The next attempt may be admitted.
    Made,
    /// Try again after this wait.
    Later(Duration),
    /// The call is over, with its last result.
    Failed,
}

impl Call {
    /// Takes in a failed attempt. Returns the wait before the next, or `None` to end the call.
    #[cold]
    pub fn fail(
        &mut self,
        decision: Decision,
        failure: &dyn Failure,
        options: &mut Options<'_>,
    ) -> Option<Duration> {
        self.attempts = self.attempts.saturating_add(1);
        // Whatever error stands for a timeout, or none at all, the cause is known.
        let timed_out = options.timing().is_some_and(Timing::has_timed_out);
        let cause = &|| if timed_out { Some(Cause::Timeout) } else { failure.finding().cause };
        let transient = decision != Decision::Stop;
        if transient && self.reset_if_earned(options) {
            // An attempt that got that far shows that the dependency works.
            if let Some(guards) = &options.guards {
                guards.credit(true, options.function, options.mode);
            }
        } else if !failure.is_not_ready() {
            tell_breaker(transient, cause, options);
        }
        if let Some(text) = failure.text() {
            telemetry::log_error(options.function, self.attempts, text);
        }
        let planned = match decision {
            // An inner call has obeyed the same signal.
            Decision::Stop if options.is_stopped() && cause() == Some(Cause::Cancelled) => {
                Err(Reason::Cancelled)
            }
            Decision::Stop => Err(Reason::Permanent),
            Decision::Retry => self.plan_wait(Duration::ZERO, options),
            Decision::RetryAfter(hint) => self.plan_wait(hint, options),
        };
        let wait = planned.map_err(|reason| self.give_up(options, reason, cause)).ok()?;
        if options.guards.as_ref().is_none_or(|guards| guards.budget.is_none()) {
            telemetry::count_retry(options.function);
        }
        self.log(options, Event::Retrying(wait), cause);
        Some(wait)
    }

    /// After a wait, pays the budget for the retry, or else skips that and plans the next wait.
    pub fn pay(&mut self, failure: &dyn Failure, options: &mut Options<'_>) -> Payment {
        // A wait that was cut short leads to no retry.
        if options.is_stopped() {
            return Payment::Made;
        }
        if options.guards.as_mut().is_none_or(|guards| guards.pay(options.function, options.mode)) {
            return Payment::Made;
        }
        self.plan_wait(Duration::ZERO, options)
            .map_err(|_| self.give_up(options, Reason::BudgetSpent, &|| failure.finding().cause))
            .map_or(Payment::Failed, Payment::Later)
    }

    /// Ends the call, whose running attempt was dropped.
    #[cold]
    pub fn interrupt(&mut self, why: Interrupted, options: &Options<'_>) {
        self.attempts = self.attempts.saturating_add(1);
        let cause = &|| Some(why.into());
        tell_breaker(false, cause, options);
        self.give_up(options, why.reason(), cause);
    }

    /// Says whether the wait still makes sense after an async `notify`, which took time.
    pub fn still_retries(&mut self, wait: Duration, options: &mut Options<'_>) -> bool {
        check_wait(wait, options).map_err(|reason| self.give_up(options, reason, &|| None)).is_ok()
    }

    /// Counts the attempt as the first, if it made progress or ran for long.
    fn reset_if_earned(&mut self, options: &mut Options<'_>) -> bool {
        let has_held_up = options.timing().is_some_and(|timing| timing.has_held_up(options.policy));
        let is_earned = has_held_up || options.progressed == Some(true);
        if is_earned {
            *self = Self { attempts: 1, ..Self::NEW };
            if let Some(timing) = &mut options.timing {
                timing.counts_from = time::now(options.mode);
            }
        }
        is_earned
    }

    /// The wait before the next attempt, or the reason why there is none.
    fn plan_wait(&mut self, hint: Duration, options: &mut Options<'_>) -> Result<Duration, Reason> {
        self.check_count(options)?;
        let wait = self.schedule.next(options.policy, options.delays.as_deref_mut(), hint)?;
        check_wait(wait, options)?;
        telemetry::record_wait(options.function, wait);
        Ok(wait)
    }

    #[cold]
    pub(super) fn give_up(&mut self, options: &Options<'_>, reason: Reason, cause: FindCause<'_>) {
        // With skipped retries, it is the budget that has used up the attempts.
        let has_skipped = reason == Reason::Exhausted && self.schedule.waits >= self.attempts;
        let reason = if has_skipped { Reason::BudgetSpent } else { reason };
        self.reason = reason;
        telemetry::count_call(options.function, reason.label());
        self.log(options, Event::GivingUp(reason), cause);
    }

    fn log(&mut self, options: &Options<'_>, event: Event, cause: FindCause<'_>) {
        telemetry::log(options.function, self.attempts, event, cause, &mut || {
            let now = time::now(options.mode);
            self.first_failure = self.first_failure.or((self.attempts <= 1).then_some(now));
            self.logged_elapsed(now, options.timing())
        });
    }
}

/// Tells the breaker what a failed attempt shows about the dependency, if it shows anything.
fn tell_breaker(is_transient: bool, cause: FindCause<'_>, options: &Options<'_>) {
    let Some(guards) = options.guards.as_ref().filter(|guards| guards.breaker.is_some()) else {
        return;
    };
    let failed = if options.timing().is_some_and(Timing::has_timed_out) {
        true
    } else if options.callers_limit().is_some_and(|limit| time::now(Mode::Async) >= limit) {
        // The caller has run out of patience, and the body may have passed that on to its client.
        return;
    } else {
        match cause() {
            // This process ended the attempt, here or in an inner call.
            Some(Cause::Cancelled | Cause::Deadline | Cause::CircuitOpen) => return,
            // No answer counts even where it is not safe to repeat the request.
            cause => is_transient || cause.is_some_and(Cause::is_no_answer),
        }
    };
    guards.tell_breaker(failed, options.function, options.mode);
}

/// Refuses a wait after which no attempt could begin. Only a limit that is set reads the clock.
fn check_wait(wait: Duration, options: &mut Options<'_>) -> Result<(), Reason> {
    // Only async functions set these limits, so they are on that clock.
    let reaches = |limit| time::after(time::now(Mode::Async), wait) >= limit;
    if options.is_stopped() {
        Err(Reason::Cancelled)
    } else if options.callers_limit().is_some_and(reaches) {
        Err(Reason::DeadlineExceeded)
    } else if options.timing().is_some_and(|timing| !timing.allows_wait(wait, options.policy)) {
        Err(Reason::MaxElapsed)
    } else if options.guards.as_ref().is_some_and(|guards| guards.refuses_after(wait, options.mode))
    {
        Err(Reason::CircuitOpen)
    } else {
        Ok(())
    }
}
