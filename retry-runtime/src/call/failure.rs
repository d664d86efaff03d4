//! After a failed attempt: whether to wait, and for how long. None of this is generic.

use std::time::Duration;

use super::Call;
use crate::call::options::{Outcome, Rules};
use crate::telemetry::{self, Event};
use crate::time::platform::Instant;
use crate::{Breaker, Decision, Jitter, Nested, Reason, call::scope, time};

impl Call {
    #[cold]
    pub(super) fn failed(
        &mut self,
        outcome: Outcome<'_>,
        mut rules: Rules<'_>,
    ) -> Option<Duration> {
        let (Outcome::Value(decision) | Outcome::Error(decision, _)) = outcome;
        let transient = decision != Decision::Stop;
        // A permanent error shows that the dependency answers, unless it is a timeout.
        let timed_out = std::mem::take(&mut self.timed_out);
        if let (Some(breaker), true) = (rules.breaker, transient || !timed_out) {
            breaker.record(self.pass, transient, self.clock);
        }
        if let (Outcome::Error(_, Some(error)), true) = (outcome, transient || self.attempts > 1) {
            telemetry::log_error(rules.site.name, self.attempts, error);
        }
        if let Some(limits) = &mut rules.limits {
            limits.attempt_end = None;
        }
        match self.plan_wait(decision, &mut rules) {
            Ok(wait) => {
                telemetry::count_retry(rules.site.name, wait);
                self.log(&rules, Event::Retrying(wait));
                Some(wait)
            }
            Err(reason) => {
                self.give_up(&rules, reason);
                None
            }
        }
    }

    /// The wait before the next attempt, or the reason why there is none.
    fn plan_wait(&mut self, decision: Decision, rules: &mut Rules<'_>) -> Result<Duration, Reason> {
        let hint = match decision {
            Decision::Stop => return Err(Reason::Permanent),
            Decision::Retry => Duration::ZERO,
            Decision::RetryAfter(hint) => {
                scope::report_hint(rules.site, hint);
                hint
            }
        };
        check_count(rules, self.attempts)?;

        let policy = rules.policy;
        let (inner_hint, previous_wait) = (self.trouble.as_mut())
            .map(|trouble| (trouble.notes.end_attempt(), trouble.previous_wait))
            .unwrap_or_default();
        let floor = hint.max(inner_hint);
        if !floor.is_zero() && floor > policy.longest_hint() {
            return Err(Reason::RetryAfterTooLong);
        }
        // A hint adds no attempt, so it takes the place of one of the delays.
        let delay = rules.delays.as_mut().and_then(|delays| delays.take_next());
        let mut wait = Duration::ZERO;
        if hint.is_zero() {
            wait = delay.unwrap_or_else(|| policy.wait_after(self.attempts, previous_wait));
        }
        if wait < floor {
            wait = policy.wait_for_hint(floor);
        }
        if policy.jitter == Some(Jitter::Decorrelated) {
            self.trouble.get_or_insert_default().previous_wait = wait;
        }

        self.check_wait(wait, rules)?;
        // Last, so that no retry is paid for and then not made.
        match rules.budget {
            Some(budget) if !budget.withdraw(self.clock.now()) => Err(Reason::BudgetSpent),
            _ => Ok(wait),
        }
    }

    /// Refuses a wait after which no attempt could begin.
    fn check_wait(&self, wait: Duration, rules: &mut Rules<'_>) -> Result<(), Reason> {
        if rules.is_cancelled() {
            return Err(Reason::Cancelled);
        }
        let is_timed = rules.limits.as_ref().is_some_and(|limits| limits.started.is_some());
        if !is_timed && !rules.breaker.is_some_and(Breaker::is_open) {
            return Ok(());
        }
        let end = time::after(self.clock.now(), wait);
        let reaches = |limit: Option<Instant>| limit.is_some_and(|limit| end >= limit);
        match &rules.limits {
            Some(limits) if reaches(limits.deadline) => Err(Reason::DeadlineExceeded),
            Some(limits) if reaches(limits.retries_end(rules.policy)) => Err(Reason::MaxElapsed),
            _ if rules.breaker.is_some_and(|it| it.refuses_at(end)) => Err(Reason::CircuitOpen),
            _ => Ok(()),
        }
    }

    /// Says whether the wait still makes sense after an async `notify`, which took time.
    pub fn still_retries(&mut self, wait: Duration, mut rules: Rules<'_>) -> bool {
        let checked = self.check_wait(wait, &mut rules);
        checked.map_err(|reason| self.give_up(&rules, reason)).is_ok()
    }

    #[cold]
    pub(super) fn give_up(&mut self, rules: &Rules<'_>, reason: Reason) {
        self.reason = reason;
        let used_up =
            matches!(reason, Reason::Exhausted | Reason::MaxElapsed | Reason::DeadlineExceeded);
        if used_up && self.attempts > 1 {
            scope::report_spent(rules.site);
        }
        telemetry::count_call(rules.site.name, reason.label());
        if reason != Reason::Permanent || self.attempts > 1 {
            self.log(rules, Event::GivingUp(reason));
        }
    }
}

/// Refuses a further attempt after `made` of them.
#[inline]
pub(super) fn check_count(rules: &mut Rules<'_>, made: u32) -> Result<(), Reason> {
    let has_delay = rules.delays.as_mut().map(|delays| delays.has_next());
    if has_delay == Some(false) || !rules.policy.allows_more_than(made, has_delay.is_some()) {
        Err(Reason::Exhausted)
    } else if rules.policy.nested != Some(Nested::Independent) && scope::is_spent(rules.site) {
        Err(Reason::Nested)
    } else {
        Ok(())
    }
}
