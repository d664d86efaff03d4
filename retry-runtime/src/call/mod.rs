//! The decisions of one call. The attribute and the closure forms are loops over these steps:
//! [`admit`](Call::admit), [`attempt`](Call::attempt), [`next_wait`](Call::next_wait), and
//! then [`wait`](crate::time::wait).

pub(crate) mod attempt;
mod attempting;
mod closure;
mod failure;
pub(crate) mod options;
pub(crate) mod race;
pub(crate) mod scope;
pub(crate) mod timing;

use std::time::Duration;

use uuid::Uuid;

use self::failure::check_count;
use crate::call::options::{Outcome, Rules};
use crate::call::scope::Notes;
use crate::call::timing::Limits;
use crate::guard::breaker::Pass;
use crate::telemetry::{self, Event};
use crate::time::platform::Instant;
use crate::time::{self, Clock};
use crate::{Attempt, Decision, Interrupted, Reason, RetryError};

/// The state of one call of a retried function.
#[derive(Debug)]
pub struct Call {
    /// How many attempts have begun.
    attempts: u32,
    clock: Clock,
    pass: Pass,
    timed_out: bool,
    /// Why the call gave up, once it has.
    reason: Reason,
    trouble: Option<Box<Trouble>>,
}

/// What a call may need once something has failed. Most calls never do.
#[derive(Debug, Default)]
struct Trouble {
    /// Kept for decorrelated jitter.
    previous_wait: Duration,
    /// Stands in for the start in logs, since a first attempt does not read the clock.
    first_failure: Option<Instant>,
    notes: Notes,
}

impl Call {
    /// Begins a call.
    #[inline]
    #[must_use]
    pub fn new(clock: Clock) -> Self {
        Self {
            attempts: 0,
            clock,
            pass: Pass::Ordinary,
            timed_out: false,
            reason: Reason::Exhausted,
            trouble: None,
        }
    }

    /// Decides whether an attempt may begin, and starts its `timeout`.
    ///
    /// # Errors
    ///
    /// The call is over, because of `cancel`, `deadline` or `breaker`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn admit(&mut self, mut rules: Rules<'_>) -> Result<(), Interrupted> {
        let (interrupted, reason) = if rules.is_cancelled() {
            (Interrupted::Cancelled, Reason::Cancelled)
        } else if rules.limits.as_mut().is_some_and(|limits| !self.start_timing(limits)) {
            (Interrupted::DeadlineExceeded, Reason::DeadlineExceeded)
        } else if let Some(pass) = self.ask_breaker(&rules) {
            self.pass = pass;
            return Ok(());
        } else {
            (Interrupted::CircuitOpen, Reason::CircuitOpen)
        };
        self.give_up(&rules.into_memory(), reason);
        Err(interrupted)
    }

    #[inline]
    fn ask_breaker(&mut self, rules: &Rules<'_>) -> Option<Pass> {
        let site = rules.site;
        match rules.breaker {
            Some(breaker) if breaker.is_open() => breaker.admit(self.clock.now(), move |lease| {
                self.trouble.get_or_insert_default().notes.hold_lease(site, lease);
            }),
            _ => Some(Pass::Ordinary),
        }
    }

    /// Starts the attempt's `timeout`, and says whether the deadline is still ahead.
    #[inline]
    fn start_timing(&self, limits: &mut Limits) -> bool {
        if limits.deadline.is_none() && limits.timeout.is_none() {
            return true;
        }
        let just_read = limits.started.filter(|_| self.attempts == 0);
        let now = just_read.unwrap_or_else(|| self.clock.now());
        limits.attempt_end = limits.timeout.map(|timeout| time::after(now, timeout));
        limits.deadline.is_none_or(|deadline| now < deadline)
    }

    /// Describes the attempt that is about to begin.
    #[inline]
    #[must_use]
    pub fn describe(&self, mut rules: Rules<'_>, key: Uuid) -> Attempt {
        let number = self.attempts.saturating_add(1);
        let nearest_limit = rules.limits.as_ref().and_then(|limits| {
            let ends = [limits.attempt_end, limits.deadline, limits.retries_end(rules.policy)];
            ends.into_iter().flatten().min()
        });
        let is_last = check_count(&mut rules, number).is_err();
        Attempt { number, is_last, nearest_limit, clock: self.clock, key }
    }

    /// Notes that `timeout` ended the attempt, and returns the error that stands for it.
    pub fn time_out(&mut self) -> Interrupted {
        self.timed_out = true;
        Interrupted::TimedOut
    }

    /// Takes in how the attempt went. Returns the wait before the next, or `None` to end the call.
    // Inlined, a success never builds `rules`. A debug build would only pay for the copies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_wait(&mut self, outcome: Outcome<'_>, rules: Rules<'_>) -> Option<Duration> {
        let Outcome::Value(Decision::Stop) = outcome else {
            return self.failed(outcome, rules.into_memory());
        };
        if let Some(budget) = rules.budget {
            budget.earn();
        }
        if let Some(breaker) = rules.breaker {
            breaker.record(self.pass, false, self.clock);
        }
        telemetry::count_call(rules.site.name, if self.attempts == 1 { "ok" } else { "recovered" });
        if self.attempts > 1 || scope::has_notes() {
            self.succeeded_after_trouble(&rules.into_memory());
        }
        None
    }

    #[cold]
    fn succeeded_after_trouble(&mut self, rules: &Rules<'_>) {
        scope::report_success(rules.site);
        if self.attempts > 1 {
            self.log(rules, Event::Recovered);
        }
    }

    fn log(&mut self, rules: &Rules<'_>, event: Event) {
        telemetry::log(rules.site.name, self.attempts, event, || {
            let now = self.clock.now();
            let mut started = rules.limits.as_ref().and_then(|limits| limits.started);
            if started.is_none() {
                let first_failure = &mut self.trouble.get_or_insert_default().first_failure;
                *first_failure = first_failure.or((self.attempts <= 1).then_some(now));
                started = *first_failure;
            }
            Some(now.saturating_duration_since(started?))
        });
    }

    /// How many attempts have begun.
    #[must_use]
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// The result of a function with `report`, from its last attempt's, if there is one.
    ///
    /// # Errors
    ///
    /// The last attempt gave no `Ok`.
    pub fn report<T, E>(
        &self,
        limits: &Limits,
        last: Option<Result<T, E>>,
    ) -> Result<T, RetryError<E>> {
        let last_error = match last {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) => Some(error),
            None => None,
        };
        let now = self.clock.now();
        Err(RetryError {
            attempts: self.attempts,
            elapsed: now.saturating_duration_since(limits.started.unwrap_or(now)),
            reason: self.reason,
            last_error,
        })
    }
}
