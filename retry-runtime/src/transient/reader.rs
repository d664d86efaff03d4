//! Reads a [`Shape`] from an error's `Debug`.
//!
//! `#[error(transparent)]` takes an error out of the chain, and a private type or one from another
//! version of a crate cannot be named. Its `Debug` is then all there is.
//!
//! No text is parsed. The builders behind a derived `Debug` write each name, bracket and separator
//! as a piece of its own, and the structure is taken from those pieces. Text that a server or a user
//! supplied comes whole or by the line, and so it stays text, whatever it looks like.
//!
//! The form is `{:#?}`, for which anyhow and eyre show the error inside them and no backtrace.

use std::error::Error;
use std::fmt::{self, Write};
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use super::shape::Shape;
use crate::error::Own;

/// The bytes that are read of one error, which is enough for a gRPC status with its details.
const BUDGET: usize = 16 * 1024;
/// Longer than any message that we know. The rest of a piece is dropped.
const LONGEST_PIECE: usize = 256;
const INDENT: &str = "    ";

/// The shape of an error. Of a type that `is_known` does not name, only the first field is read, so
/// that a response body or a backtrace beside it is not formatted. Its source is left out too.
pub(super) fn shape(error: &dyn Error, is_known: fn(&str) -> bool) -> Shape {
    let source = error.source().map(|source| read(source, Goal::Name, is_known).name);
    read(error, Goal::AllBut(source), is_known)
}

fn read(error: &dyn Error, goal: Goal, is_known: fn(&str) -> bool) -> Shape {
    let mut reader = Reader {
        goal,
        is_known,
        open: Vec::new(),
        value: Shape::default(),
        room: BUDGET,
        state: Phase::Reading,
    };
    Own::take();
    format(&mut reader, format_args!("{error:#?}"));
    while !reader.open.is_empty() {
        reader.close();
    }
    reader.value
}

/// The start of an error's `Display`. A backtrace would come after its first line.
pub(super) fn first_line(error: &dyn Error) -> String {
    struct Line(String);
    impl Write for Line {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            let piece = clipped(piece);
            if self.0.len() >= LONGEST_PIECE || self.0.contains('\n') {
                return stop();
            }
            self.0.push_str(piece);
            if piece.contains('\n') { stop() } else { Ok(()) }
        }
    }
    let mut line = Line(String::new());
    format(&mut line, format_args!("{error}"));
    line.0
}

/// Only an error ends formatting early, and a careless impl unwraps it.
fn format(sink: &mut dyn Write, arguments: fmt::Arguments<'_>) {
    _ = panic::catch_unwind(AssertUnwindSafe(|| sink.write_fmt(arguments)));
}

/// Where a panic cannot be caught, the formatting is left to run to its end.
fn stop() -> fmt::Result {
    if cfg!(panic = "unwind") { Err(fmt::Error) } else { Ok(()) }
}

fn clipped(piece: &str) -> &str {
    (0..=LONGEST_PIECE.min(piece.len())).rev().find_map(|end| piece.get(..end)).unwrap_or_default()
}

enum Goal {
    Name,
    /// All but the value of this name, which is the error's source and so the next link.
    AllBut(Option<String>),
}

#[derive(Clone, Copy)]
enum Phase {
    Reading,
    /// In lines that were written by hand. They are ignored, but not refused: that could panic.
    Skipping,
    /// There is nothing more to learn.
    Done,
    /// The formatting has run on, and is at the start of a line.
    AtIndent,
    /// That line has begun with the name of a backtrace's field.
    AtTraceLabel,
    /// A backtrace comes next, and formatting it would resolve its symbols.
    AtTrace,
}

struct Reader {
    goal: Goal,
    is_known: fn(&str) -> bool,
    /// The values whose brackets are open, outermost first, and whether their parts have labels.
    open: Vec<(Shape, bool)>,
    /// The value that is being written.
    value: Shape,
    room: usize,
    state: Phase,
}

impl Write for Reader {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let own = Own::take();
        self.room = self.room.saturating_sub(piece.len().clamp(1, LONGEST_PIECE));
        self.state = match self.state {
            Phase::Reading | Phase::Skipping if self.room == 0 => Phase::Done,
            Phase::Reading => {
                if self.value.name.is_empty() {
                    self.value.own = self.value.own.or(own);
                }
                self.read(piece)
            }
            Phase::Skipping if heralds_trace(piece) => Phase::Done,
            state @ (Phase::Skipping | Phase::AtTrace) => state,
            Phase::AtIndent if piece == "backtrace" => Phase::AtTraceLabel,
            Phase::AtTraceLabel if piece == ": " => Phase::AtTrace,
            _ if piece == INDENT => Phase::AtIndent,
            _ => Phase::Done,
        };
        match self.state {
            Phase::Reading | Phase::Skipping => Ok(()),
            Phase::Done | Phase::AtIndent | Phase::AtTraceLabel => stop(),
            Phase::AtTrace => Err(fmt::Error),
        }
    }
}

