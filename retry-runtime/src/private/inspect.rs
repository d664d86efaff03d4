//! Seeing as much of an error as its type allows, with no bound on the type.
//!
//! In `inspect(&error).get()`, where the bounds of one `get` do not hold, method lookup derefs to
//! the next. None asks for `'static`: lookup would ignore that, and the borrow checker then refuse it.

use std::error::Error;
use std::fmt::Display;
use std::ops::Deref;

use crate::call::Failure;
use crate::transient::Evidence;

/// One step of the lookup, told from the others by what comes `Next`.
pub struct Step<'a, E, Next>(&'a E, Next);

type Displayed<'a, E> = Step<'a, E, Opaque>;
type Boxed<'a, E> = Step<'a, E, Displayed<'a, E>>;
type Plain<'a, E> = Step<'a, E, Boxed<'a, E>>;
type Io<'a, E> = Step<'a, E, Plain<'a, E>>;

/// The first step.
pub fn inspect<E>(error: &E) -> Io<'_, E> {
    Step(error, Step(error, Step(error, Step(error, Opaque))))
}

impl<E, Next> Deref for Step<'_, E, Next> {
    type Target = Next;

    fn deref(&self) -> &Next {
        &self.1
    }
}

impl<'a> Io<'a, std::io::Error> {
    pub fn get(&self) -> Failure<'a> {
        Failure { text: Some(self.0), evidence: Evidence::Io(self.0) }
    }
}

impl<'a, E: Error> Plain<'a, E> {
    pub fn get(&self) -> Failure<'a> {
        Failure { text: Some(self.0), evidence: Evidence::any(self.0) }
    }
}

impl<'a, E: Display + Deref<Target: Erased>> Boxed<'a, E> {
    pub fn get(&self) -> Failure<'a> {
        Failure { text: Some(self.0), evidence: Evidence::any(E::deref(self.0).erased()) }
    }
}

impl<'a, E: Display> Displayed<'a, E> {
    pub fn get(&self) -> Failure<'a> {
        Failure { text: Some(self.0), evidence: Evidence::Nothing }
    }
}

/// The last step.
pub struct Opaque;

impl Opaque {
    #[allow(clippy::unused_self, reason = "method lookup has to find it")]
    pub fn get(&self) -> Failure<'static> {
        Failure::OPAQUE
    }
}

/// What `anyhow::Error` and `Box<dyn Error>` dereference to.
pub trait Erased {
    fn erased(&self) -> &dyn Error;
}

impl Erased for dyn Error + '_ {
    fn erased(&self) -> &dyn Error {
        self
    }
}

impl Erased for dyn Error + Send + Sync + '_ {
    fn erased(&self) -> &dyn Error {
        self
    }
}
