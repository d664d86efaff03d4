//! What the attribute expects of a function's types and options.
//!
//! These traits exist for their compile errors, each of which gives the fix. They are not for you
//! to implement or call, and may change in any release.

use std::borrow::Borrow;
use std::error::Error;
use std::fmt::Display;
use std::marker::PhantomData;
use std::time::Duration;

use crate::error::{Decision, Interrupted, RetryError};
use crate::guard::{Breaker, Budget};
use crate::policy::{DelayList, Delays, Policy};
use crate::time::{self, Instant};
pub use crate::time::{Once, StopFuture};
use crate::transient::{AsError, Sealed};

/// What an attempt must return.
#[diagnostic::on_unimplemented(
    message = "a retried body must return a `Result`, not `{Self}`",
    label = "not a `Result`",
    note = "return `Result<_, E>`, with `Err` for the failures to retry;",
    note = "await a future inside the body, as in `retrying!(async {{ send().await }})`"
)]
pub trait Fallible {
    /// The `Ok` type.
    type Value;
    /// The `Err` type.
    type Error;
    /// [`Result::as_ref`].
    #[allow(clippy::missing_errors_doc)]
    fn view(&self) -> Result<&Self::Value, &Self::Error>;
}

#[diagnostic::do_not_recommend]
impl<T, E> Fallible for Result<T, E> {
    type Value = T;
    type Error = E;

    fn view(&self) -> Result<&T, &E> {
        self.as_ref()
    }
}

/// What a function with `report` must return.
#[diagnostic::on_unimplemented(
    message = "with `report`, the function must return `Result<T, RetryError<E>>`, not `{Self}`",
    label = "wrap the error type in `retry_runtime::RetryError`",
    note = "the body still yields `Result<T, E>`"
)]
pub trait Reported<T, E> {
    /// The identity.
    fn from_report(result: Result<T, RetryError<E>>) -> Self;

    /// The value of the never-run `return` that gives the body its type.
    #[allow(clippy::missing_errors_doc)]
    fn never() -> Result<T, E> {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl<T, E> Reported<T, E> for Result<T, RetryError<E>> {
    fn from_report(result: Self) -> Self {
        result
    }
}

/// The error of a block, whose type may be known only from the code that follows the block.
pub struct Untyped<'a, E>(pub &'a E);

/// What such an error shows of itself.
#[derive(Default)]
pub struct Seen<'a> {
    pub(crate) text: Option<&'a dyn Display>,
    pub(crate) error: Option<&'a (dyn Error + 'static)>,
}

/// The types that an [`Untyped`] error may turn out to have. `Kind` keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "this block has to name its error type, `{E}`",
    label = "end it in `Ok::<_, {E}>(..)`",
    note = "only an `Error`, a box of one or a text can be inferred from outside the block"
)]
pub trait Inferred<'a, E, Kind> {
    /// Its text and itself, as far as it has them.
    fn look(&self) -> Seen<'a>;
}

#[diagnostic::do_not_recommend]
impl<'a, E: Display + AsError<Kind>, Kind> Inferred<'a, E, (Kind,)> for Untyped<'a, E> {
    fn look(&self) -> Seen<'a> {
        Seen { text: Some(self.0), error: Some(self.0.as_error(Sealed)) }
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Inferred<'a, String, ()> for Untyped<'a, String> {
    fn look(&self) -> Seen<'a> {
        Seen { text: Some(self.0), error: None }
    }
}

#[diagnostic::do_not_recommend]
impl<'a, 'text> Inferred<'a, &'text str, ()> for Untyped<'a, &'text str> {
    fn look(&self) -> Seen<'a> {
        Seen { text: Some(self.0), error: None }
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Inferred<'a, (), ()> for Untyped<'a, ()> {
    fn look(&self) -> Seen<'a> {
        Seen::default()
    }
}

/// An error type that can stand for a call with no result.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold `Interrupted`, which this option can end a call with",
    label = "needs `{Self}: From<retry_runtime::Interrupted>`",
    note = "add the option `interrupted = |why| ..` to turn it into a `{Self}` (for miette, `interrupted = miette::Report::from_err`),",
    note = "or, if the type is your own, implement `From<retry_runtime::Interrupted>` for it,",
    note = "or add the option `report`, with which the function returns a `RetryError` of the body's error"
)]
pub trait FromInterrupted {
    /// [`From::from`].
    fn convert(interrupted: Interrupted) -> Self;
}

