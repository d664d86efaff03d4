//! The structure of an error, read from its `Debug` output.
//!
//! `#[error(transparent)]` takes an error out of the chain, and a private type or one from another
//! version of a crate cannot be named. Its `Debug` is then all there is. The alternate form has one
//! value to a line, indented by depth, with the line breaks in strings escaped.

use std::fmt::{self, Write};

/// More than any known error needs.
const LONGEST_OUTLINE: usize = 8192;
const LONGEST_TEXT: usize = 160;
const INDENT: usize = 4;

/// One value in an outline: its line, and the rest of the outline after that.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a>(pub(super) &'a str);

impl<'a> Shape<'a> {
    fn line(self) -> &'a str {
        self.0.split('\n').next().unwrap_or_default()
    }

    fn indent(self) -> usize {
        self.0.bytes().take_while(|byte| *byte == b' ').count()
    }

    /// Its field's name, or nothing, and what follows that.
    fn split(self) -> (&'a str, &'a str) {
        let line = self.line().trim_start();
        let is_field = |label: &str| self.indent() > 0 && !label.contains(' ');
        line.split_once(": ").filter(|(label, _)| is_field(label)).unwrap_or(("", line))
    }

    pub(super) fn label(self) -> &'a str {
        self.split().0
    }

    /// The name of its type or variant, or the whole of a value that has no parts.
    pub(super) fn name(self) -> &'a str {
        self.split().1.trim_end_matches([',', '(', '{', ' '])
    }

    /// It and all the lines inside it, each as a shape.
    pub(super) fn lines(self) -> impl Iterator<Item = Self> {
        let next = |shape: &Self| Some(Self(shape.0.split_once('\n')?.1));
        let inside = std::iter::successors(next(&self), next)
            .take_while(move |it| it.indent() > self.indent());
        std::iter::once(self).chain(inside)
    }

    pub(super) fn parts(self) -> impl Iterator<Item = Self> {
        self.lines().filter(move |it| {
            it.indent() == self.indent() + INDENT && !it.name().starts_with([')', '}', ']'])
        })
    }

    pub(super) fn part(self, index: usize) -> Option<Self> {
        self.parts().nth(index)
    }

    pub(super) fn field(self, label: &str) -> Option<Self> {
        self.parts().find(|part| part.label() == label)
    }

    /// The one value inside a newtype. An `Option`, a tuple and a list are no newtypes.
    pub(super) fn wrapped(self) -> Option<Self> {
        let (name, mut parts) = (self.name(), self.parts());
        let is_type =
            name.starts_with(char::is_alphabetic) && !["Some", "Ok", "Err"].contains(&name);
        parts.next().filter(|_| is_type && parts.next().is_none())
    }
}

/// Takes text up to a limit, and stops the formatting there.
struct Bounded {
    text: String,
    may_hold_data: fn(&str) -> bool,
}

impl Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let fits = fitting(piece, LONGEST_OUTLINE - self.text.len());
        let opens_data =
            matches!(piece, "[" | "\"") && (self.text.is_empty() || self.text.ends_with(' '));
        self.text.push_str(fits);
        let stops = fits.len() < piece.len() || opens_data && !self.is_in_known_error();
        if stops { Err(fmt::Error) } else { Ok(()) }
    }
}

impl Bounded {
    fn is_in_known_error(&self) -> bool {
        let mut depth = usize::MAX;
        self.text.rsplit('\n').map(Shape).any(|line| {
            let is_ancestor = line.indent() < depth;
            depth = depth.min(line.indent());
            is_ancestor && (self.may_hold_data)(line.name())
        })
    }
}

/// The start of an error's `Debug`. It ends at the first string or list outside the types that
/// `may_hold_data` names, so a response body in the error is never read.
pub(super) fn outline(error: &dyn fmt::Debug, may_hold_data: fn(&str) -> bool) -> String {
    let mut outline = Bounded { text: String::with_capacity(256), may_hold_data };
    _ = write!(outline, "{error:#?}");
    outline.text
}

/// The start of an error's `Display`. It never fails the formatting, which some of those unwrap.
pub(super) fn text(error: &dyn fmt::Display) -> String {
    struct Start(String);
    impl Write for Start {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            self.0.push_str(fitting(piece, LONGEST_TEXT - self.0.len()));
            Ok(())
        }
    }
    let mut start = Start(String::new());
    _ = write!(start, "{error}");
    start.0
}

/// As much of `text` as fits in `room` bytes.
fn fitting(text: &str, room: usize) -> &str {
    (0..=room.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}
