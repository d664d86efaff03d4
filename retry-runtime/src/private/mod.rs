//! What the expansion calls. It changes with the macro, which is why that is pinned with `=`.

mod arguments;
mod inspect;

pub use std::any::type_name_of_val;
use std::ops::Deref;
pub use std::option::Option::{None, Some};
pub use std::pin::pin;
pub use std::result::Result::{Err, Ok};
pub use std::time::Duration;

pub use uuid::Uuid;

pub use self::arguments::*;
pub use self::inspect::{Inspected, Known, inspect};
pub use crate::call::{
    Call, Earlier, NamedGuards, Next, NoError, Permits, Progress, Terms, Timing, idempotency_key,
    race,
};
use crate::error::RetryError;
pub use crate::error::{Decision, Interrupted};
pub use crate::expects::*;
pub use crate::guard::{Breaker, Budget};
pub use crate::policy::{Jitter, Nested, Policy, unlimited};
pub use crate::time::{Mode, wait, wait_blocking};

/// What a block with `report` gives, if its body gives `R`.
pub type ReportOf<R> = Result<<R as Fallible>::Value, RetryError<<R as Fallible>::Error>>;

/// A policy that is not `Copy`, so that an async block can take it with no `move`.
pub struct Owned(pub Policy);

impl Deref for Owned {
    type Target = Policy;

    #[inline]
    fn deref(&self) -> &Policy {
        &self.0
    }
}

/// Runs a blocking attempt. The bound lets the closure return a borrow of what it captures.
pub fn run<R>(attempt: impl FnOnce() -> R) -> R {
    attempt()
}

/// The value of the never-run `return` that gives an attempt its declared type.
#[must_use]
pub fn never<T>() -> T {
    unreachable!()
}

/// Calls a closure that was written without a type on its parameter.
pub fn classify<T, D>(subject: &T, classifier: impl FnOnce(&T) -> D) -> D {
    classifier(subject)
}

/// Calls a `notify` closure that was written without types on its parameters.
pub fn notify<E, R>(
    attempt: u32,
    error: E,
    wait: Duration,
    callback: impl FnOnce(u32, E, Duration) -> R,
) -> R {
    callback(attempt, error, wait)
}

/// Calls an `interrupted` closure that was written without a type on its parameter.
pub fn convert<E>(why: Interrupted, conversion: impl FnOnce(Interrupted) -> E) -> E {
    conversion(why)
}
