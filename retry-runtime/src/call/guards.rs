//! One call's dealings with its budget and its breaker.

use std::time::Duration;

use super::scope::Enclosing;
use crate::guard::{Breaker, Budget, GuardId, Pass};
use crate::telemetry;
use crate::time::{self, Mode};

/// Which guards let the latest attempt through.
///
/// The options are evaluated at each use, so by the attempt's end they may name other guards.
#[derive(Debug, Default)]
pub struct Permits {
    pass: Option<Pass>,
    /// The budget that paid for it, if it is a retry.
    payer: Option<GuardId>,
}

/// The guards that the options name at this step.
pub struct NamedGuards<'a> {
    /// `budget`.
    pub budget: Option<&'a Budget>,
    /// `breaker`.
    pub breaker: Option<&'a Breaker>,
    /// What they, or those named earlier, have granted.
    pub permits: &'a mut Permits,
}

/// What a call asks of its guards. It is a trait so that a program with none links none of their code.
pub trait Guards {
    fn has_budget(&self) -> bool;
    /// The breaker, if there is one.
    fn breaker(&self) -> Option<&Breaker>;
    /// Whether the breaker lets an attempt through.
    fn admit(&mut self, function: &'static str, mode: Mode) -> bool;
    /// The breaker whose probe the attempt is.
    fn probe(&self) -> Option<GuardId>;
    /// Takes a retry from the budget, if there is one left.
    fn pay(&mut self, function: &'static str, mode: Mode) -> bool;
    /// Takes in an attempt which shows that the dependency works.
    fn credit(&self, was_retry: bool, function: &'static str, mode: Mode);
    /// Tells the breaker how the attempt went, if it is still the one that let the attempt through.
    fn tell_breaker(&self, failed: bool, function: &'static str, mode: Mode);
    /// Whether the breaker would refuse an attempt after `wait`.
    fn refuses_after(&self, wait: Duration, mode: Mode) -> bool;
}

impl Guards for NamedGuards<'_> {
    fn has_budget(&self) -> bool {
        self.budget.is_some()
    }

    fn breaker(&self) -> Option<&Breaker> {
        self.breaker
    }

    #[inline]
    fn admit(&mut self, function: &'static str, mode: Mode) -> bool {
        let Some(breaker) = self.breaker else {
            self.permits.pass = None;
            return true;
        };
        let is_inside_probe = || Enclosing::current().probes.contains(&Some(breaker.id()));
        self.permits.pass = breaker.admit(function, mode, is_inside_probe);
        self.permits.pass.is_some()
    }

    #[inline]
    fn probe(&self) -> Option<GuardId> {
        self.permits.pass.filter(|pass| pass.is_probe).map(|pass| pass.issuer)
    }

    fn pay(&mut self, function: &'static str, mode: Mode) -> bool {
        let Some(budget) = self.budget else { return true };
        let is_paid = budget.withdraw(time::now(mode));
        if is_paid {
            self.permits.payer = Some(budget.id());
            telemetry::count_retry(function);
        }
        is_paid
    }

    #[inline]
    fn credit(&self, was_retry: bool, function: &'static str, mode: Mode) {
        if let Some(budget) = self.budget {
            if self.permits.payer.is_none_or(|payer| payer == budget.id()) {
                budget.earn(was_retry);
            }
        }
        self.tell_breaker(false, function, mode);
    }

    #[inline]
    fn tell_breaker(&self, failed: bool, function: &'static str, mode: Mode) {
        let Some(pass) = self.permits.pass else { return };
        match self.breaker {
            Some(breaker) if breaker.id() == pass.issuer => {
                breaker.record(pass, failed, function, mode);
            }
            _ if failed => telemetry::breaker_replaced(function),
            _ => {}
        }
    }

    fn refuses_after(&self, wait: Duration, mode: Mode) -> bool {
        self.breaker.is_some_and(|breaker| breaker.refuses_after(wait, mode))
    }
}
