//! What a whole chain of causes says.

use std::error::Error;
use std::io::ErrorKind;

use super::chain::{self, Link};
use super::known::{self, Known};
use super::services::Answer;
use super::shape::{self, Shape};
use crate::cause::{Cause, Finding};
use crate::error::Decision;

#[derive(Default)]
pub(crate) struct Diagnosis {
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
    pub(super) fn is_unsent(&self) -> bool {
        use Cause::{CircuitOpen, Lookup, Refused, StreamRefused};
        self.is_connecting && self.is_passing()
            || matches!(self.fault, Some(Lookup | Refused | StreamRefused | CircuitOpen))
    }

    fn finding(&self) -> Finding {
        let answer = self.answer.filter(|_| !self.is_broken);
        let is_declined = answer.is_some_and(|answer| {
            matches!(answer.cause, Cause::Http(425 | 429) | Cause::Database(_))
                && answer.decision != Decision::Stop
        });
        Finding {
            cause: self.fault.or(answer.map(|answer| answer.cause)).or(self.fault()),
            is_unsent: is_declined || self.is_unsent(),
        }
    }

    fn read_chain(&mut self, error: Option<&Link>) {
        for link in chain::links(error) {
            if self.fault.is_some() {
                break;
            }
            match known::by_type(link) {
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
            #[cfg(feature = "reqwest")]
            Known::SlowClient => (self.in_client, self.other) = (true, Some(Cause::Timeout)),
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

/// An error to find the cause of.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Typed(&'a Link),
    /// It may borrow, and so its own type cannot be tested. Those of its sources can.
    Borrowing(&'a dyn Error),
}

/// What the types in an error's chain show. A program that calls only this links no reader of shapes.
pub(crate) fn find_by_types(subject: Subject<'_>) -> Finding {
    let first = match subject {
        Subject::Typed(error) => Some(error),
        Subject::Borrowing(error) => error.source(),
    };
    let mut diagnosis = Diagnosis::default();
    for known in chain::links(first).filter_map(known::by_type) {
        diagnosis.note(known);
    }
    diagnosis.finding()
}

/// What its types show, and failing those its shapes.
pub(crate) fn find_by_shapes(subject: Subject<'_>) -> Finding {
    match subject {
        Subject::Typed(error) => Diagnosis::of(error).finding(),
        Subject::Borrowing(error) => {
            let mut diagnosis = Diagnosis::default();
            diagnosis.read_shape(error);
            diagnosis.read_chain(error.source());
            diagnosis.finding()
        }
    }
}
