//! `Policy` and its builder.

use std::time::Duration;

/// How a wait is drawn below its cap `c`, so that clients do not return together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Jitter {
    /// 0 to `c`.
    #[default]
    Full,
    /// `c`/2 to `c`.
    Equal,
    /// `c` to 2`c`; once 2`c` passes `max`, `max`/2 to `max`.
    Additive,
    /// `base` to three times the previous wait, and at most `max`.
    Decorrelated,
    /// Exactly `c`.
    None,
}

/// How a function's retries combine with those of the retried calls inside it.
///
/// A function that sets neither obeys an enclosing [`Shared`](Self::Shared), and imposes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nested {
    /// From its second attempt on, retried calls anywhere inside it make a single attempt.
    Shared,
    /// It keeps all its attempts inside a `Shared` function, and so do the calls inside it.
    Independent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Attempts {
    AtMost(u32),
    Unlimited,
}

/// Retry settings that can be shared, built in a `const` or read from a config file.
///
/// No value makes a call panic: 0 attempts runs once, a `base` above `max` is capped, and a
/// `factor` below 1 counts as 1.
///
/// ```
/// use retry_runtime::{Policy, retry};
/// use std::time::Duration;
///
/// const PATIENT: Policy = Policy::new().attempts(8).base(Duration::from_secs(1));
///
/// #[retry(policy = PATIENT, max = "10s")]
/// fn read_lease() -> std::io::Result<String> {
///     std::fs::read_to_string("lease")
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Policy {
    // `None` is "not set", so that a written policy can be the base layer of a configuration.
    pub(super) attempts: Option<Attempts>,
    pub(super) base: Option<Duration>,
    pub(super) factor: Option<f64>,
    pub(super) max: Option<Duration>,
    pub(super) jitter: Option<Jitter>,
    pub(super) max_retry_after: Option<Duration>,
    pub(crate) max_elapsed: Option<Duration>,
    pub(crate) reset_after: Option<Duration>,
    pub(crate) nested: Option<Nested>,
}

impl Policy {
    /// The defaults: 3 attempts, and waits of up to 200 ms, then 400 ms, with full jitter.
    pub const fn new() -> Self {
        Self {
            attempts: None,
            base: None,
            factor: None,
            max: None,
            jitter: None,
            max_retry_after: None,
            max_elapsed: None,
            reset_after: None,
            nested: None,
        }
    }

    /// Sets how often the body may run, the first time included. The default is 3.
    pub const fn attempts(mut self, attempts: u32) -> Self {
        self.attempts = Some(Attempts::AtMost(attempts));
        self
    }

    /// Allows any number of attempts, bounded by [`max_elapsed`](Self::max_elapsed) alone.
    pub const fn unlimited_within(self, max_elapsed: Duration) -> Self {
        unlimited(self).max_elapsed(max_elapsed)
    }

    /// Sets the cap on the first wait. The default is 200 ms.
    pub const fn base(mut self, base: Duration) -> Self {
        self.base = Some(base);
        self
    }

    /// Sets how much the cap grows with each failure. The default is 2.
    pub const fn factor(mut self, factor: f64) -> Self {
        self.factor = Some(factor);
        self
    }

    /// Sets the longest computed wait. The default is 25 times `base`.
    pub const fn max(mut self, max: Duration) -> Self {
        self.max = Some(max);
        self
    }

    /// Sets how waits are spread. The default is [`Jitter::Full`].
    pub const fn jitter(mut self, jitter: Jitter) -> Self {
        self.jitter = Some(jitter);
        self
    }

    /// Sets the longest server hint that is waited out; a longer one ends the call at once.
    /// The default is 60 s, or `max` if that is longer.
    pub const fn max_retry_after(mut self, max_retry_after: Duration) -> Self {
        self.max_retry_after = Some(max_retry_after);
        self
    }

    /// Begins no wait that would end this long after the call began, or later.
    /// A running attempt is left alone.
    pub const fn max_elapsed(mut self, max_elapsed: Duration) -> Self {
        self.max_elapsed = Some(max_elapsed);
        self
    }

    /// Counts an attempt that ran at least this long before it failed as attempt 1, so that the
    /// count, the waits and `max_elapsed` start afresh.
    pub const fn reset_after(mut self, reset_after: Duration) -> Self {
        self.reset_after = Some(reset_after);
        self
    }

    /// Sets how its retries combine with those of other layers. By default, it imposes nothing.
    pub const fn nested(mut self, nested: Nested) -> Self {
        self.nested = Some(nested);
        self
    }

    /// Fills in what this policy leaves unset from `base`.
    ///
    /// ```
    /// use retry_runtime::Policy;
    ///
    /// let configured = Policy::new().attempts(8).factor(1.5);
    /// assert_eq!(Policy::new().attempts(2).or(configured), configured.attempts(2));
    /// ```
    pub const fn or(self, base: Self) -> Self {
        /// `Option::or`, which is not yet `const`.
        const fn or<T: Copy>(own: Option<T>, base: Option<T>) -> Option<T> {
            if own.is_some() { own } else { base }
        }
        Self {
            attempts: or(self.attempts, base.attempts),
            base: or(self.base, base.base),
            factor: or(self.factor, base.factor),
            max: or(self.max, base.max),
            jitter: or(self.jitter, base.jitter),
            max_retry_after: or(self.max_retry_after, base.max_retry_after),
            max_elapsed: or(self.max_elapsed, base.max_elapsed),
            reset_after: or(self.reset_after, base.reset_after),
            nested: or(self.nested, base.nested),
        }
    }

    pub(super) fn first_cap(&self) -> Duration {
        self.base.unwrap_or(Duration::from_millis(200))
    }

    pub(super) fn longest_wait(&self) -> Duration {
        self.max.unwrap_or_else(|| self.first_cap().saturating_mul(25))
    }

    pub(super) fn longest_hint(&self) -> Duration {
        self.max_retry_after.unwrap_or_else(|| self.longest_wait().max(Duration::from_secs(60)))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::new()
    }
}

/// `attempts = "unlimited"`. The attribute has checked that something else ends the call.
pub const fn unlimited(mut policy: Policy) -> Policy {
    policy.attempts = Some(Attempts::Unlimited);
    policy
}
