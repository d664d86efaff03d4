//! A limit on retries that many calls share.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::identity::{GuardId, Identity};
use crate::time::Instant;

/// A retry that works shows that retries work, so it earns several, and a recovery speeds up as it goes.
const RETRIES_EARNED_BY_A_RETRY: u64 = 3;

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
    identity: Identity,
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
            identity: Identity::new(),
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

    pub(crate) fn id(&self) -> GuardId {
        self.identity.get()
    }

    #[inline]
    pub(crate) fn earn(&self, was_retry: bool) {
        self.repay(if was_retry { RETRIES_EARNED_BY_A_RETRY * self.price() } else { 1 });
    }

    /// Takes one retry, if there is one.
    pub(crate) fn withdraw(&self, now: Instant) -> bool {
        self.refill(now);
        let most_debt = u64::from(self.capacity) * self.price();
        let borrow = |debt: u64| Some(debt + self.price()).filter(|debt| *debt <= most_debt);
        self.debt.fetch_update(Relaxed, Relaxed, borrow).is_ok()
    }

    /// Credits the retries that time has earned.
    fn refill(&self, now: Instant) {
        let mut refilled = self.refilled.lock().unwrap_or_else(PoisonError::into_inner);
        let since = *refilled.get_or_insert(now);
        let elapsed = now.saturating_duration_since(since);
        let intervals = match elapsed.as_nanos().checked_div(self.refill_every.as_nanos()) {
            Some(intervals) => u32::try_from(intervals).unwrap_or(u32::MAX),
            None => u32::MAX,
        };
        let is_full = self.repay(u64::from(intervals) * self.price());
        // Time spent full earns nothing.
        *refilled = Some(if is_full { now } else { since + self.refill_every * intervals });
    }

    /// Lowers the debt, and says whether that has cleared it.
    #[inline]
    fn repay(&self, credit: u64) -> bool {
        let lower = |debt: u64| (debt > 0).then(|| debt.saturating_sub(credit));
        let (Ok(debt) | Err(debt)) = self.debt.fetch_update(Relaxed, Relaxed, lower);
        debt <= credit
    }

    /// What one retry costs, in successes.
    #[inline]
    fn price(&self) -> u64 {
        self.successes_per_retry.into()
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new()
    }
}
