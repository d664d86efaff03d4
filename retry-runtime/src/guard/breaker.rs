//! A circuit breaker that many calls share.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::telemetry;
use crate::time::{self, Instant, Mode};

/// Stops all attempts on a dependency that is down, and probes it until it is back.
///
/// A refused call gets [`Interrupted::CircuitOpen`](crate::Interrupted::CircuitOpen). An attempt
/// counts against the dependency if `on` would retry it, or if it got no answer. Any other error
/// shows that the dependency is there.
///
/// ```
/// use retry_runtime::{Breaker, retry};
/// use std::net::TcpStream;
///
/// static SEARCH: Breaker = Breaker::new();
///
/// #[retry(breaker = SEARCH)]
/// fn connect() -> std::io::Result<TcpStream> {
///     TcpStream::connect("localhost:9200")
/// }
/// ```
#[derive(Debug)]
pub struct Breaker {
    threshold: u32,
    /// One bit for each attempt in the window.
    window: u64,
    cooldown: Option<Duration>,
    /// The latest attempts, newest lowest, 1 for a failure. While healthy, a success only reads it.
    history: AtomicU64,
    /// Mirrors `state.is_some()`, so that a closed breaker takes no lock.
    is_open: AtomicBool,
    pub(super) state: Mutex<Option<Open>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    next_probe: Instant,
    /// Until then, not even a probe that was already under way gets through, or closes it.
    held_until: Option<Instant>,
    /// When it opened, or last let a probe through.
    opened: Instant,
}

impl Open {
    fn is_held(&self, now: Instant) -> bool {
        self.held_until.is_some_and(|end| now < end)
    }

    /// A breaker that a recording has opened in virtual time must not stay open until that comes.
    fn is_probe_due(&self, now: Instant) -> bool {
        now >= self.next_probe || !self.is_held(now) && now + LATER_PROBES < self.opened
    }
}

/// Tells one breaker from another, by its address.
pub(crate) type BreakerId = NonZeroUsize;

/// The terms on which an attempt was let through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pass {
    Ordinary,
    Probe,
}

/// The longest default times before a probe. Each second that a breaker stays open after its
/// dependency is back costs a second of calls, while a probe costs one request.
const FIRST_PROBE: Duration = Duration::from_millis(500);
const LATER_PROBES: Duration = Duration::from_secs(1);

/// Stands for the function in the events of a change that was made by hand.
const BY_HAND: &str = "manual";

impl Breaker {
    /// Opens when 29 of the last 32 attempts failed. It probes after 250 to 500 ms, and then every
    /// 0.5 to 1 s.
    #[must_use]
    pub const fn new() -> Self {
        let (history, is_open, state) =
            (AtomicU64::new(0), AtomicBool::new(false), Mutex::new(None));
        Self { threshold: 29, window: u32::MAX as u64, cooldown: None, history, is_open, state }
    }

    /// Opens when `failures` of the last `attempts` failed.
    ///
    /// It remembers up to 64 attempts; a longer window is shortened, at the same ratio.
    /// `failures` is held between 1 and `attempts`.
    #[must_use]
    pub const fn opens_at(mut self, failures: u32, attempts: u32) -> Self {
        const fn clamp(value: u32, most: u32) -> u32 {
            let value = if value > most { most } else { value };
            if value == 0 { 1 } else { value }
        }
        let attempts = clamp(attempts, u32::MAX / u64::BITS);
        let remembered = clamp(attempts, u64::BITS);
        self.threshold = (clamp(failures, attempts) * remembered).div_ceil(attempts);
        self.window = u64::MAX >> (u64::BITS - remembered);
        self
    }

    /// Sets a fixed time for which it refuses attempts before each probe, give or take a tenth.
    ///
    /// That is also a probe's lease: if one has not reported by then, another goes through.
    #[must_use]
    pub const fn cooldown(mut self, cooldown: Duration) -> Self {
        self.cooldown = Some(cooldown);
        self
    }