#[diagnostic::do_not_recommend]
impl<E: From<Interrupted>> FromInterrupted for E {
    fn convert(interrupted: Interrupted) -> Self {
        interrupted.into()
    }
}

/// [`FromInterrupted`] where `report` is no remedy.
#[diagnostic::on_unimplemented(
    message = "`on` has to judge a timeout, but `{Self}` cannot hold `Interrupted::TimedOut`",
    label = "needs `{Self}: From<retry_runtime::Interrupted>`",
    note = "add the option `interrupted = |why| ..` to turn it into a `{Self}`,",
    note = "or, if the type is your own, implement `From<retry_runtime::Interrupted>` for it;",
    note = "`report` does without it only if there is no `on`"
)]
pub trait FromTimedOut {
    /// [`From::from`].
    fn convert(interrupted: Interrupted) -> Self;
}

#[diagnostic::do_not_recommend]
impl<E: From<Interrupted>> FromTimedOut for E {
    fn convert(interrupted: Interrupted) -> Self {
        interrupted.into()
    }
}

/// What `on` and `on_ok` may return.
#[diagnostic::on_unimplemented(
    message = "a classifier must return `bool` or `Decision`, not `{Self}`",
    label = "return `true` to retry and `false` to stop",
    note = "it cannot be `async`"
)]
pub trait Verdict: Sized {
    /// The answer as a [`Decision`].
    fn decision(self) -> Decision;

    /// The same for `on_ok`, and whether it says only "not ready yet", as a plain `true` does.
    fn of_value(self) -> (Decision, bool) {
        (self.decision(), false)
    }
}

impl Verdict for bool {
    fn decision(self) -> Decision {
        self.into()
    }

    fn of_value(self) -> (Decision, bool) {
        (self.into(), self)
    }
}

impl Verdict for Decision {
    fn decision(self) -> Decision {
        self
    }
}

/// What `notify` may return.
#[diagnostic::on_unimplemented(
    message = "`notify` must return `()`, not `{Self}`",
    label = "this result would be dropped",
    note = "to await a function, write `notify = async |attempt, error, wait| f(attempt, error, wait).await`;",
    note = "a step whose failure should end the call belongs in the body"
)]
pub trait Notified: Sized {
    /// Does nothing.
    fn done(self) {}
}

impl Notified for () {}

/// What `attempts = ...` accepts.
#[diagnostic::on_unimplemented(
    message = "`attempts` must be an integer, not `{Self}`",
    label = "expected an integer, or the literal \"unlimited\""
)]
pub trait Count {
    /// The number, held to the range of `u32`.
    fn count(self) -> u32;
}

#[diagnostic::do_not_recommend]
impl<N: TryInto<u32> + PartialOrd + Default> Count for N {
    fn count(self) -> u32 {
        let saturated = if self < N::default() { 0 } else { u32::MAX };
        self.try_into().unwrap_or(saturated)
    }
}

/// What `budget = ...` and `breaker = ...` accept, behind any number of references and pointers.
pub trait Guard<G> {
    /// The guard, if there is one.
    fn as_budget_or_breaker(&self) -> Option<&G>;
}

impl Guard<Self> for Budget {
    fn as_budget_or_breaker(&self) -> Option<&Self> {
        Some(self)
    }
}

impl Guard<Self> for Breaker {
    fn as_budget_or_breaker(&self) -> Option<&Self> {
        Some(self)
    }
}

impl<G, T: Borrow<G>> Guard<G> for Option<T> {
    fn as_budget_or_breaker(&self) -> Option<&G> {
        self.as_ref().map(T::borrow)
    }
}

/// Takes each `static` and `const` that `budget` or `breaker` names. The compiler's error quotes it.
#[inline]
pub fn a_guard_must_be_a_static_and_not_a_const(_: impl Sized + 'static) {}

/// What `delays = ...` accepts. `Kind` keeps apart impls that would otherwise overlap.
#[diagnostic::on_unimplemented(
    message = "`delays` takes a duration or a list of them, not `{Self}`",
    label = "expected \"1s\", [\"1s\", \"5s\"], a `Duration`, or an `IntoIterator` of them"
)]
pub trait IntoDelays<Kind> {
    /// What a call keeps of them.
    type Delays: Delays;
    /// The waits of a call with `policy`, which may have `progress`.
    fn into_delays(self, policy: &Policy, has_progress: bool) -> Self::Delays;
}

