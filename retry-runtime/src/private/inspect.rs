//! Seeing as much of an error as its type allows, with no bound on the type.
//!
//! In `inspect(&error).get()`, where the bounds of one `get` do not hold, method lookup derefs to
//! the next. None asks that the error be `'static`: lookup would ignore that, and the borrow checker
//! then refuse it.
//!
//! The lookup needs the error's type, which a block may learn only from the code that follows it.
//! `(&Untyped(&error)).look().get()` can wait for that, but only for a `'static` error.

use std::error::Error;
use std::fmt::Display;
use std::ops::Deref;

use crate::call::Failure;
use crate::cause::Finding;
use crate::expects::{Seen, Untyped};
use crate::transient::{Subject, find_by_shapes, find_by_types};

/// The clients that these features are for hide their causes in private types.
const KNOWS_CLIENTS: bool = cfg!(any(feature = "http", feature = "sqlx", feature = "tonic"));

/// What an error's type lets the runtime see of it.
pub struct Inspected<'a> {
    text: Option<&'a dyn Display>,
    subject: Option<Subject<'a>>,
    /// A pointer, so that a program links the reader of shapes only if it is named.
    find: fn(Subject<'_>) -> Finding,
}

impl<'a> Inspected<'a> {
    /// An opaque error, or none at all.
    pub const OPAQUE: Self = Self { text: None, subject: None, find: |_| Finding::default() };

    #[inline]
    fn error(text: &'a dyn Display, subject: Subject<'a>) -> Self {
        let find = const { if KNOWS_CLIENTS { find_by_shapes } else { find_by_types } };
        Self { text: Some(text), subject: Some(subject), find }
    }

    /// Looks at shapes too, whichever features are on.
    #[inline]
    #[must_use]
    pub fn with_shapes(self) -> Self {
        Self { find: find_by_shapes, ..self }
    }
}

impl Failure for Inspected<'_> {
    fn text(&self) -> Option<&dyn Display> {
        self.text
    }

    fn finding(&self) -> Finding {
        self.subject.map(self.find).unwrap_or_default()
    }
}

/// One step of the lookup, told from the others by what comes `Next`.
pub struct Step<'a, E, Next>(&'a E, Next);

type Displayed<'a, E> = Step<'a, E, Opaque>;
type Boxed<'a, E> = Step<'a, E, Displayed<'a, E>>;
type Reporting<'a, E> = Step<'a, E, Boxed<'a, E>>;
type Plain<'a, E> = Step<'a, E, Reporting<'a, E>>;
type Io<'a, E> = Step<'a, E, Plain<'a, E>>;

/// The first step.
pub fn inspect<E>(error: &E) -> Io<'_, E> {
    Step(error, Step(error, Step(error, Step(error, Step(error, Opaque)))))
}

impl<E, Next> Deref for Step<'_, E, Next> {
    type Target = Next;

    fn deref(&self) -> &Next {
        &self.1
    }
}

impl<'a> Io<'a, std::io::Error> {
    pub fn get(&self) -> Inspected<'a> {
        Inspected::error(self.0, Subject::Typed(self.0))
    }
}

impl<'a, E: Error> Plain<'a, E> {
    pub fn get(&self) -> Inspected<'a> {
        Inspected::error(self.0, Subject::Borrowing(self.0))
    }
}

/// `anyhow::Error` and its like, which own their error. No `Box` has both of these bounds.
impl<'a, E: Display + AsRef<dyn Error> + AsRef<dyn Error + Send + Sync>> Reporting<'a, E> {
    pub fn get(&self) -> Inspected<'a> {
        Inspected::error(self.0, Subject::Typed(AsRef::<dyn Error>::as_ref(self.0)))
    }
}

impl<'a, E: Display + Deref<Target: BoxedError>> Boxed<'a, E> {
    pub fn get(&self) -> Inspected<'a> {
        Inspected::error(self.0, Subject::Borrowing(E::deref(self.0).erased()))
    }
}

impl<'a, E: Display> Displayed<'a, E> {
    pub fn get(&self) -> Inspected<'a> {
        Inspected { text: Some(self.0), ..Inspected::OPAQUE }
    }
}

/// The last step.
pub struct Opaque;

impl Opaque {
    #[allow(clippy::unused_self, reason = "method lookup has to find it")]
    pub fn get(&self) -> Inspected<'static> {
        Inspected::OPAQUE
    }
}

/// What `Box<dyn Error>` dereferences to.
pub trait BoxedError {
    fn erased(&self) -> &dyn Error;
}

impl BoxedError for dyn Error + '_ {
    fn erased(&self) -> &dyn Error {
        self
    }
}

impl BoxedError for dyn Error + Send + Sync + '_ {
    fn erased(&self) -> &dyn Error {
        self
    }
}

/// The `look` of an error that [`Inferred`](crate::expects::Inferred) is already known not to cover.
pub trait Known<'a, E> {
    fn look(&self) -> Io<'a, E>;
}

impl<'a, E> Known<'a, E> for &Untyped<'a, E> {
    fn look(&self) -> Io<'a, E> {
        inspect(self.0)
    }
}

impl<'a> Seen<'a> {
    #[doc(hidden)]
    #[must_use]
    pub fn get(&self) -> Inspected<'a> {
        match (self.text, self.error) {
            (Some(text), Some(error)) => Inspected::error(text, Subject::Typed(error)),
            (text, _) => Inspected { text, ..Inspected::OPAQUE },
        }
    }
}
