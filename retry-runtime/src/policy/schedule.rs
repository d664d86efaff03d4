//! The one sequence of waits, and the rules by which a policy ends it.

use std::iter::FusedIterator;
use std::time::Duration;

use super::delays::Delays;
use super::settings::{Attempts, Jitter, Policy};
use crate::error::Reason;
use crate::time::draw;

const DEFAULT_ATTEMPTS: u32 = 3;

/// What a zero wait counts for where only the waits move time. Else `max_elapsed` would never come.
pub(crate) const ZERO_WAIT_COUNTS_AS: Duration = Duration::from_millis(1);

/// How far a call has come through its waits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    /// How many waits it has handed out.
    pub(crate) waits: u32,
    /// The latest of them, for decorrelated jitter. An `f32` keeps every future 16 bytes smaller.
    previous_seconds: f32,
}

impl Schedule {
    pub(crate) const START: Self = Self { waits: 0, previous_seconds: 0.0 };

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

    /// The next wait: the server's `hint` unless that is zero, else a delay, else the backoff.
    pub(crate) fn next(
        &mut self,
        policy: &Policy,
        mut delays: Option<&mut (dyn Delays + '_)>,
        hint: Duration,
    ) -> Result<Duration, Reason> {
        if !self.has_next(policy, delays.as_deref_mut()) {
            return Err(Reason::Exhausted);
        }
        // A hint adds no attempt, so it takes the place of one of the delays.
        let delay = delays.and_then(|delays| delays.get(self.waits));
        let wait = match hint {
            Duration::ZERO => delay.unwrap_or_else(|| self.backoff(policy)),
            _ if hint > policy.longest_hint() => return Err(Reason::RetryAfterTooLong),
            _ if policy.jitter == Some(Jitter::None) => hint,
            // Never early, and spread over a further fifth.
            _ => draw(hint, hint.saturating_add(hint / 5)),
        };
        *self = Self { waits: self.waits.saturating_add(1), previous_seconds: wait.as_secs_f32() };
        Ok(wait)
    }

    /// Roughly the wait that it handed out last, or zero.
    pub(crate) fn latest_wait(self) -> Duration {
        Duration::try_from_secs_f32(self.previous_seconds).unwrap_or(Duration::MAX)
    }

    fn backoff(self, policy: &Policy) -> Duration {
        let max = policy.longest_wait();
        let base = policy.first_cap().min(max);
        let held = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(max).clamp(base, max);
        let steps = self.waits.try_into().unwrap_or(i32::MAX);
        let growth = policy.factor.unwrap_or(2.0).max(1.0).powi(steps);
        let cap =
            if growth > 1.0 && !base.is_zero() { held(base.as_secs_f64() * growth) } else { base };
        let (low, high) = match policy.jitter.unwrap_or_default() {
            Jitter::Full => (Duration::ZERO, cap),
            Jitter::Equal => (cap / 2, cap),
            Jitter::Additive if cap <= max / 2 => (cap, cap * 2),
            Jitter::Additive => (max / 2, max),
            Jitter::Decorrelated => {
                (base, held(3.0 * base.as_secs_f64().max(self.previous_seconds.into())))
            }
            Jitter::None => return cap,
        };
        draw(low, high)
    }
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
        let wait = self.schedule.next(&self.policy, None, Duration::ZERO).ok()?;
        let takes = if wait.is_zero() { ZERO_WAIT_COUNTS_AS } else { wait };
        self.elapsed = self.elapsed.saturating_add(takes);
        self.policy.is_in_time(self.elapsed).then_some(wait)
    }
}

impl FusedIterator for Waits {}

#[cfg(test)]
mod tests;
