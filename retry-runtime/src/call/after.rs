//! After an attempt: whether to wait, and for how long. None of this is generic.

use std::time::Duration;

use super::failure::Failure;
use super::state::{Call, Effect, Next};
use super::terms::Terms;
use super::timing::Timing;
use crate::cause::Cause;
use crate::error::{Decision, Interrupted, Reason};
use crate::telemetry::{self, Event};
use crate::time::{self, Mode};

impl Call {
    /// Ends the call with a success.
    // Inlined, a success never builds `terms`. A debug build would only pay for the copies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn succeed(&self, terms: &Terms<'_>) {
        if let Some(guards) = &terms.guards {
            guards.credit(self.attempts > 0, terms.function, terms.mode);
        }
        if self.attempts == 0 {
            telemetry::count_call(terms.function, "ok");
        } else {
            self.recover(terms.function, terms.mode, terms.timing());
        }
    }

    #[cold]
    fn recover(&self, function: &'static str, mode: Mode, timing: Option<&Timing>) {
        telemetry::count_call(function, "recovered");
        let elapsed = &mut || self.logged_elapsed(time::now(mode), timing);
        telemetry::log(function, self.attempts.saturating_add(1), Event::Recovered, None, elapsed);
    }

    /// Takes in a failed attempt. Returns the wait before the next, or `None` to end the call.
    #[cold]
    pub fn fail(
        &mut self,
        decision: Decision,
        failure: &dyn Failure,
        terms: &mut Terms<'_>,
    ) -> Option<Duration> {
        self.attempts = self.attempts.saturating_add(1);
        let finding = failure.finding();
        // Whatever error stands for a timeout, or none at all, the cause is known.
        let timed_out = terms.timing().is_some_and(|timing| timing.was_dropped);
        let cause = if timed_out { Some(&Cause::Timeout) } else { finding.cause.as_ref() };
        let is_transient = decision != Decision::Stop;
        if is_transient && self.reset_if_earned(terms) {
            // An attempt that got that far shows that the dependency works.
            if let Some(guards) = &terms.guards {
                guards.credit(true, terms.function, terms.mode);
            }
        } else if !failure.is_not_ready() {
            weigh_failure(is_transient, cause, terms);
        }
        let is_unsent = terms.has_key && finding.is_unsent;
        self.latest_effect = Some(if is_unsent { Effect::Unsent } else { Effect::Unknown });
        if let Some(text) = failure.text() {
            telemetry::log_error(terms.function, self.attempts, text);
        }

        let planned = match decision {
            Decision::Stop => Err(Reason::Permanent),
            // An inner call has obeyed a signal, and may have used it up.
            _ if cause == Some(&Cause::Cancelled) => Err(Reason::Cancelled),
            Decision::Retry => self.plan_wait(Duration::ZERO, terms),
            Decision::RetryAfter(hint) => self.plan_wait(hint, terms),
        };
        let wait = self.go_on_with(planned, terms, cause)?;
        telemetry::record_wait(terms.function, wait);
        if terms.guards.as_ref().is_none_or(|guards| !guards.has_budget()) {
            telemetry::count_retry(terms.function);
        }
        self.log(terms, Event::Retrying(wait), cause);
        Some(wait)
    }

    /// Ends the call, whose running attempt was dropped.
    #[cold]
    pub fn cut_off(&mut self, why: Interrupted, terms: &Terms<'_>) {
        self.attempts = self.attempts.saturating_add(1);
        self.latest_effect = Some(Effect::Unknown);
        let cause = Cause::from(why);
        weigh_failure(false, Some(&cause), terms);
        self.interrupt(why, terms, Some(&cause));
    }

    /// Says whether the wait still makes sense after an async `notify`, which took time.
    pub fn still_retries(&mut self, wait: Duration, terms: &mut Terms<'_>) -> bool {
        // If the signal has cut `notify` short, it is used up, and no limit may take its place.
        let planned = if terms.is_stopped() { Ok(()) } else { terms.check_wait(wait) };
        self.go_on_with(planned.map(|()| wait), terms, None).is_some()
    }

    /// After a wait, pays the budget for the retry, or else skips that and plans the next wait.
    pub fn pay(&mut self, failure: &dyn Failure, terms: &mut Terms<'_>) -> Next {
        // A wait that was cut short leads to no retry, and `admit` ends the call.
        if terms.is_stopped() {
            return Next::Now;
        }
        if terms.guards.as_mut().is_none_or(|guards| guards.pay(terms.function, terms.mode)) {
            return Next::Now;
        }
        let planned = self.plan_wait(Duration::ZERO, terms).or(Err(Reason::BudgetSpent));
        let Some(wait) = self.go_on_with(planned, terms, failure.finding().cause.as_ref()) else {
            return Next::Never;
        };
        telemetry::record_wait(terms.function, wait);
        Next::Later(wait)
    }

    /// The planned wait, or `None` once the call has been ended.
    ///
    /// To look at the signal may use it up, so that is done only where the call then reports it.
    fn go_on_with(
        &mut self,
        planned: Result<Duration, Reason>,
        terms: &mut Terms<'_>,
        cause: Option<&Cause>,
    ) -> Option<Duration> {
        match planned {
            Err(reason) => self.give_up(reason, terms, cause),
            Ok(_) if terms.is_stopped() => self.interrupt(Interrupted::Cancelled, terms, cause),
            Ok(wait) => return Some(wait),
        }
        None
    }

    /// Counts the attempt as the first, if it made progress or ran for long.
    fn reset_if_earned(&mut self, terms: &mut Terms<'_>) -> bool {
        let has_held_up = terms.timing().is_some_and(|timing| timing.has_held_up(terms.policy));
        let is_earned = has_held_up || terms.progressed == Some(true);
        if is_earned {
            *self = Self { attempts: 1, ..Self::NEW };
            if let Some(timing) = &mut terms.timing {
                timing.counts_from = time::now(terms.mode);
            }
        }
        is_earned
    }

    /// The wait before the next attempt, or the reason why there is none.
    // With its two steps inlined too, a retry takes a few nanoseconds less.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn plan_wait(&mut self, hint: Duration, terms: &mut Terms<'_>) -> Result<Duration, Reason> {
        self.check_count(terms)?;
        let wait = self.schedule.next(terms.policy, terms.delays.as_deref_mut(), hint)?;
        terms.check_wait(wait)?;
        Ok(wait)
    }
}

/// Tells the breaker what a failed attempt shows about the dependency, if it shows anything.
fn weigh_failure(is_transient: bool, cause: Option<&Cause>, terms: &Terms<'_>) {
    let Some(guards) = terms.guards.as_ref().filter(|guards| guards.breaker().is_some()) else {
        return;
    };
    let has_timed_out = terms.timing().is_some_and(Timing::has_timed_out);
    let is_late = || terms.callers_limit().is_some_and(|limit| time::now(Mode::Async) >= limit);
    // The caller has run out of patience, and the body may have passed that on to its client.
    if !has_timed_out && is_late() {
        return;
    }
    let failed = match cause.copied() {
        Some(Cause::Deadline) if has_timed_out => true,
        // This process ended the attempt, here or in an inner call.
        Some(Cause::Cancelled | Cause::Deadline | Cause::CircuitOpen) => return,
        // No answer counts even where it is not safe to repeat the request.
        cause => is_transient || cause.is_some_and(Cause::is_no_answer),
    };
    guards.tell_breaker(failed, terms.function, terms.mode);
}
