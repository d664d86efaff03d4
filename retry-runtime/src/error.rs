//! What a classifier says about an error, and what a caller can get in place of one.

use std::cell::Cell;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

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

impl Decision {
    /// Retries if either does. Of two waits, the longer holds.
    ///
    /// ```
    /// use retry_runtime::{retry, transient};
    /// use std::io::ErrorKind;
    ///
    /// #[retry(on = |error| transient::io(error).or(error.kind() == ErrorKind::NotFound))]
    /// fn read_when_there(path: &str) -> std::io::Result<String> {
    ///     std::fs::read_to_string(path)
    /// }
    /// ```
    #[must_use]
    pub fn or(self, other: impl Into<Self>) -> Self {
        match (self, other.into()) {
            (Self::RetryAfter(this), Self::RetryAfter(other)) => Self::RetryAfter(this.max(other)),
            (Self::Stop, other) | (Self::Retry, other @ Self::RetryAfter(_)) => other,
            _ => self,
        }
    }

    /// Retries only if both do. Of two waits, the longer holds.
    #[must_use]
    pub fn and(self, other: impl Into<Self>) -> Self {
        match (self, other.into()) {
            (Self::Stop, _) | (_, Self::Stop) => Self::Stop,
            (_, other) => self.or(other),
        }
    }
}

impl From<bool> for Decision {
    fn from(retry: bool) -> Self {
        if retry { Self::Retry } else { Self::Stop }
    }
}

/// A call ended with no result of the body's. The function's error type converts it with `From`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Interrupted {
    /// The `cancel` or `shutdown` future completed.
    Cancelled,
    /// The `deadline` passed.
    DeadlineExceeded,
    /// An attempt outran its `timeout`. Its request may still have gone through.
    TimedOut,
    /// The `breaker` refused the attempt.
    CircuitOpen,
}

impl Interrupted {
    /// The reason of a call that this ends. A `TimedOut` ends only an attempt.
    pub(crate) fn reason(self) -> Reason {
        match self {
            Self::Cancelled => Reason::Cancelled,
            Self::DeadlineExceeded | Self::TimedOut => Reason::DeadlineExceeded,
            Self::CircuitOpen => Reason::CircuitOpen,
        }
    }
}

impl fmt::Debug for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Own::Interrupted(*self).announce();
        f.write_str(match self {
            Self::Cancelled => "Interrupted::Cancelled",
            Self::DeadlineExceeded => "Interrupted::DeadlineExceeded",
            Self::TimedOut => "Interrupted::TimedOut",
            Self::CircuitOpen => "Interrupted::CircuitOpen",
        })
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cancelled => "the call was cancelled",
            Self::DeadlineExceeded => "the call's deadline passed",
            Self::TimedOut => "the attempt timed out",
            Self::CircuitOpen => "the circuit breaker is open",
        })
    }
}

impl Error for Interrupted {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Own::Interrupted(*self).announce();
        None
    }
}

impl From<Interrupted> for io::Error {
    fn from(interrupted: Interrupted) -> Self {
        // Never `ErrorKind::Interrupted`, which std's own loops retry for ever.
        let kind = match interrupted {
            Interrupted::TimedOut | Interrupted::DeadlineExceeded => io::ErrorKind::TimedOut,
            Interrupted::Cancelled | Interrupted::CircuitOpen => io::ErrorKind::Other,
        };
        Self::new(kind, interrupted)
    }
}

/// Why a call stopped retrying.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// It used up its `attempts` or its `delays`.
    Exhausted,
    /// `on` judged the error not worth a retry.
    Permanent,
    /// The `cancel` or `shutdown` future completed.
    Cancelled,
    /// The `deadline` passed, or the next wait would have reached it or an enclosing call's limit.
    DeadlineExceeded,
    /// The next wait would have reached `max_elapsed`.
    MaxElapsed,
    /// The server asked for a longer wait than `max_retry_after`.
    RetryAfterTooLong,
    /// Its waits ran out, after the `budget` had made it skip one retry or more.
    BudgetSpent,
    /// The `breaker` was open, or would still be after the next wait.
    CircuitOpen,
    /// An enclosing function with `nested = "shared"` was retrying, which left this call one attempt.
    Nested,
}

