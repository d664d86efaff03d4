//! Before an attempt: whether it may begin, and what it is told.

use std::time::Duration;

use uuid::Uuid;

use super::attempt::Attempt;
use super::scope::Scope;
use super::state::{Call, Next};
use super::terms::Terms;
use crate::error::Interrupted;
use crate::policy::Nested;

impl Call {
    /// Decides whether an attempt may begin, by `cancel`, `shutdown`, `deadline` and `breaker`.
    #[inline]
    pub fn admit(&mut self, terms: &mut Terms<'_>) -> Next {
        let why = if terms.is_stopped() {
            Interrupted::Cancelled
        } else if terms.timing().is_some_and(|timing| timing.is_past_deadline(self.attempts)) {
            Interrupted::DeadlineExceeded
        } else if terms
            .guards
            .as_mut()
            .is_none_or(|guards| guards.admit(terms.function, terms.mode))
        {
            return Next::Now;
        } else if let Some(wait) = self.rest_of_hold(terms) {
            return Next::Later(wait);
        } else {
            Interrupted::CircuitOpen
        };
        self.interrupt(why, terms, None);
        Next::Never
    }

    /// Requests that were already under way extend an `open_for` as their answers come in. A call
    /// that has waited the hold out waits for that too, for at most as long again in all.
    #[cold]
    fn rest_of_hold(&mut self, terms: &Terms<'_>) -> Option<Duration> {
        let rest = terms.guards.as_ref()?.breaker()?.hold_left(terms.mode)?;
        terms.check_wait(rest).ok()?;
        self.schedule.extend(rest).then_some(rest)
    }

    /// Starts the attempt's time, and returns what the attempt imposes on the calls inside it.
    #[inline]
    pub fn begin(&self, terms: &mut Terms<'_>) -> Scope {
        Scope {
            limit: terms.timing.as_mut().and_then(|timing| timing.begin_attempt(self.attempts)),
            nested: match terms.policy.nested {
                Some(Nested::Shared) if self.attempts == 0 => None,
                nested => nested,
            },
            probe: terms.guards.as_ref().and_then(|guards| guards.probe()),
        }
    }

    /// Describes the attempt that is beginning.
    #[inline]
    #[must_use]
    pub fn describe(&self, terms: &mut Terms<'_>, key: Uuid) -> Attempt {
        let is_last = self.check_count(terms).is_err();
        let own_limit = terms.timing().and_then(|timing| timing.nearest_limit(terms.policy));
        Attempt {
            number: self.attempts.saturating_add(1),
            is_last,
            own_limit: own_limit.map(|limit| (limit, terms.mode)),
            enclosing_limit: terms.enclosing().limit,
            key,
        }
    }

    /// Whether another attempt may follow the one that is beginning. A `false` is binding.
    #[inline]
    pub fn may_retry(&mut self, terms: &mut Terms<'_>) -> bool {
        let may_reset = terms.progressed.is_some() || terms.policy.reset_after.is_some();
        self.is_final = !may_reset && self.check_count(terms).is_err();
        !self.is_final
    }
}
