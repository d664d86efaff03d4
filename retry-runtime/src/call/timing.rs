//! The time limits of one call. A function that has none never reads the clock for them.

use std::time::Duration;

use crate::Policy;
use crate::time::platform::Instant;
use crate::time::{self, Clock};

/// What `deadline = ...` accepts.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a deadline",
    label = "expected a duration such as \"5s\", a `Duration`, an `Instant` or an `Option` of one"
)]
pub trait Deadline {
    /// When it falls, for a call that began at `started`.
    fn instant(self, started: Instant) -> Option<Instant>;
}

impl Deadline for Duration {
    fn instant(self, started: Instant) -> Option<Instant> {
        Some(time::after(started, self))
    }
}

impl Deadline for Instant {
    fn instant(self, _: Instant) -> Option<Instant> {
        Some(self)
    }
}

impl<D: Deadline> Deadline for Option<D> {
    fn instant(self, started: Instant) -> Option<Instant> {
        self?.instant(started)
    }
}

/// When a call began, and when it and its current attempt must end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub(crate) started: Option<Instant>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) timeout: Option<Duration>,
    /// When `timeout` ends the current attempt.
    pub(crate) attempt_end: Option<Instant>,
}

impl Limits {
    /// Notes that the call begins now.
    #[inline]
    #[must_use]
    pub fn start(clock: Clock) -> Self {
        Self { started: Some(clock.now()), ..Self::default() }
    }

    /// Reads the clock only if `policy` has a use for it.
    #[inline]
    #[must_use]
    pub fn for_policy(clock: Clock, policy: &Policy) -> Self {
        match policy.max_elapsed {
            Some(_) => Self::start(clock),
            None => Self::default(),
        }
    }

    /// Sets `deadline`.
    #[must_use]
    pub fn deadline(mut self, deadline: impl Deadline) -> Self {
        self.deadline = self.started.and_then(|started| deadline.instant(started));
        self
    }

    /// Sets `timeout`.
    #[inline]
    #[must_use]
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.timeout = timeout.into();
        self
    }

    /// When `max_elapsed` runs out.
    pub(crate) fn retries_end(&self, policy: &Policy) -> Option<Instant> {
        Some(time::after(self.started?, policy.max_elapsed?))
    }
}
