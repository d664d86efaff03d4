//! The structure of an error, as its `Debug` shows it.

use crate::error::Own;

/// One value. What the reader did not reach is missing from it.
#[derive(Default)]
pub(super) struct Shape {
    /// The name of its field, or its key in a map.
    pub(super) label: String,
    /// The name of its type or variant, or all the text of a value that has no parts.
    pub(super) name: String,
    pub(super) parts: Vec<Shape>,
    /// The error of ours that it is.
    pub(super) own: Option<Own>,
}

impl Shape {
    pub(super) fn part(&self, index: usize) -> Option<&Self> {
        self.parts.get(index)
    }

    pub(super) fn field(&self, label: &str) -> Option<&Self> {
        self.parts.iter().find(|part| part.label == label)
    }

    /// The name of a part, or nothing if there is no such part.
    pub(super) fn name_at(&self, index: usize) -> &str {
        self.part(index).map_or("", |part| &part.name)
    }

    /// The text of a string between its quotes, still escaped.
    pub(super) fn unquoted(&self) -> &str {
        self.name.trim_matches('"')
    }

    /// The value that this one only wraps. An `Option`, a tuple and a list are no wrappers.
    pub(super) fn wrapped(&self) -> Option<&Self> {
        let name = self.name.as_str();
        if !name.starts_with(char::is_alphabetic) || matches!(name, "Some" | "Ok" | "Err") {
            return None;
        }
        match self.parts.as_slice() {
            [only] => Some(only),
            [first, second, ..] if first.label == "source" || second.is_trace() => Some(first),
            _ => None,
        }
    }

    /// Whether its field is named as one that holds a backtrace.
    pub(super) fn is_trace(&self) -> bool {
        let is_key = self.label.starts_with('"');
        self.label == "bt"
            || !is_key && ["trace", "stack"].iter().any(|word| self.label.contains(word))
    }
}