impl Reader {
    fn read(&mut self, piece: &str) -> Phase {
        let is_fresh = self.value.name.is_empty() && self.value.parts.is_empty();
        let is_inside = !self.open.is_empty();
        let wants_label =
            self.value.label.is_empty() && matches!(self.open.last(), Some((_, true)));
        match piece {
            "" => Phase::Reading,
            INDENT if is_fresh => Phase::Reading,
            "(\n" => self.open(false),
            " {\n" => self.open(true),
            "\n" if self.value.name == "{" => self.open(true),
            "\n" if self.value.name == "[" => self.open(false),
            ": " if wants_label && !is_fresh => self.end_label(),
            ",\n" if is_inside && !is_fresh => self.end_part(),
            ")" | "}" | "]" if is_inside && is_fresh => {
                self.close();
                Phase::Reading
            }
            _ => self.read_text(piece, wants_label),
        }
    }

    fn open(&mut self, has_labels: bool) -> Phase {
        match &self.goal {
            Goal::Name => return Phase::Done,
            Goal::AllBut(Some(source)) if *source == self.value.name && self.is_in_wrapper() => {
                self.value.name.clear();
                return Phase::Done;
            }
            Goal::AllBut(_) => {}
        }
        let is_data = matches!(self.value.name.as_str(), "{" | "[") && !self.is_in_known();
        self.open.push((mem::take(&mut self.value), has_labels));
        if is_data { Phase::Done } else { Phase::Reading }
    }

    fn close(&mut self) {
        let Some((mut parent, _)) = self.open.pop() else { return };
        let last = mem::take(&mut self.value);
        if !last.label.is_empty() || !last.name.is_empty() {
            parent.parts.push(last);
        }
        self.value = parent;
    }

    fn end_label(&mut self) -> Phase {
        self.value.label = mem::take(&mut self.value.name);
        if self.value.is_trace() {
            Phase::AtTrace
        } else if self.is_unwanted_part() {
            Phase::Done
        } else {
            Phase::Reading
        }
    }

    fn end_part(&mut self) -> Phase {
        let part = mem::take(&mut self.value);
        // A field with no label gives no notice, and could be a backtrace. So we look for another only
        // where the answer matters, which is after one that may be an error.
        let may_be_error =
            !part.parts.is_empty() || part.own.is_some() || (self.is_known)(&part.name);
        let may_go_on = !part.label.is_empty() || may_be_error;
        if let Some((parent, _)) = self.open.last_mut() {
            parent.parts.push(part);
        }
        if may_go_on || self.is_in_known() { Phase::Reading } else { Phase::Done }
    }

    fn read_text(&mut self, piece: &str, is_label: bool) -> Phase {
        let is_first = self.value.name.is_empty();
        let kept = clipped(piece);
        self.value.name.push_str(kept);
        let has_lines = piece.ends_with('\n') || kept.contains('\n');
        let is_string = is_first && piece == "\"" && !self.open.is_empty();
        let is_data = is_string || (has_lines || !is_first) && heralds_trace(piece);
        if is_data && !self.is_in_known() || !is_label && self.is_unwanted_part() {
            Phase::Done
        } else if has_lines {
            Phase::Skipping
        } else {
            Phase::Reading
        }
    }

    fn is_in_known(&self) -> bool {
        self.open.iter().any(|(shape, _)| (self.is_known)(&shape.name))
    }

    fn is_in_wrapper(&self) -> bool {
        !self.open.is_empty() && !self.is_in_known()
    }

    /// Whether the value comes after the first part of a type that we do not know. Our report is
    /// no such type, though the error inside it may be.
    fn is_unwanted_part(&self) -> bool {
        let Some((parent, _)) = self.open.last() else { return false };
        !parent.parts.is_empty() && parent.name != "RetryError" && !self.is_in_known()
    }
}

/// Whether text that was written by hand says that a backtrace follows.
fn heralds_trace(piece: &str) -> bool {
    ["backtrace", "Backtrace"].iter().any(|word| clipped(piece).contains(word))
}
