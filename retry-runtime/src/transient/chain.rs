//! Finding the cause inside a wrapped error.

use std::error::Error;
use std::ops::DerefMut;
use std::{io, iter};

use crate::error::Decision;

pub(super) type Link = dyn Error + 'static;

/// An error that the classifiers can look into: an [`Error`], or something that dereferences to
/// `dyn Error`, as `anyhow::Error` and `Box<dyn Error>` do. `Kind` is inferred.
#[diagnostic::on_unimplemented(
    message = "the ready-made classifiers cannot look inside `{Self}`",
    label = "not an error type",
    note = "implement `std::error::Error` for `{Self}`, or pick out the cause in a closure:",
    note = "`on = |error| transient::io(&error.cause)`"
)]
pub trait AsError<Kind> {
    /// The outermost error.
    fn as_error(&self) -> &Link;
}

// The kinds keep apart impls that would otherwise overlap.
pub enum Concrete {}
pub enum Erased {}
pub enum Pointer {}

#[diagnostic::do_not_recommend]
impl<E: Error + 'static> AsError<Concrete> for E {
    fn as_error(&self) -> &Link {
        self
    }
}

// `DerefMut` leaves out `Arc` and `&`, which are errors themselves.
#[diagnostic::do_not_recommend]
impl<P: DerefMut<Target: AsError<Erased>>> AsError<Pointer> for P {
    fn as_error(&self) -> &Link {
        (**self).as_error()
    }
}

macro_rules! erased {
    ($($object:ty),*) => {$(
        impl AsError<Erased> for $object {
            fn as_error(&self) -> &Link {
                self
            }
        }
    )*};
}
erased!(dyn Error, dyn Error + Send, dyn Error + Send + Sync);

/// The error and its causes, outermost first. `io::Error::source` skips its payload; this does not.
pub(super) fn links(error: &Link) -> impl Iterator<Item = &Link> {
    iter::successors(Some(error), |&link| match link.downcast_ref().and_then(io::Error::get_ref) {
        Some(payload) => Some(payload),
        None => link.source(),
    })
}

/// The first answer that `by_type` has for a link or, failing that, `by_words` for its `Debug`.
///
/// `#[error(transparent)]` takes the wrapped error out of the chain, and inside `anyhow::Error`
/// no bound could refuse it. `Debug` is then all that is left of it.
pub(super) fn classify(
    error: &Link,
    by_type: impl Fn(&Link) -> Option<Decision>,
    by_words: impl Fn(&[&str]) -> Option<Decision>,
) -> Decision {
    let read = |link: &Link| {
        // The alternate form is the one in which `anyhow` shows structure, not prose.
        let code = without_strings(&format!("{link:#?}"));
        let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        (0..words.len()).find_map(|start| by_words(&words[start..]))
    };
    (links(error).find_map(by_type))
        .or_else(|| links(error).find_map(read))
        .unwrap_or(Decision::Stop)
}

/// Drops string literals, so that no message, URL or response body can pass for a cause.
fn without_strings(debug: &str) -> String {
    let mut code = String::new();
    let mut chars = debug.chars();
    let mut quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            '"' => quoted = !quoted,
            // A `char` literal can hold a quote that opens nothing.
            '\'' if !quoted && chars.as_str().starts_with("\"'") => _ = chars.next(),
            _ if !quoted => code.push(c),
            _ => {}
        }
    }
    code
}