    /// Whether it has opened, and no probe has succeeded since.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    /// Refuses every attempt for at least `duration`, and then probes as usual.
    pub fn open_for(&self, duration: Duration) {
        let opened = time::now(Mode::Async);
        let end = time::after(opened, duration);
        self.change(BY_HAND, |state| {
            let open = state.unwrap_or(Open { next_probe: end, held_until: None, opened });
            Some(Open {
                next_probe: open.next_probe.max(end),
                held_until: open.held_until.max(Some(end)),
                opened,
            })
        });
    }

    /// Closes it, and forgets the failures so far.
    pub fn close(&self) {
        self.change(BY_HAND, |_| None);
    }

    pub(crate) fn id(&self) -> BreakerId {
        std::ptr::NonNull::from(self).addr()
    }

    /// Lets an attempt through while open, if a probe is due or the attempt is part of one.
    #[cold]
    pub(crate) fn admit(&self, now: Instant, is_inside_probe: bool) -> Option<Pass> {
        let mut state = self.lock();
        let Some(open) = state.as_mut() else { return Some(Pass::Ordinary) };
        if is_inside_probe {
            return (!open.is_held(now)).then_some(Pass::Probe);
        }
        open.is_probe_due(now).then(|| {
            (open.next_probe, open.opened) = (self.cooled_down(now, LATER_PROBES), now);
            Pass::Probe
        })
    }

    /// Whether an attempt at `time` would be refused, as things stand.
    pub(crate) fn refuses_at(&self, time: Instant) -> bool {
        self.lock().is_some_and(|open| !open.is_probe_due(time))
    }

    /// Takes in how an attempt of `function` went.
    #[inline]
    pub(crate) fn record(&self, pass: Pass, failed: bool, mode: Mode, function: &'static str) {
        if pass == Pass::Probe && self.is_open() {
            self.record_probe(failed, time::now(mode), function);
        // Stragglers from before it opened say nothing about the present.
        } else if (failed || self.history.load(Relaxed) != 0)
            && !self.is_open()
            && self.push(failed)
        {
            self.trip(time::now(mode), function);
        }
    }

    /// Adds an attempt to the history, and says whether that is one failure too many.
    #[cold]
    fn push(&self, failed: bool) -> bool {
        let pushed = |history: u64| (history << 1 | u64::from(failed)) & self.window;
        let (Ok(before) | Err(before)) =
            self.history.fetch_update(Relaxed, Relaxed, |it| Some(pushed(it)));
        failed && pushed(before).count_ones() >= self.threshold
    }

    #[cold]
    fn trip(&self, now: Instant, function: &'static str) {
        let open =
            Open { next_probe: self.cooled_down(now, FIRST_PROBE), held_until: None, opened: now };
        self.change(function, |state| state.or(Some(open)));
    }

    #[cold]
    fn record_probe(&self, failed: bool, now: Instant, function: &'static str) {
        self.change(function, |state| {
            let open = state.filter(|open| failed || open.is_held(now))?;
            let next_probe =
                self.cooled_down(now, LATER_PROBES).max(open.held_until.unwrap_or(now));
            Some(Open { next_probe, ..open })
        });
    }

    /// Replaces the state, and reports it if that opens or closes the breaker.
    fn change(&self, function: &'static str, change: impl FnOnce(Option<Open>) -> Option<Open>) {
        let mut state = self.lock();
        *state = change(*state);
        self.history.store(0, Relaxed);
        let (is_open, was_open) = (state.is_some(), self.is_open.swap(state.is_some(), Relaxed));
        // A subscriber may itself make a call through this breaker.
        drop(state);
        if is_open != was_open {
            telemetry::breaker_changed(function, is_open);
        }
    }

    fn cooled_down(&self, now: Instant, default: Duration) -> Instant {
        let around = |it: Duration| (it.saturating_sub(it / 10), it.saturating_add(it / 10));
        let (low, high) = self.cooldown.map_or((default / 2, default), around);
        time::after(now, time::draw(low, high))
    }

    fn lock(&self) -> MutexGuard<'_, Option<Open>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Breaker {
    fn default() -> Self {
        Self::new()
    }
}
