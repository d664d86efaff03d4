//! A limit on retries that many calls share.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::time::Instant;

/// A stock of retries for all calls to one dependency, so that an outage does not multiply them.
///
/// Each retry is paid for after its wait. One that cannot be is skipped, and the call goes on to its
/// next wait, by when the stock may have recovered. A first attempt is never refused.
///
/// ```
/// use retry_runtime::{Budget, retry};
/// use std::net::TcpStream;
///
/// static SEARCH: Budget = Budget::new();
///
/// #[retry(budget = SEARCH)]
/// fn connect() -> std::io::Result<TcpStream> {
///     TcpStream::connect("localhost:9200")
/// }
/// ```
#[derive(Debug)]
pub struct Budget {
    capacity: u32,
    successes_per_retry: u32,
    refill_every: Duration,
    /// How many successes short of full it is. Zero while healthy, so a success only reads it.
    debt: AtomicU64,
    /// The time up to which refills have been credited.
    pub(super) refilled: Mutex<Option<Instant>>,
}

impl Budget {
    /// Starts with 30 retries and never holds more. Earns one per 10 first attempts that succeed, one
    /// a second, and three for each retry that succeeds.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            capacity: 30,
            successes_per_retry: 10,
            refill_every: Duration::from_secs(1),
            debt: AtomicU64::new(0),
            refilled: Mutex::new(None),
        }
    }

    /// Sets how many retries it starts with, and holds at most.
    #[must_use]
    pub const fn capacity(mut self, retries: u32) -> Self {
        self.capacity = retries;
        self
    }

    /// Sets how many calls that succeed at their first attempt earn one retry. Zero counts as one.
    #[must_use]
    pub const fn successes_per_retry(mut self, successes: u32) -> Self {
        self.successes_per_retry = if successes == 0 { 1 } else { successes };
        self
    }

    /// Sets the time that earns one retry, which keeps a quiet client able to retry.
    #[must_use]
    pub const fn refill_every(mut self, interval: Duration) -> Self {
        self.refill_every = interval;
        self
    }

    #[inline]
    pub(crate) fn earn(&self, was_retry: bool) {
        // A retry that works shows that retries work, so a recovery speeds up as it goes.
        let credit = if was_retry { 3 * u64::from(self.successes_per_retry) } else { 1 };
        _ = self
            .debt
            .fetch_update(Relaxed, Relaxed, |debt| (debt > 0).then(|| debt.saturating_sub(credit)));
    }

    /// Takes one retry, if there is one.
    pub(crate) fn withdraw(&self, now: Instant) -> bool {
        let price = u64::from(self.successes_per_retry);
        let limit = u64::from(self.capacity) * price;
        let mut refilled = self.refilled.lock().unwrap_or_else(PoisonError::into_inner);
        let since = refilled.get_or_insert(now);
        // It lies ahead if a recording has left it there, in virtual time.
        *since = now.min(*since);
        let intervals = (now.saturating_duration_since(*since).as_nanos())
            .checked_div(self.refill_every.as_nanos())
            .and_then(|intervals| u32::try_from(intervals).ok())
            .unwrap_or(u32::MAX);
        let credit = u64::from(intervals) * price;
        let (Ok(debt) | Err(debt)) =
            self.debt.fetch_update(Relaxed, Relaxed, |debt| Some(debt.saturating_sub(credit)));
        // Time spent full earns nothing.
        *since = if debt <= credit { now } else { *since + self.refill_every * intervals };
        self.debt
            .fetch_update(Relaxed, Relaxed, |debt| Some(debt + price).filter(|debt| *debt <= limit))
            .is_ok()
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new()
    }
}
