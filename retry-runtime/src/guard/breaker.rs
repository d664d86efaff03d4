//! A circuit breaker that many calls share.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::time::{self, Instant, Mode};

/// Stops all attempts on a dependency that keeps failing, and probes it until it is back.
///
/// A refused call gets [`Interrupted::CircuitOpen`](crate::Interrupted::CircuitOpen). Permanent
/// errors do not open it: they show that the dependency answers.
///
/// ```
/// use retry_runtime::{Breaker, retry};
///
/// static SEARCH: Breaker = Breaker::new();
///
/// #[retry(breaker = SEARCH)]
/// async fn search(query: &str) -> std::io::Result<Vec<String>> {
///     # Ok(vec![query.to_owned()]) /*
///     ...
///     # */
/// }
/// ```
#[derive(Debug)]
pub struct Breaker {
    threshold: u32,
    /// One bit for each attempt in the window.
    window: u64,
    cooldown: Duration,
    /// The latest attempts, newest lowest, 1 for a failure. While healthy, a success only reads it.
    history: AtomicU64,
    /// Mirrors `next_probe.is_some()`, so that a closed breaker takes no lock.
    open: AtomicBool,
    next_probe: Mutex<Option<Instant>>,
}

/// Tells one breaker from another, by its address.
pub(crate) type BreakerId = NonZeroUsize;

/// The terms on which an attempt was let through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pass {
    Ordinary,
    Probe,
}

impl Breaker {
    /// Opens when 10 of the last 20 attempts failed transiently, and probes after about 5 s.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            threshold: 0,
            window: 0,
            cooldown: Duration::from_secs(5),
            history: AtomicU64::new(0),
            open: AtomicBool::new(false),
            next_probe: Mutex::new(None),
        }
        .opens_at(10, 20)
    }

    /// Opens when `failures` of the last `attempts` failed transiently.
    ///
    /// It remembers up to 64 attempts; a longer window is shortened, at the same ratio.
    /// `failures` is held between 1 and `attempts`.
    #[must_use]
    pub const fn opens_at(mut self, failures: u32, attempts: u32) -> Self {
        const fn clamp(value: u32, most: u32) -> u32 {
            if value == 0 {
                1
            } else if value > most {
                most
            } else {
                value
            }
        }
        let attempts = clamp(attempts, u32::MAX / u64::BITS);
        let remembered = clamp(attempts, u64::BITS);
        self.threshold = (clamp(failures, attempts) * remembered).div_ceil(attempts);
        self.window = u64::MAX >> (u64::BITS - remembered);
        self
    }

    /// Sets how long it refuses attempts before each probe, give or take a tenth.
    ///
    /// That is also a probe's lease: if one has not reported by then, another goes through.
    #[must_use]
    pub const fn cooldown(mut self, cooldown: Duration) -> Self {
        self.cooldown = cooldown;
        self
    }

    /// Whether it has opened, and no probe has succeeded since.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.open.load(Relaxed)
    }

    pub(crate) fn id(&self) -> BreakerId {
        std::ptr::NonNull::from(self).addr()
    }

    /// Lets an attempt through while open, if a probe is due.
    #[cold]
    pub(crate) fn admit(&self, now: Instant) -> Option<Pass> {
        match &mut *self.lock() {
            None => Some(Pass::Ordinary),
            Some(next_probe) if now < *next_probe => None,
            Some(next_probe) => {
                *next_probe = self.cooled_down(now);
                Some(Pass::Probe)
            }
        }
    }

    /// Whether an attempt at `time` would be refused, as things stand.
    pub(crate) fn refuses_at(&self, time: Instant) -> bool {
        self.lock().is_some_and(|next_probe| time < next_probe)
    }

    #[inline]
    pub(crate) fn record(&self, pass: Pass, failed: bool, mode: Mode) {
        if failed || pass == Pass::Probe || self.history.load(Relaxed) != 0 {
            self.record_unhealthy(pass, failed, mode);
        }
    }

    #[cold]
    fn record_unhealthy(&self, pass: Pass, failed: bool, mode: Mode) {
        if self.is_open() {
            // Stragglers from before it opened say nothing about the present.
            if pass == Pass::Probe {
                self.set_open(failed, mode);
            }
            return;
        }
        let push = |history: u64| (history << 1 | u64::from(failed)) & self.window;
        let (Ok(before) | Err(before)) =
            self.history.fetch_update(Relaxed, Relaxed, |history| Some(push(history)));
        if failed && push(before).count_ones() >= self.threshold {
            self.set_open(true, mode);
        }
    }

    fn set_open(&self, open: bool, mode: Mode) {
        let mut next_probe = self.lock();
        *next_probe = open.then(|| self.cooled_down(time::now(mode)));
        self.history.store(0, Relaxed);
        self.open.store(open, Relaxed);
    }

    fn cooled_down(&self, now: Instant) -> Instant {
        let spread = self.cooldown / 10;
        let (low, high) =
            (self.cooldown.saturating_sub(spread), self.cooldown.saturating_add(spread));
        time::after(now, time::draw(low, high))
    }

    fn lock(&self) -> MutexGuard<'_, Option<Instant>> {
        self.next_probe.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Breaker {
    fn default() -> Self {
        Self::new()
    }
}
