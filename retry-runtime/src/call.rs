//! The decisions of one call. The attribute and the closure forms are loops over these steps:
//! [`admit`](Call::admit), [`attempt`](Call::attempt), [`next_wait`](Call::next_wait), and
//! then [`wait`](crate::clock::wait).

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use pin_project_lite::pin_project;
use uuid::Uuid;

use crate::breaker::Pass;
use crate::clock::{self, Clock};
use crate::limits::Limits;
use crate::nesting::{self, Notes};
use crate::platform::Instant;
use crate::rules::{Outcome, Rules};
use crate::telemetry::{self, Event};
use crate::{Attempt, Breaker, Decision, Interrupted, Jitter, Nested, Reason, RetryError};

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
        limits.attempt_end = limits.timeout.map(|timeout| clock::after(now, timeout));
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

    /// Runs one attempt of an async function.
    #[inline]
    pub fn attempt<F>(&mut self, body: F) -> Attempting<'_, F> {
        self.count_attempt();
        Attempting { call: self, body }
    }

    /// Runs one attempt of a blocking function.
    #[inline]
    pub fn attempt_blocking<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.count_attempt();
        let _inside = Inside::enter(self);
        body()
    }

    #[inline]
    fn count_attempt(&mut self) {
        self.attempts = self.attempts.saturating_add(1);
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
        if self.attempts > 1 || nesting::has_notes() {
            self.succeeded_after_trouble(&rules.into_memory());
        }
        None
    }

    #[cold]
    fn succeeded_after_trouble(&mut self, rules: &Rules<'_>) {
        nesting::report_success(rules.site);
        if self.attempts > 1 {
            self.log(rules, Event::Recovered);
        }
    }

    #[cold]
    fn failed(&mut self, outcome: Outcome<'_>, mut rules: Rules<'_>) -> Option<Duration> {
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
                nesting::report_hint(rules.site, hint);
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
        if policy.jitter == Jitter::Decorrelated {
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
        let end = clock::after(self.clock.now(), wait);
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
    fn give_up(&mut self, rules: &Rules<'_>, reason: Reason) {
        self.reason = reason;
        let used_up =
            matches!(reason, Reason::Exhausted | Reason::MaxElapsed | Reason::DeadlineExceeded);
        if used_up && self.attempts > 1 {
            nesting::report_spent(rules.site);
        }
        telemetry::count_call(rules.site.name, reason.label());
        if reason != Reason::Permanent || self.attempts > 1 {
            self.log(rules, Event::GivingUp(reason));
        }
    }

    fn log(&mut self, rules: &Rules<'_>, event: Event) {
        if telemetry::is_logging() {
            let now = self.clock.now();
            let started = rules.limits.as_ref().and_then(|limits| limits.started);
            let started = started.unwrap_or_else(|| {
                *self.trouble.get_or_insert_default().first_failure.get_or_insert(now)
            });
            let elapsed = now.saturating_duration_since(started);
            telemetry::log(rules.site.name, self.attempts, elapsed, event);
        }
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

/// Refuses a further attempt after `made` of them.
#[inline]
fn check_count(rules: &mut Rules<'_>, made: u32) -> Result<(), Reason> {
    let has_delay = rules.delays.as_mut().map(|delays| delays.has_next());
    if has_delay == Some(false) || !rules.policy.allows_more_than(made, has_delay.is_some()) {
        Err(Reason::Exhausted)
    } else if rules.policy.nested == Nested::Shared && nesting::is_spent(rules.site) {
        Err(Reason::Nested)
    } else {
        Ok(())
    }
}

/// While this lives, calls on the thread count as nested in `Call`.
struct Inside<'a> {
    call: &'a mut Call,
    outer_depth: u32,
}

impl<'a> Inside<'a> {
    #[inline]
    fn enter(call: &'a mut Call) -> Self {
        let outer_depth = nesting::enter(call.trouble.as_mut().map(|trouble| &mut trouble.notes));
        Self { call, outer_depth }
    }

    #[cold]
    fn keep_notes(call: &mut Call) {
        call.trouble.get_or_insert_default().notes = nesting::pick_up();
    }
}

impl Drop for Inside<'_> {
    #[inline]
    fn drop(&mut self) {
        if nesting::leave(self.outer_depth) {
            Self::keep_notes(self.call);
        }
    }
}

pin_project! {
    /// The future of [`Call::attempt`].
    pub struct Attempting<'a, F> {
        call: &'a mut Call,
        #[pin]
        body: F,
    }
}

impl<F: Future> Future for Attempting<'_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _inside = Inside::enter(this.call);
        this.body.poll(cx)
    }
}
