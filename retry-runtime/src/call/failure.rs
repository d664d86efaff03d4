//! A failed attempt, as a call sees it.

use std::fmt::Display;

use crate::cause::Finding;

/// What a call may ask about a failed attempt. The answers take work, so it asks only for what it uses.
pub trait Failure {
    /// The error's text, if it has any.
    fn text(&self) -> Option<&dyn Display>;
    /// What the error shows.
    fn finding(&self) -> Finding;
    /// Whether the attempt only found that a result is not ready yet.
    fn is_not_ready(&self) -> bool {
        false
    }
}

/// A failed attempt that has no error: it timed out, or `on_ok` rejected its value.
pub struct NoError {
    /// Whether `on_ok` did so with a plain `true`.
    pub is_not_ready: bool,
}

impl Failure for NoError {
    fn text(&self) -> Option<&dyn Display> {
        None
    }

    fn finding(&self) -> Finding {
        Finding::default()
    }

    fn is_not_ready(&self) -> bool {
        self.is_not_ready
    }
}
