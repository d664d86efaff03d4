//! What `bind` tells the body.

use std::time::Duration;

use rand::TryRng;
use rand::rngs::SysRng;
use uuid::Uuid;

use crate::time::{self, Instant, Mode};

/// The running attempt, which `bind = name` gives to the body.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub(super) number: u32,
    pub(super) is_last: bool,
    pub(super) own_limit: Option<(Instant, Mode)>,
    pub(super) enclosing_limit: Option<Instant>,
    pub(super) key: Uuid,
}

impl Attempt {
    /// Which attempt this is, counted from 1. After a reset, the attempt that caused it was number 1.
    #[must_use]
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Whether `attempts`, `delays` or an enclosing `nested = "shared"` leave no attempt after this one.
    ///
    /// A permanent error, a time limit or a guard can still end the call when this is `false`.
    /// `reset_after` or `progress` can still grant more attempts when it is `true`.
    #[must_use]
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// The time until the nearest of `timeout`, `deadline` and `max_elapsed`, if one is set. The
    /// `timeout` and `deadline` of enclosing calls count too.
    #[must_use]
    pub fn time_left(&self) -> Option<Duration> {
        let limits = self.own_limit.into_iter().chain(self.enclosing_limit.zip(Some(Mode::Async)));
        limits.map(|(limit, mode)| limit.saturating_duration_since(time::now(mode))).min()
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

/// A new call's key. A generator's state would be copied into forks and restored snapshots, so each
/// key comes from the operating system, in recordings too.
///
/// # Panics
///
/// The system has no source of entropy.
#[must_use]
pub fn idempotency_key() -> Uuid {
    let mut bytes = [0; 16];
    SysRng.try_fill_bytes(&mut bytes).expect("the system has no entropy");
    uuid::Builder::from_random_bytes(bytes).into_uuid()
}
