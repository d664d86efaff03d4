//! What a whole chain of causes says.

use std::error::Error;
use std::io::ErrorKind;

use super::cause::Cause;
use super::chain::{self, Link};
use super::known::{self, Known};
use super::services::Answer;
use super::shape::{self, Shape};

#[derive(Default)]
pub(super) struct Diagnosis {
    /// The outermost answer of a server.
    pub(super) answer: Option<Answer>,
    /// The outermost fault that settles the matter.
    fault: Option<Cause>,
    /// The outermost I/O error of some other kind, which may only be wrapping a better cause.
    other: Option<Cause>,
    is_broken: bool,
    is_connecting: bool,
    in_client: bool,
}

impl Diagnosis {
    pub(super) fn of(error: &Link) -> Self {
        let mut diagnosis = Self::default();
        diagnosis.read_chain(Some(error));
        diagnosis
    }

    /// What went wrong on the way to the server or back.
    pub(super) fn fault(&self) -> Option<Cause> {
        self.fault.or(self.is_broken.then_some(Cause::Lost)).or(self.other)
    }

    /// Whether that fault can pass.
    pub(super) fn is_passing(&self) -> bool {
        self.fault().is_some_and(Cause::is_passing)
    }

    /// Whether it can pass, and also shows that the server has not acted on the request.
    #[cfg(any(feature = "http", feature = "sqlx", feature = "tonic"))]
    pub(super) fn is_unsent(&self) -> bool {
        use Cause::{CircuitOpen, Lookup, Refused, StreamRefused};
        self.is_connecting && self.is_passing()
            || matches!(self.fault, Some(Lookup | Refused | StreamRefused | CircuitOpen))
    }

    fn read_chain(&mut self, error: Option<&Link>) {
        for link in chain::links(error) {
            match known::by_type(link) {
                _ if self.fault.is_some() => break,
                Some(known) => self.note(known),
                None => self.read_shape(link),
            }
        }
    }

    /// Reads a link that has no type to test, and is a known error inside any number of newtypes.
    fn read_shape(&mut self, link: &dyn Error) {
        let outline = shape::outline(&link, known::may_hold_data);
        // `Name { field: error }` is a newtype if the field is the cause, by its name or because the
        // link has no text but the cause's.
        let is_cause = |inner: &Shape<'_>| {
            ["", "source", "inner"].contains(&inner.label())
                || known::by_text(&shape::text(&link)).is_some()
        };
        let mut next = Some(Shape(&outline));
        while let Some(shape) = next {
            next = match known::by_shape(shape, link, self.in_client) {
                Some((known, cause)) => {
                    self.note(known);
                    cause
                }
                None => shape.wrapped().filter(is_cause),
            };
        }
    }

    fn note(&mut self, known: Known) {
        match known {
            _ if self.fault.is_some() => {}
            Known::Report => {}
            Known::Client => self.in_client = true,
            Known::Connecting => (self.in_client, self.is_connecting) = (true, true),
            Known::Broken => (self.in_client, self.is_broken) = (true, true),
            Known::Answer(answer) => self.answer = self.answer.or(Some(answer)),
            Known::Fault(cause @ Cause::Io(kind)) if kind != ErrorKind::Interrupted => {
                self.other = self.other.or(Some(cause));
                // That is how rustls wraps its errors.
                self.in_client |= kind == ErrorKind::InvalidData;
            }
            Known::Fault(cause) => self.fault = Some(cause),
        }
    }
}

/// The cause to log. `error` may borrow, and so its own type cannot be tested.
pub(crate) fn cause_of(error: &dyn Error) -> Option<Cause> {
    let mut diagnosis = Diagnosis::default();
    diagnosis.read_shape(error);
    diagnosis.read_chain(error.source());
    diagnosis
        .fault
        .or(diagnosis.answer.filter(|_| !diagnosis.is_broken).map(|it| it.cause))
        .or(diagnosis.fault())
}
