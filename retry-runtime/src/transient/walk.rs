//! Goes down a chain of causes, and gathers the clues: from types first, and from shapes last.

use std::error::Error;
use std::io;

use super::chain::{Link, Subject};
use super::clue::Clue;
use super::diagnosis::Diagnosis;
use super::shape::Shape;
use super::{clients, reader};
use crate::cause::Finding;
use crate::error::Own;

/// Ends a `source()` that goes round in a circle.
const MOST_LINKS: usize = 32;

/// What the types in an error's chain show. A program that calls only this links no reader of shapes.
pub(crate) fn find_by_types(subject: Subject<'_>) -> Finding {
    walk(subject, |_, _| {}).finding()
}

/// What its types show, and failing those its shapes.
pub(crate) fn find_by_shapes(subject: Subject<'_>) -> Finding {
    walk(subject, read_shape).finding()
}

pub(super) fn diagnose(error: &Link) -> Diagnosis {
    walk(Subject::Typed(error), read_shape)
}

/// `fall_back` gets each link whose type tells nothing.
fn walk(mut subject: Subject<'_>, fall_back: fn(&dyn Error, &mut Diagnosis)) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    for _ in 0..MOST_LINKS {
        let (link, typed): (&dyn Error, _) = match subject {
            Subject::Typed(link) => (link, Some(link)),
            Subject::Borrowing(link) => (link, None),
        };
        Own::take();
        let source = link.source();
        match Own::take().map(clients::by_own).or_else(|| clients::by_type(typed?)) {
            Some(clue) => diagnosis.note(clue),
            None => fall_back(link, &mut diagnosis),
        }
        // `io::Error::source` skips its payload.
        let payload = typed.and_then(Link::downcast_ref).and_then(io::Error::get_ref);
        subject = match (payload, source) {
            (Some(payload), _) => Subject::Typed(payload),
            (None, Some(source)) => Subject::Typed(source),
            (None, None) => break,
        };
    }
    diagnosis
}

/// Reads a link that is a known error inside any number of wrappers.
fn read_shape(link: &dyn Error, diagnosis: &mut Diagnosis) {
    let outermost = reader::shape(link, clients::is_known);
    let mut has_clue = false;
    let mut next = Some(&outermost);
    while let Some(shape) = next {
        if let Some((clue, cause)) = clients::by_shape(shape, link, diagnosis.in_client) {
            diagnosis.note(clue);
            has_clue = true;
            next = cause;
            continue;
        }
        // A `Debug` that is written by hand often prints `Display`. That is also all we can see of
        // an error whose backtrace comes first.
        let hearsay = match shape.part(0) {
            None => clients::by_text(&shape.name),
            Some(first) if first.is_trace() => clients::by_text(&reader::first_line(link)),
            Some(_) => None,
        };
        if let Some(clue) = hearsay {
            diagnosis.doubt();
            diagnosis.note(clue);
        }
        next = match shape.wrapped() {
            Some(field) if is_cause(field, link) => Some(field),
            Some(field) if field.label == "error" => {
                diagnosis.doubt();
                Some(field)
            }
            _ => None,
        };
    }
    if !has_clue && !diagnosis.in_client && clients::hides_database(link) {
        diagnosis.note(Clue::Database);
    }
}

/// `Name { field: error }` is a wrapper by its field's name, or because the link is transparent: it
/// has a source that is not the field, or no text but a known error's.
fn is_cause(field: &Shape, link: &dyn Error) -> bool {
    matches!(field.label.as_str(), "" | "source" | "inner")
        || link.source().is_some()
        || clients::by_text(&reader::first_line(link)).is_some()
}