impl Reason {
    /// The name in logs and metrics.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Exhausted => "exhausted",
            Self::Permanent => "permanent",
            Self::Cancelled => "cancelled",
            Self::DeadlineExceeded => "deadline_exceeded",
            Self::MaxElapsed => "max_elapsed",
            Self::RetryAfterTooLong => "retry_after_too_long",
            Self::BudgetSpent => "budget_spent",
            Self::CircuitOpen => "circuit_open",
            Self::Nested => "nested",
        }
    }
}

/// The name that logs and metrics use, such as `deadline_exceeded`.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}

/// The error of a function with the `report` option: how the call went, and its last error.
#[derive(Clone, PartialEq, Eq)]
pub struct RetryError<E> {
    pub(crate) attempts: u32,
    pub(crate) elapsed: Duration,
    pub(crate) reason: Reason,
    pub(crate) last_error: Option<E>,
    /// What ended the last attempt, or kept it from starting, if it has left no error.
    pub(crate) interrupted: Option<Interrupted>,
}

impl<E> RetryError<E> {
    /// How many attempts began. After a reset, the count is from the attempt that caused it.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// How long the whole call took, waits included.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// Why there was no further attempt.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The latest error of the body's. It is an earlier attempt's if the last was [`interrupted`](Self::interrupted).
    /// With an idempotency key, it is also the latest that may have acted, if the ones after it were not sent.
    pub fn last_error(&self) -> Option<&E> {
        self.last_error.as_ref()
    }

    /// Why the last attempt left no error, if it did not. It may have acted all the same, so this and
    /// not [`last_error`](Self::last_error) is then the `source()`, which classifiers judge.
    pub fn interrupted(&self) -> Option<Interrupted> {
        self.interrupted
    }

    /// [`last_error`](Self::last_error), by value.
    pub fn into_last_error(self) -> Option<E> {
        self.last_error
    }
}

impl<E> fmt::Display for RetryError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.attempts == 1 { "" } else { "s" };
        write!(f, "failed after {} attempt{plural}", self.attempts)?;
        match self.reason {
            Reason::Exhausted | Reason::Permanent if self.interrupted.is_none() => Ok(()),
            Reason::Exhausted => f.write_str(" (timed out)"),
            reason => write!(f, " ({})", reason.label().replace('_', " ")),
        }
    }
}

impl<E: fmt::Debug> fmt::Debug for RetryError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.announce();
        f.debug_struct("RetryError")
            .field("attempts", &self.attempts)
            .field("elapsed", &self.elapsed)
            .field("reason", &self.reason)
            .field("last_error", &self.last_error)
            .field("interrupted", &self.interrupted)
            .finish()
    }
}

impl<E: Error + 'static> Error for RetryError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.announce();
        match &self.interrupted {
            Some(interrupted) => Some(interrupted),
            None => Some(self.last_error.as_ref()?),
        }
    }
}

impl<E> RetryError<E> {
    /// A cancellation or an interruption speaks for the call, whatever its last error was.
    fn announce(&self) {
        if self.reason == Reason::Cancelled {
            Own::Interrupted(Interrupted::Cancelled).announce();
        } else if let Some(why) = self.interrupted {
            Own::Interrupted(why).announce();
        }
    }
}

/// One of this crate's errors, as it makes itself known to the classifiers.
///
/// `#[error(transparent)]` hides an error's type, and one that may borrow cannot be downcast. But
/// calls of `source` and `Debug` still reach it, and from those it announces itself. No text can.
#[derive(Clone, Copy)]
pub(crate) enum Own {
    Interrupted(Interrupted),
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    Status(u16, Decision),
}

thread_local! {
    static ANNOUNCED: Cell<Option<Own>> = const { Cell::new(None) };
}

impl Own {
    pub(crate) fn announce(self) {
        ANNOUNCED.set(Some(self));
    }

    /// The latest announcement on this thread. A listener first takes any that is left over.
    pub(crate) fn take() -> Option<Self> {
        ANNOUNCED.take()
    }
}
