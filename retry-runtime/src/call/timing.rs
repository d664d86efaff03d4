//! The time limits of one call. A function that has none never reads the clock for them.

use std::time::Duration;

use super::race::Cutoff;
use crate::error::Interrupted;
use crate::policy::Policy;
use crate::time::{self, Instant, Mode};

/// When a call and its latest attempt began, and when they must end.
#[derive(Debug)]
pub struct Timing {
    mode: Mode,
    /// When the call began.
    pub started: Instant,
    /// What `max_elapsed` counts from: the start, or the latest reset.
    pub(super) counts_from: Instant,
    attempt_started: Instant,
    /// `deadline`.
    pub deadline: Option<Instant>,
    timeout: Option<Duration>,
    /// Whether `timeout` dropped the latest attempt. One that is merely polled late keeps its own result.
    pub(super) was_dropped: bool,
}

impl Timing {
    /// Notes that the call begins now.
    #[inline]
    #[must_use]
    pub fn start(mode: Mode) -> Self {
        let started = time::now(mode);
        Self {
            mode,
            started,
            counts_from: started,
            attempt_started: started,
            deadline: None,
            timeout: None,
            was_dropped: false,
        }
    }

    /// Reads the clock only if `policy` has a use for it.
    #[inline]
    #[must_use]
    pub fn for_policy(mode: Mode, policy: &Policy) -> Option<Self> {
        policy.max_elapsed.or(policy.reset_after).is_some().then(|| Self::start(mode))
    }

    /// Sets `timeout`.
    #[inline]
    #[must_use]
    pub fn timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { timeout: timeout.into(), ..self }
    }

    /// The time at which an attempt begins, after `attempts` others. For the first it was just read.
    #[inline]
    fn start_of_attempt(&self, attempts: u32) -> Instant {
        if attempts == 0 { self.started } else { time::now(self.mode) }
    }

    #[inline]
    pub(super) fn is_past_deadline(&self, attempts: u32) -> bool {
        self.deadline.is_some_and(|deadline| self.start_of_attempt(attempts) >= deadline)
    }

    /// Starts an attempt's `timeout`, and returns the time at which the attempt is cut off.
    #[inline]
    pub(super) fn begin_attempt(&mut self, attempts: u32) -> Option<Instant> {
        self.attempt_started = self.start_of_attempt(attempts);
        self.was_dropped = false;
        time::earlier(self.deadline, self.attempt_end())
    }

    /// What cuts the running attempt off. On a tie it is the deadline, which leaves no time for another.
    #[inline]
    #[must_use]
    pub fn cutoff_of_attempt(&self) -> Cutoff {
        match self.attempt_end() {
            Some(end) if self.deadline.is_none_or(|deadline| end < deadline) => {
                Some((end, Interrupted::TimedOut))
            }
            _ => self.cutoff_of_call(),
        }
    }

    /// What cuts off work between two attempts.
    #[inline]
    #[must_use]
    pub fn cutoff_of_call(&self) -> Cutoff {
        Some((self.deadline?, Interrupted::DeadlineExceeded))
    }

    #[inline]
    fn attempt_end(&self) -> Option<Instant> {
        Some(time::after(self.attempt_started, self.timeout?))
    }

    /// Whether the latest attempt has used up its `timeout`.
    pub(super) fn has_timed_out(&self) -> bool {
        self.attempt_end().is_some_and(|end| time::now(self.mode) >= end)
    }

    /// The first of `timeout`, `deadline` and `max_elapsed` to run out.
    pub(super) fn nearest_limit(&self, policy: &Policy) -> Option<Instant> {
        let retries_end = policy.max_elapsed.map(|limit| time::after(self.counts_from, limit));
        [self.attempt_end(), self.deadline, retries_end].into_iter().flatten().min()
    }

    /// Whether `max_elapsed` leaves time for `wait`.
    pub(super) fn allows_wait(&self, wait: Duration, policy: &Policy) -> bool {
        policy.is_in_time(self.since(self.counts_from).saturating_add(wait))
    }

    /// Whether the latest attempt ran for as long as `reset_after` asks, and then ended by itself.
    pub(super) fn has_held_up(&self, policy: &Policy) -> bool {
        policy.reset_after.is_some_and(|long| self.since(self.attempt_started) >= long)
            && !self.has_timed_out()
    }

    /// How long the whole call has taken.
    pub(super) fn elapsed(&self) -> Duration {
        self.since(self.started)
    }

    fn since(&self, start: Instant) -> Duration {
        time::now(self.mode).saturating_duration_since(start)
    }
}
