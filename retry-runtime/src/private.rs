//! What the expansion calls. It changes with the macro, which is why that is pinned with `=`.

pub use std::any::type_name_of_val;
use std::borrow::Borrow;
use std::fmt::Display;
use std::iter::Peekable;
use std::marker::PhantomData;
use std::ops::Deref;
pub use std::option::Option::{None, Some};
pub use std::pin::pin;
pub use std::result::Result::{Err, Ok};
pub use std::time::Duration;

pub use crate::call::{Call, CutOff, Failure, Options, Timing, idempotency_key, race};
pub use crate::error::{Decision, Interrupted};
pub use crate::expects::*;
pub use crate::policy::{Jitter, Nested, Policy, unlimited};
pub use crate::time::{Mode, wait, wait_blocking};

/// Runs a blocking attempt. The bound lets the closure return a borrow of what it captures.
#[inline]
pub fn run<R>(attempt: impl FnOnce() -> R) -> R {
    attempt()
}

/// The value of the never-run `return` that gives an attempt its declared type.
#[must_use]
pub fn never<T>() -> T {
    unreachable!()
}

/// Calls a closure that was written without a type on its parameter.
#[inline]
pub fn classify<T, D>(subject: &T, classifier: impl FnOnce(&T) -> D) -> D {
    classifier(subject)
}

/// Calls a `notify` closure that was written without types on its parameters.
pub fn notify<'a, E, R>(
    attempt: u32,
    error: Option<&'a E>,
    wait: Duration,
    callback: impl FnOnce(u32, Option<&'a E>, Duration) -> R,
) -> R {
    callback(attempt, error, wait)
}

/// Calls an `interrupted` closure that was written without a type on its parameter.
pub fn convert<E>(why: Interrupted, conversion: impl FnOnce(Interrupted) -> E) -> E {
    conversion(why)
}

/// The iterator of `delays = ...`.
pub fn delays<I: IntoIterator<Item: Borrow<Duration>>>(delays: I) -> Peekable<I::IntoIter> {
    delays.into_iter().peekable()
}

/// `Text(&error).get()` is the error if it has `Display`. If not, lookup derefs to [`NoText`].
pub struct Text<'a, E>(pub &'a E);

impl<'a, E: Display> Text<'a, E> {
    /// The error.
    #[inline]
    #[must_use]
    pub fn get(&self) -> Failure<'a> {
        Failure { text: Some(self.0) }
    }
}

/// The fallback of [`Text`].
pub struct NoText;

impl NoText {
    /// Nothing.
    #[inline]
    #[must_use]
    pub fn get(&self) -> Failure<'static> {
        Failure::OPAQUE
    }
}

impl<E> Deref for Text<'_, E> {
    type Target = NoText;

    #[inline]
    fn deref(&self) -> &NoText {
        &NoText
    }
}

/// Takes an attempt's argument out of `next`, and leaves a clone there if another attempt may come.
///
/// # Panics
///
/// The previous attempt was said to be the last.
#[inline]
pub fn hand_out<T>(next: &mut Option<T>, may_retry: bool, clone: fn(&T) -> T) -> T {
    let argument = next.take().expect("no attempt follows the last");
    *next = may_retry.then(|| clone(&argument));
    argument
}

/// A generic argument. Its bounds may imply `Clone`; if not, method lookup derefs to [`Lent`].
pub struct Generic<'a, T>(pub Lent<'a, T>);

impl<T: Clone> Generic<'_, T> {
    /// A clone.
    #[must_use]
    pub fn clone_or_lend(&self) -> T {
        self.0.0.clone()
    }
}

impl<'a, T> Deref for Generic<'a, T> {
    type Target = Lent<'a, T>;

    fn deref(&self) -> &Lent<'a, T> {
        &self.0
    }
}

/// The fallback of [`Generic`].
pub struct Lent<'a, T>(pub &'a T);

impl<'a, T> Lent<'a, T> {
    /// A shared borrow.
    #[must_use]
    pub fn clone_or_lend(&self) -> &'a T {
        self.0
    }
}

/// The type of a field, for [`CloneField`].
pub fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

/// Method lookup reborrows a field that is a reference, and borrows any other.
pub trait View: Sized {
    /// The identity.
    #[must_use]
    fn __view(self) -> Self {
        self
    }
}

impl<T: ?Sized> View for &T {}
impl<T: ?Sized> View for &mut T {}
