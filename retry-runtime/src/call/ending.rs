//! What the caller gets, where that can be something other than the last attempt's result.

use super::state::{Call, Effect};
use super::timing::Timing;
use crate::error::{Interrupted, Reason, RetryError};

impl Call {
    /// The last attempt's result, if there was one.
    ///
    /// # Errors
    ///
    /// What has interrupted the call instead.
    #[inline]
    pub fn conclude<R>(&self, last: Option<R>) -> Result<R, Interrupted> {
        unless_interrupted(self.interruption, last)
    }
}

/// An attempt that has left no result, in a call that nothing interrupted, has timed out.
#[inline]
fn unless_interrupted<R>(why: Option<Interrupted>, last: Option<R>) -> Result<R, Interrupted> {
    match why {
        Some(why) => Err(why),
        None => last.ok_or(Interrupted::TimedOut),
    }
}

/// What a call with `report` or an idempotency key holds on to of its failed attempts.
///
/// An enclosing call takes the last error for the whole story, and would repeat this one with a new
/// key. So where there is a key, a failure that was not sent never replaces one that may have acted.
pub struct Earlier<E, V> {
    /// The latest error of the body's.
    error: Option<E>,
    value: V,
    ending: Ending,
    may_have_acted: bool,
}

/// How the attempt that speaks for the call ended.
enum Ending {
    Error,
    /// With a value that `on_ok` rejected, or else there was no attempt.
    NoError,
    CutOff(Interrupted),
}

/// Room for a value that `on_ok` rejected. `()` has none, and so asks no `Send` of the value.
pub trait Room<T> {
    /// Puts `value` in, and gives back what was there.
    fn swap(&mut self, value: Option<T>) -> Option<T>;
}

impl<T> Room<T> for () {
    fn swap(&mut self, _: Option<T>) -> Option<T> {
        None
    }
}

impl<T> Room<T> for Option<T> {
    fn swap(&mut self, value: Option<T>) -> Option<T> {
        std::mem::replace(self, value)
    }
}

impl<E, V> Earlier<E, V> {
    /// For a call that has made no attempt.
    pub fn new(value: V) -> Self {
        Self { error: None, value, ending: Ending::NoError, may_have_acted: false }
    }

    /// Takes in the result of the attempt that has just failed, if one has.
    pub fn take_in<T>(&mut self, call: &mut Call, result: Option<Result<T, E>>)
    where
        V: Room<T>,
    {
        match call.latest_effect.take() {
            None => return,
            Some(Effect::Unsent) if self.may_have_acted => return,
            Some(Effect::Unsent) => {}
            Some(Effect::Unknown) => self.may_have_acted = true,
        }
        let mut rejected = None;
        self.ending = match result {
            Some(Ok(value)) => {
                rejected = Some(value);
                Ending::NoError
            }
            Some(Err(error)) => {
                self.error = Some(error);
                Ending::Error
            }
            None => Ending::CutOff(call.interruption.unwrap_or(Interrupted::TimedOut)),
        };
        self.value.swap(rejected);
    }

    /// [`Call::conclude`], for a call with a key.
    ///
    /// # Errors
    ///
    /// What has interrupted the call.
    pub fn conclude<T>(
        mut self,
        call: &mut Call,
        last: Option<Result<T, E>>,
    ) -> Result<Result<T, E>, Interrupted>
    where
        V: Room<T>,
    {
        match self.returned_value(call, last) {
            Some(value) => Ok(Ok(value)),
            None => unless_interrupted(self.interruption(call), self.error.map(Err)),
        }
    }

    /// The result of a function with `report`.
    ///
    /// # Errors
    ///
    /// The call ends with no `Ok`.
    pub fn report<T>(
        mut self,
        call: &mut Call,
        last: Option<Result<T, E>>,
        timing: Option<&Timing>,
    ) -> Result<T, RetryError<E>>
    where
        V: Room<T>,
    {
        if let Some(value) = self.returned_value(call, last) {
            return Ok(value);
        }
        let interrupted = match self.ending {
            Ending::Error => None,
            Ending::CutOff(why) if call.reason != Reason::Cancelled => Some(why),
            Ending::CutOff(_) | Ending::NoError => call.interruption,
        };
        Err(RetryError {
            attempts: call.attempts,
            elapsed: timing.map(Timing::elapsed).unwrap_or_default(),
            reason: call.reason,
            last_error: self.error,
            interrupted,
        })
    }

    /// Takes in the last attempt, and gives the value that the call ends with, if it does.
    fn returned_value<T>(&mut self, call: &mut Call, last: Option<Result<T, E>>) -> Option<T>
    where
        V: Room<T>,
    {
        match last {
            Some(Ok(value)) if call.interruption.is_none() => return Some(value),
            last => self.take_in(call, last),
        }
        self.value.swap(None).filter(|_| self.interruption(call).is_none())
    }

    /// The interruption that speaks for the call. A breaker's refusal, too, says that nothing was sent.
    fn interruption(&self, call: &Call) -> Option<Interrupted> {
        call.interruption.filter(|why| !self.may_have_acted || *why != Interrupted::CircuitOpen)
    }
}
