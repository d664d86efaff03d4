//! The one sequence of waits, and the rules by which a policy ends it.

use std::iter::FusedIterator;
use std::time::Duration;

use super::delays::Delays;
use super::settings::{Attempts, Jitter, Policy};
use crate::error::Reason;
use crate::time::{draw, nanos};

const DEFAULT_ATTEMPTS: u32 = 3;
const DEFAULT_FACTOR: f64 = 2.0;

/// What a zero wait counts for where only the waits move time. Else `max_elapsed` would never come.
pub(crate) const ZERO_WAIT_COUNTS_AS: Duration = Duration::from_millis(1);

/// How far a call has come through its waits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    /// How many waits it has handed out.
    pub(crate) waits: u32,
    /// The latest of them less its extensions, in nanoseconds. An `f32` keeps every future 8 bytes smaller.
    latest: f32,
}

impl Schedule {
    pub(crate) const START: Self = Self { waits: 0, latest: 0.0 };

    /// Whether the count allows another wait. A list of `delays` replaces the default count.
    #[inline]
    pub(crate) fn has_next(self, policy: &Policy, delays: Option<&mut (dyn Delays + '_)>) -> bool {
        let attempts_made = self.waits.saturating_add(1);
        match (delays.and_then(|delays| delays.is_listed(self.waits)), policy.attempts) {
            (Some(false), _) => false,
            (_, Some(Attempts::AtMost(attempts))) => attempts_made < attempts,
            (_, Some(Attempts::Unlimited)) | (Some(true), None) => true,
            (None, None) => attempts_made < DEFAULT_ATTEMPTS,
        }
    }

    /// The next wait, where [`has_next`](Self::has_next): the server's `hint` unless that is zero,
    /// else a delay, else the backoff.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[allow(clippy::cast_precision_loss, reason = "`latest` only bounds a later draw or extension")]
    pub(crate) fn next(
        &mut self,
        policy: &Policy,
        delays: Option<&mut (dyn Delays + '_)>,
        hint: Duration,
    ) -> Result<Duration, Reason> {
        // A hint adds no attempt, so it takes the place of one of the delays.
        let delay = delays.and_then(|delays| delays.get(self.waits));
        let wait = if hint.is_zero() {
            delay.map_or_else(|| self.backoff(policy), nanos)
        } else if hint > policy.longest_hint() {
            return Err(Reason::RetryAfterTooLong);
        } else if policy.jitter == Some(Jitter::None) {
            nanos(hint)
        } else {
            // Never early, and spread over a further fifth.
            draw(nanos(hint), nanos(hint).saturating_add(nanos(hint) / 5))
        };
        *self = Self { waits: self.waits.saturating_add(1), latest: wait as f32 };
        Ok(Duration::from_nanos(wait))
    }

    /// Whether the latest wait may go on for `extra`. Its extensions add up to less than itself.
    #[allow(clippy::cast_precision_loss, reason = "the limit need not be exact")]
    pub(crate) fn extend(&mut self, extra: Duration) -> bool {
        self.latest -= nanos(extra) as f32;
        self.latest > 0.0
    }

    /// In nanoseconds.
    #[inline]
    fn backoff(self, policy: &Policy) -> u64 {
        let max = nanos(policy.longest_wait());
        let base = nanos(policy.first_cap()).min(max);
        let steps = self.waits.try_into().unwrap_or(i32::MAX);
        let growth = policy.factor.unwrap_or(DEFAULT_FACTOR).max(1.0).powi(steps);
        let cap = scaled(base, growth).max(base).min(max);
        let (low, high) = match policy.jitter.unwrap_or_default() {
            Jitter::Full => (0, cap),
            Jitter::Equal => (cap / 2, cap),
            Jitter::Additive if cap <= max / 2 => (cap, cap * 2),
            Jitter::Additive => (max / 2, max),
            Jitter::Decorrelated => {
                let previous = scaled(1, self.latest.into()).max(base);
                (base, previous.saturating_mul(3).min(max))
            }
            Jitter::None => return cap,
        };
        draw(low, high)
    }
}

/// `nanos` times `factor`, held to the range of `u64`.
#[allow(clippy::cast_possible_truncation, clippy::cast_precision_loss, clippy::cast_sign_loss)]
fn scaled(nanos: u64, factor: f64) -> u64 {
    (nanos as f64 * factor) as u64
}

impl Policy {
    /// The waits between this policy's attempts, jittered afresh, for a loop of your own.
    ///
    /// It ends with the attempts, or before the wait that takes their sum to `max_elapsed`. In that
    /// sum, a zero wait counts as 1 ms. It cannot see your attempts, so `reset_after` has no effect.
    ///
    /// ```
    /// use retry_runtime::{Jitter, Policy};
    ///
    /// let policy = Policy::new().attempts(4).jitter(Jitter::None);
    /// let millis: Vec<_> = policy.waits().map(|wait| wait.as_millis()).collect();
    /// assert_eq!(millis, [200, 400, 800]);
    /// ```
    pub fn waits(&self) -> Waits {
        Waits { policy: *self, schedule: Schedule::START, elapsed: Duration::ZERO }
    }

    /// Whether a wait may end when this much time has `elapsed`.
    pub(crate) fn is_in_time(&self, elapsed: Duration) -> bool {
        self.max_elapsed.is_none_or(|limit| elapsed < limit)
    }
}

/// The iterator of [`Policy::waits`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Waits {
    policy: Policy,
    schedule: Schedule,
    elapsed: Duration,
}

impl Iterator for Waits {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        if !self.schedule.has_next(&self.policy, None) {
            return None;
        }
        let wait = self.schedule.next(&self.policy, None, Duration::ZERO).ok()?;
        let takes = if wait.is_zero() { ZERO_WAIT_COUNTS_AS } else { wait };
        self.elapsed = self.elapsed.saturating_add(takes);
        self.policy.is_in_time(self.elapsed).then_some(wait)
    }
}

impl FusedIterator for Waits {}

#[cfg(test)]
mod tests;