impl IntoDelays<Duration> for Duration {
    type Delays = Self;

    fn into_delays(self, _: &Policy, _: bool) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<I: IntoIterator<Item: Borrow<Duration>>> IntoDelays<Vec<Duration>> for I {
    type Delays = DelayList<I::IntoIter>;

    fn into_delays(self, policy: &Policy, has_progress: bool) -> Self::Delays {
        DelayList::new(self.into_iter(), has_progress || policy.reset_after.is_some())
    }
}

/// What `deadline = ...` accepts.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a deadline",
    label = "expected a duration such as \"5s\", a `Duration`, an `Instant` or an `Option` of one"
)]
pub trait Deadline {
    /// When it falls, for a call that began at `started`.
    fn instant(self, started: Instant) -> Option<Instant>;
}

impl Deadline for Duration {
    fn instant(self, started: Instant) -> Option<Instant> {
        Some(time::after(started, self))
    }
}

impl Deadline for Instant {
    fn instant(self, _: Instant) -> Option<Instant> {
        Some(self)
    }
}

#[cfg(all(feature = "tokio", not(all(target_arch = "wasm32", target_os = "unknown"))))]
impl Deadline for tokio::time::Instant {
    fn instant(self, _: Instant) -> Option<Instant> {
        Some(self.into_std())
    }
}

impl<D: Deadline> Deadline for Option<D> {
    fn instant(self, started: Instant) -> Option<Instant> {
        self?.instant(started)
    }
}

/// Stands for the attempts, in the errors about what each of them needs.
#[derive(Debug)]
pub struct EachAttempt;

/// An argument that is declared `mut`.
#[diagnostic::on_unimplemented(
    message = "each attempt needs its own clone of a `mut` argument, but `{T}` is not `Clone`",
    label = "one attempt's changes to this argument would reach the next",
    note = "name the argument in `#[retry(keep(..))]` if its changes should carry over, as those of a closure or a connection do;",
    note = "otherwise derive `Clone`, or add it to the bounds. A kept reader or iterator is not rewound"
)]
pub trait CloneChanged<T> {
    /// [`Clone::clone`].
    fn clone(argument: &T) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneChanged<T> for EachAttempt {
    fn clone(argument: &T) -> T {
        argument.clone()
    }
}

/// An argument that the body moves.
#[diagnostic::on_unimplemented(
    message = "each attempt needs its own clone of an argument that it moves, but `{T}` is not `Clone`",
    label = "the body moves this, so the first attempt would use it up",
    note = "derive `Clone` or add it to the bounds, take the argument by reference, or build the value inside the body"
)]
pub trait CloneMoved<T> {
    /// [`Clone::clone`].
    fn clone(argument: &T) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneMoved<T> for EachAttempt {
    fn clone(argument: &T) -> T {
        argument.clone()
    }
}

/// A field of type `T` that the body moves out of an argument, seen through the reference `View`.
#[diagnostic::on_unimplemented(
    message = "each attempt needs its own clone of a field that it moves, but `{T}` is not `Clone`",
    label = "the body moves this, so the first attempt would use it up",
    note = "derive `Clone` or add it to the bounds, or use the field by reference"
)]
pub trait CloneField<T, View> {
    /// `T`, or a shorter borrow if it is a unique one.
    type Output;
    /// Clones the field, or passes its reference on.
    fn supply(field: PhantomData<T>, view: View) -> Self::Output;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneField<T, &T> for EachAttempt {
    type Output = T;
    fn supply(_: PhantomData<T>, view: &T) -> T {
        view.clone()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: ?Sized> CloneField<&T, &'a T> for EachAttempt {
    type Output = &'a T;
    fn supply(_: PhantomData<&T>, view: &'a T) -> &'a T {
        view
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: ?Sized> CloneField<&mut T, &'a mut T> for EachAttempt {
    type Output = &'a mut T;
    fn supply(_: PhantomData<&mut T>, view: &'a mut T) -> &'a mut T {
        view
    }
}
