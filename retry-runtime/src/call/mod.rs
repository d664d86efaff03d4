//! The decisions of one call. The attribute and the closure forms are loops over these steps:
//! [`admit`](Call::admit) and [`begin`](Call::begin) where an option needs them, the attempt, then
//! [`succeed`](Call::succeed), or [`fail`](Call::fail) and a [wait](crate::time::wait).

mod attempt;
mod closure;
mod failure;
mod guards;
mod options;
mod race;
mod scope;
mod timing;

use std::time::Duration;

use uuid::Uuid;

pub use self::attempt::{Attempt, idempotency_key};
pub use self::failure::{Failure, NoError, Payment};
pub use self::guards::{Guards, Permits};
pub use self::options::Options;
pub use self::race::race;
use self::scope::Scope;
pub use self::timing::Timing;
use crate::error::{Interrupted, Reason, RetryError};
use crate::policy::{Nested, Schedule};
use crate::telemetry::{self, Event};
use crate::time::{self, Instant, Mode};

/// The state of one call. It is in every retried future, so an option's state is kept elsewhere.
#[derive(Debug)]
pub struct Call {
    /// How many attempts have ended, since the latest reset if there was one.
    attempts: u32,
    schedule: Schedule,
    /// Stands in for the start in logs, since a plain first attempt does not read the clock.
    first_failure: Option<Instant>,
    /// Whether the running attempt has been promised that it is the last.
    is_final: bool,
    /// Why the call gave up, once it has.
    reason: Reason,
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

    /// Decides whether an attempt may begin.
    ///
    /// # Errors
    ///
    /// The call is over, because of `cancel`, `shutdown`, `deadline` or `breaker`.
    #[inline]
    pub fn admit(&mut self, options: &mut Options<'_>) -> Result<(), Interrupted> {
        let why = if options.is_stopped() {
            Interrupted::Cancelled
        } else if options.timing().is_some_and(|timing| timing.is_past_deadline(self.attempts)) {
            Interrupted::DeadlineExceeded
        } else if options
            .guards
            .as_mut()
            .is_some_and(|guards| !guards.admit(options.function, options.mode))
        {
            Interrupted::CircuitOpen
        } else {
            return Ok(());
        };
        self.give_up(options, why.reason(), &|| None);
        Err(why)
    }

    /// Starts the attempt's time, and returns what the attempt imposes on the calls inside it.
    #[inline]
    pub fn begin(&self, options: &mut Options<'_>) -> Scope {
        Scope {
            limit: options.timing.as_mut().and_then(|timing| timing.begin_attempt(self.attempts)),
            nested: match options.policy.nested {
                Some(Nested::Shared) if self.attempts == 0 => None,
                nested => nested,
            },
            probe: options.guards.as_ref().and_then(Guards::probe),
        }
    }

    /// Describes the attempt that is beginning.
    #[inline]
    #[must_use]
    pub fn describe(&self, options: &mut Options<'_>, key: Uuid) -> Attempt {
        let is_last = self.check_count(options).is_err();
        let own_limit = options.timing().and_then(|timing| timing.nearest_limit(options.policy));
        Attempt {
            number: self.attempts.saturating_add(1),
            is_last,
            own_limit: own_limit.map(|limit| (limit, options.mode)),
            enclosing_limit: options.enclosing().limit,
            key,
        }
    }

    /// Whether another attempt may follow the one that is beginning. A `false` is binding.
    #[inline]
    pub fn may_retry(&mut self, options: &mut Options<'_>) -> bool {
        let may_reset = options.progressed.is_some() || options.policy.reset_after.is_some();
        self.is_final = !may_reset && self.check_count(options).is_err();
        !self.is_final
    }

    /// Refuses an attempt after the one that is running, or has just failed.
    #[inline]
    fn check_count(&self, options: &mut Options<'_>) -> Result<(), Reason> {
        if !self.schedule.has_next(options.policy, options.delays.as_deref_mut()) {
            Err(Reason::Exhausted)
        } else if self.is_final || options.enclosing().single_attempt {
            Err(Reason::Nested)
        } else {
            Ok(())
        }
    }

    /// Ends the call with a success.
    // Inlined, a success never builds `options`. A debug build would only pay for the copies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn succeed(&self, options: &Options<'_>) {
        if let Some(guards) = &options.guards {
            guards.credit(self.attempts > 0, options.function, options.mode);
        }
        if self.attempts == 0 {
            telemetry::count_call(options.function, "ok");
        } else {
            self.recover(options.function, options.mode, options.timing());
        }
    }

    #[cold]
    fn recover(&self, function: &'static str, mode: Mode, timing: Option<&Timing>) {
        telemetry::count_call(function, "recovered");
        let elapsed = &mut || self.logged_elapsed(time::now(mode), timing);
        telemetry::log(
            function,
            self.attempts.saturating_add(1),
            Event::Recovered,
            &|| None,
            elapsed,
        );
    }

    /// The `elapsed` of log events, if it is known.
    fn logged_elapsed(&self, now: Instant, timing: Option<&Timing>) -> Option<Duration> {
        Some(now.saturating_duration_since(timing.map(|it| it.counts_from).or(self.first_failure)?))
    }

    /// How many attempts have ended.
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
        timing: Option<&Timing>,
        last: Option<Result<T, E>>,
    ) -> Result<T, RetryError<E>> {
        let last_error = match last {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) => Some(error),
            None => None,
        };
        let interrupted = last_error.is_none().then(|| match self.reason {
            Reason::Cancelled => Interrupted::Cancelled,
            _ if self.attempts > 0 && timing.is_some_and(Timing::has_timed_out) => {
                Interrupted::TimedOut
            }
            Reason::CircuitOpen => Interrupted::CircuitOpen,
            _ => Interrupted::DeadlineExceeded,
        });
        let elapsed = timing.map(|timing| timing.since(timing.started)).unwrap_or_default();
        Err(RetryError {
            attempts: self.attempts,
            elapsed,
            reason: self.reason,
            last_error,
            interrupted,
        })
    }
}

#[cfg(test)]
mod tests;
