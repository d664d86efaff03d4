//! What the expansion calls. It changes with the macro, which is why that is pinned with `=`.

pub use std::any::type_name_of_val;
use std::borrow::Borrow;
use std::fmt::Display;
use std::iter::Peekable;
use std::ops::Deref;
pub use std::option::Option::{None, Some};
pub use std::pin::pin;
pub use std::result::Result::{Err, Ok};
pub use std::time::Duration;

pub use crate::call::{Call, CutOff, Failure, Options, Timing, idempotency_key, race};
use crate::error::RetryError;
pub use crate::error::{Decision, Interrupted};
pub use crate::policy::{Jitter, Nested, Policy, unlimited};
use crate::time::{self, Instant};
pub use crate::time::{Mode, Once, wait, wait_blocking};

/// Runs a blocking attempt. The bound lets the closure return a borrow of what it captures.
#[inline]
pub fn run<R>(attempt: impl FnOnce() -> R) -> R {
    attempt()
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

impl Timing {
    /// Sets `deadline`.
    #[must_use]
    pub fn deadline(mut self, deadline: impl Deadline) -> Self {
        self.deadline = deadline.instant(self.started);
        self
    }
}

/// The value of the never-run `return` that gives an attempt its declared type.
#[must_use]
pub fn never<T>() -> T {
    unreachable!()
}

/// What an attempt must return.
#[diagnostic::on_unimplemented(
    message = "`#[retry]` needs a function that returns a `Result`, not `{Self}`",
    label = "not a `Result`",
    note = "return `Result<_, E>`, with `Err` for the failures to retry"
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

    #[inline]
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
}

#[diagnostic::do_not_recommend]
impl<T, E> Reported<T, E> for Result<T, RetryError<E>> {
    #[inline]
    fn from_report(result: Self) -> Self {
        result
    }
}

/// [`never`] for the body of a function that returns `R` and has `report`.
#[allow(clippy::missing_errors_doc)]
pub fn never_reported<R: Reported<T, E>, T, E>() -> Result<T, E> {
    never()
}

/// An error type that can stand for a call with no result.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold `Interrupted`, which this option can end a call with",
    label = "needs `{Self}: From<retry_runtime::Interrupted>`",
    note = "either add `impl From<retry_runtime::Interrupted> for {Self}` (if that type is not yours, wrap it in one that is),",
    note = "or add the option `report` and return `Result<_, RetryError<{Self}>>`"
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
    note = "add `impl From<retry_runtime::Interrupted> for {Self}`, or return your own error type or `anyhow::Error`;",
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
}

impl Verdict for bool {
    #[inline]
    fn decision(self) -> Decision {
        self.into()
    }
}

impl Verdict for Decision {
    #[inline]
    fn decision(self) -> Decision {
        self
    }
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

/// What a `notify` that is not awaited may return.
#[diagnostic::on_unimplemented(
    message = "`notify` must return `()`, not `{Self}`",
    label = "this result would be dropped",
    note = "to await a function, write `notify = async |attempt, error, wait| f(attempt, error, wait).await`"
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
    #[inline]
    fn count(self) -> u32 {
        let saturated = if self < N::default() { 0 } else { u32::MAX };
        self.try_into().unwrap_or(saturated)
    }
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

/// An argument that is declared `mut`.
#[diagnostic::on_unimplemented(
    message = "each attempt needs its own clone of a `mut` argument, but `{Self}` is not `Clone`",
    label = "one attempt's changes to this argument would reach the next",
    note = "name the argument in `#[retry(keep(..))]` if its changes should carry over, as those of a closure or a connection do;",
    note = "otherwise make the type `Clone`. A kept reader or iterator is not rewound"
)]
pub trait CloneMutable {
    /// [`Clone::clone`].
    #[must_use]
    fn fresh(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneMutable for T {
    #[inline]
    fn fresh(&self) -> T {
        self.clone()
    }
}

/// An argument, or a field of one, that the body moves.
#[diagnostic::on_unimplemented(
    message = "each attempt needs its own clone of an argument that it moves, but `{Self}` is not `Clone`",
    label = "the body moves this, so the first attempt would use it up",
    note = "make the type `Clone`, or take the argument by reference"
)]
pub trait CloneMoved {
    /// [`Clone::clone`].
    #[must_use]
    fn fresh(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneMoved for T {
    #[inline]
    fn fresh(&self) -> T {
        self.clone()
    }
}
