//! How long to wait.

use std::cell::RefCell;
use std::iter::FusedIterator;
use std::time::Duration;

use rand::rngs::{SmallRng, SysRng};
use rand::{RngExt, SeedableRng};

use crate::{Jitter, Policy, testing::recorder};

impl Policy {
    /// The waits between this policy's attempts, jittered afresh, for a loop of your own.
    ///
    /// It ends with the attempts, or before the wait that takes their sum to `max_elapsed`.
    ///
    /// ```
    /// use retry_runtime::{Jitter, Policy};
    ///
    /// let policy = Policy::new().attempts(4).jitter(Jitter::None);
    /// let millis: Vec<_> = policy.waits().map(|wait| wait.as_millis()).collect();
    /// assert_eq!(millis, [200, 400, 800]);
    /// ```
    pub fn waits(&self) -> Waits {
        Waits { policy: *self, failures: 0, previous: Duration::ZERO, total: Duration::ZERO }
    }

    /// The wait after failure number `failure`, counted from 1.
    pub(crate) fn wait_after(&self, failure: u32, previous: Duration) -> Duration {
        let max = self.longest_wait();
        let base = self.first_cap().min(max);
        let cap = grow(base, self.factor.unwrap_or(2.0), failure - 1, max);
        match self.jitter.unwrap_or_default() {
            Jitter::Full => draw(Duration::ZERO, cap),
            Jitter::Equal => draw(cap / 2, cap),
            Jitter::Additive => match cap.checked_mul(2) {
                Some(double) if double <= max => draw(cap, double),
                _ => draw(max / 2, max),
            },
            Jitter::Decorrelated => draw(base, previous.max(base).saturating_mul(3).min(max)),
            Jitter::None => cap,
        }
    }

    /// The wait for a server's hint: never early, and spread over a further fifth.
    pub(crate) fn wait_for_hint(&self, hint: Duration) -> Duration {
        match self.jitter.unwrap_or_default() {
            Jitter::None => hint,
            _ => draw(hint, hint.saturating_add(hint / 5)),
        }
    }
}

/// `base × factor^steps`, or `max` where that is less or the product overflows.
fn grow(base: Duration, factor: f64, steps: u32, max: Duration) -> Duration {
    let growth = factor.max(1.0).powi(steps.try_into().unwrap_or(i32::MAX));
    if growth <= 1.0 || base.is_zero() {
        return base;
    }
    Duration::try_from_secs_f64(base.as_secs_f64() * growth).map_or(max, |cap| cap.clamp(base, max))
}

/// A uniform draw, which is seeded under [`testing::record`](crate::testing::record).
pub(crate) fn draw(low: Duration, high: Duration) -> Duration {
    thread_local! {
        // Not `rand::rng()`, which panics in a thread-local's destructor, where buffers get flushed.
        static RNG: RefCell<SmallRng> =
            RefCell::new(SmallRng::try_from_rng(&mut SysRng).expect("the system has no entropy"));
    }
    match recorder::current() {
        Some(recorder) => recorder.lock().rng.random_range(low..=high),
        None => RNG.with_borrow_mut(|rng| rng.random_range(low..=high)),
    }
}

/// The iterator of [`Policy::waits`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Waits {
    policy: Policy,
    failures: u32,
    previous: Duration,
    total: Duration,
}

impl Iterator for Waits {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        self.failures = self.failures.saturating_add(1);
        if !self.policy.allows_more_than(self.failures, false) {
            return None;
        }
        self.previous = self.policy.wait_after(self.failures, self.previous);
        self.total = self.total.saturating_add(self.previous);
        let in_time = self.policy.max_elapsed.is_none_or(|limit| self.total < limit);
        in_time.then_some(self.previous)
    }
}

impl FusedIterator for Waits {}

#[cfg(test)]
mod tests;
