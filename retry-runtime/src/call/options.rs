//! What the loop tells [`Call`](crate::call::Call) at each step: the options, and the outcome.

use std::borrow::Borrow;
use std::fmt::Display;
use std::iter::Peekable;
use std::panic::Location;
use std::time::Duration;

use crate::call::race::Signal;
use crate::call::scope::Site;
use crate::call::timing::Limits;
use crate::{Breaker, Budget, Decision, Policy};

/// How one attempt went.
#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    /// It returned `Ok`, and this is what `on_ok` said.
    Value(Decision),
    /// It returned `Err` or timed out: what `on` said, and the error if it has `Display`.
    Error(Decision, Option<&'a dyn Display>),
}

/// The waits that are left of `delays = ...`.
pub trait Delays {
    /// Whether there is another.
    fn has_next(&mut self) -> bool;
    /// Takes the next.
    fn take_next(&mut self) -> Option<Duration>;
}

impl<I: Iterator<Item: Borrow<Duration>>> Delays for Peekable<I> {
    fn has_next(&mut self) -> bool {
        self.peek().is_some()
    }

    fn take_next(&mut self) -> Option<Duration> {
        self.next().map(|delay| *delay.borrow())
    }
}

/// A function's options, borrowed for one step.
///
/// They are put together anew for each step, so that the future stores only the options that
/// it has, and no borrow lasts across an attempt.
#[must_use]
pub struct Rules<'a> {
    pub(crate) site: Site,
    pub(crate) policy: &'a Policy,
    pub(crate) limits: Option<&'a mut Limits>,
    pub(crate) cancel: Option<&'a mut dyn Signal>,
    pub(crate) delays: Option<&'a mut dyn Delays>,
    pub(crate) budget: Option<&'a Budget>,
    pub(crate) breaker: Option<&'a Breaker>,
}

impl<'a> Rules<'a> {
    /// `name` is the type name of a closure in the function, which spells out its path.
    #[inline]
    pub fn new(name: &'static str, policy: &'a Policy) -> Self {
        Self {
            site: Site { name, location: None },
            policy,
            limits: None,
            cancel: None,
            delays: None,
            budget: None,
            breaker: None,
        }
    }

    #[inline]
    pub(crate) fn at(mut self, location: Option<&'static Location<'static>>) -> Self {
        self.site.location = location;
        self
    }

    /// Adds the time limits.
    #[inline]
    pub fn limits(mut self, limits: &'a mut Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Adds `cancel`.
    #[inline]
    pub fn cancel(mut self, cancel: &'a mut dyn Signal) -> Self {
        self.cancel = Some(cancel);
        self
    }

    /// Adds `delays`.
    #[inline]
    pub fn delays(mut self, delays: &'a mut dyn Delays) -> Self {
        self.delays = Some(delays);
        self
    }

    /// Adds `budget`.
    #[inline]
    pub fn budget(mut self, budget: &'a Budget) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Adds `breaker`.
    #[inline]
    pub fn breaker(mut self, breaker: &'a Breaker) -> Self {
        self.breaker = Some(breaker);
        self
    }

    /// The same rules, for a function that is not inlined. Passing the original would make the
    /// compiler write it to the stack ahead of the branch, on the path of a success too.
    #[inline]
    pub(crate) fn into_memory(self) -> Self {
        let Self { site: Site { name, location }, policy, limits, cancel, delays, budget, breaker } =
            self;
        Self { limits, cancel, delays, budget, breaker, ..Self::new(name, policy) }.at(location)
    }

    #[inline]
    pub(crate) fn is_cancelled(&mut self) -> bool {
        self.cancel.as_mut().is_some_and(|cancel| cancel.has_fired())
    }
}
