//! What `bind` tells the body.

use std::time::Duration;

use uuid::Uuid;

use crate::time::Clock;
use crate::time::platform::Instant;

/// The running attempt, which `bind = name` gives to the body.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub(crate) number: u32,
    pub(crate) is_last: bool,
    pub(crate) nearest_limit: Option<Instant>,
    pub(crate) clock: Clock,
    pub(crate) key: Uuid,
}

impl Attempt {
    /// Which attempt this is, counted from 1.
    #[must_use]
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Whether `attempts`, `delays` or the nesting rule leave no attempt after this one.
    ///
    /// A permanent error, a time limit or a guard can still end the call when this is `false`.
    #[must_use]
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// The time until the nearest of `timeout`, `deadline` and `max_elapsed`, if one is set.
    #[must_use]
    pub fn time_left(&self) -> Option<Duration> {
        Some(self.nearest_limit?.saturating_duration_since(self.clock.now()))
    }

    /// A random UUID that is the same on every attempt of this call, and new for the next call.
    ///
    /// Each attempt of an enclosing retried function makes a new call, and so a new key. Take the
    /// key in the outermost retried function, and pass it down.
    #[must_use]
    pub fn idempotency_key(&self) -> Uuid {
        self.key
    }
}

/// A new call's key. It is never seeded: two recordings must not look like one payment.
#[must_use]
pub fn idempotency_key() -> Uuid {
    uuid::Builder::from_random_bytes(rand::random::<u128>().to_ne_bytes()).into_uuid()
}
