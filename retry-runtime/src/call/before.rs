//! Before an attempt: whether it may begin, and what it is told.

use uuid::Uuid;

use super::attempt::Attempt;
use super::guards::Guards;
use super::scope::Scope;
use super::state::Call;
use super::terms::Terms;
use crate::error::Interrupted;
use crate::policy::Nested;

impl Call {
    /// Decides whether an attempt may begin.
    ///
    /// # Errors
    ///
    /// The call is over, because of `cancel`, `shutdown`, `deadline` or `breaker`.
    #[inline]
    pub fn admit(&mut self, terms: &mut Terms<'_>) -> Result<(), Interrupted> {
        let why = if terms.is_stopped() {
            Interrupted::Cancelled
        } else if terms.timing().is_some_and(|timing| timing.is_past_deadline(self.attempts)) {
            Interrupted::DeadlineExceeded
        } else if terms
            .guards
            .as_mut()
            .is_some_and(|guards| !guards.admit(terms.function, terms.mode))
        {
            Interrupted::CircuitOpen
        } else {
            return Ok(());
        };
        self.give_up(terms, why.reason(), &|| None);
        Err(why)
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
            probe: terms.guards.as_ref().and_then(Guards::probe),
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
