//! What a classifier says about an error.

use std::time::Duration;

/// The answer of an `on` or `on_ok` classifier, which may also be a plain `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decision {
    /// Try again, on the schedule.
    Retry,
    /// Try again, no sooner than this. Zero falls back to the schedule.
    RetryAfter(Duration),
    /// Return this result to the caller.
    Stop,
}

impl From<bool> for Decision {
    #[inline]
    fn from(retry: bool) -> Self {
        if retry { Self::Retry } else { Self::Stop }
    }
}
