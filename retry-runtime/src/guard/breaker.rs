//! A circuit breaker that many calls share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::identity::{GuardId, Identity};
use crate::telemetry;
use crate::time::{self, Instant, Mode};

/// The longest default times before a probe. Each second that a breaker stays open after its
/// dependency is back costs a second of calls, while a probe costs one request.
const FIRST_COOLDOWN: Duration = Duration::from_millis(500);
const LATER_COOLDOWN: Duration = Duration::from_secs(1);

/// For how many cooldowns a failure is reason to refuse. After one, a probe's result may still be due.
const COOLDOWNS_OF_EVIDENCE: u32 = 2;

/// Stands for the function in the events of a change that was made by hand.
const BY_HAND: &str = "manual";

/// Stops all attempts on a dependency that is down, and probes it until it is back.
///
/// A refused call gets [`Interrupted::CircuitOpen`](crate::Interrupted::CircuitOpen). It refuses only on
/// fresh evidence: after two cooldowns with no failure, it lets every call through until a result
/// decides. The manual says [which attempts count](crate::manual::outages#the-breaker).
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
    identity: Identity,
    name: Option<String>,
    threshold: u32,
    /// One bit for each attempt in the window.
    window: u64,
    cooldown: Option<Duration>,
    pub(super) state: Mutex<State>,
    // These mirror the state, so that a healthy breaker is only read.
    closings: AtomicU32,
    may_refuse: AtomicBool,
    is_spotless: AtomicBool,
}

#[derive(Debug)]
pub(super) struct State {
    circuit: Circuit,
    /// The end of `open_for`. Until then it refuses everything, and hears nothing.
    held_until: Option<Instant>,
    /// How often it has closed.
    closings: u32,
}

/// What the results so far say about the dependency.
#[derive(Debug)]
enum Circuit {
    /// `history` has the latest attempts, newest lowest, with 1 for a failure.
    Closed {
        history: u64,
    },
    Open {
        next_probe: Instant,
        evidence_ends: Instant,
    },
}

impl State {
    fn is_held(&self, time: Instant) -> bool {
        self.held_until.is_some_and(|end| time < end)
    }

    fn refuses_at(&self, time: Instant) -> bool {
        match self.circuit {
            _ if self.is_held(time) => true,
            Circuit::Closed { .. } => false,
            Circuit::Open { next_probe, evidence_ends } => time < next_probe.min(evidence_ends),
        }
    }

    fn close(&mut self) {
        self.circuit = Circuit::Closed { history: 0 };
        self.closings = self.closings.wrapping_add(1);
    }
}

/// Which breaker let an attempt through, when, and on what terms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    pub(crate) issuer: GuardId,
    closings: u32,
    pub(crate) is_probe: bool,
}

impl Breaker {
    /// Opens when 29 of the last 32 attempts failed. It probes after 250 to 500 ms, and then every
    /// 0.5 to 1 s.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            identity: Identity::new(),
            name: None,
            threshold: 29,
            window: u32::MAX as u64,
            cooldown: None,
            state: Mutex::new(State {
                circuit: Circuit::Closed { history: 0 },
                held_until: None,
                closings: 0,
            }),
            closings: AtomicU32::new(0),
            may_refuse: AtomicBool::new(false),
            is_spotless: AtomicBool::new(true),
        }
    }

    /// [`new`](Self::new), with a name for its events and metrics, such as the host that it guards.
    ///
    /// ```
    /// let host = String::from("search.internal");
    /// let breaker = retry_runtime::Breaker::named(&host).opens_at(10, 20);
    /// ```
    #[must_use]
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::new() }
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

    /// Sets a fixed time from one probe to the next, give or take a tenth.
    #[must_use]
    pub const fn cooldown(mut self, cooldown: Duration) -> Self {
        self.cooldown = Some(cooldown);
        self
    }

    /// Whether it is held by [`open_for`](Self::open_for), or has opened and no probe has succeeded since.
    pub fn is_open(&self) -> bool {
        let state = self.lock();
        matches!(state.circuit, Circuit::Open { .. }) || state.is_held(time::now(Mode::Async))
    }

    /// Refuses every attempt for at least `duration`, and counts no result in that time. Afterwards it
    /// is as it was before.
    pub fn open_for(&self, duration: Duration) {
        let now = time::now(Mode::Async);
        let end = time::after(now, duration);
        self.change(BY_HAND, now, |state| state.held_until = state.held_until.max(Some(end)));
    }

    /// Closes it, ends any hold, and forgets the failures so far.
    pub fn close(&self) {
        self.change(BY_HAND, time::now(Mode::Async), |state| {
            state.held_until = None;
            state.close();
        });
    }

    #[inline]
    pub(crate) fn id(&self) -> GuardId {
        self.identity.get()
    }

    /// Lets an attempt of `function` through, or refuses it.
    ///
    /// To refuse the calls that a probe makes would fail every probe, so they count as part of it.
    #[inline]
    pub(crate) fn admit(
        &self,
        function: &'static str,
        mode: Mode,
        is_inside_probe: impl FnOnce() -> bool,
    ) -> Option<Pass> {
        if self.may_refuse.load(Relaxed) {
            return self.admit_while_open(function, time::now(mode), is_inside_probe());
        }
        Some(Pass { issuer: self.id(), closings: self.closings.load(Relaxed), is_probe: false })
    }

    #[cold]
    fn admit_while_open(
        &self,
        function: &'static str,
        now: Instant,
        is_inside_probe: bool,
    ) -> Option<Pass> {
        self.change(function, now, |state| {
            if state.is_held(now) || state.refuses_at(now) && !is_inside_probe {
                return None;
            }
            let mut pass = Pass { issuer: self.id(), closings: state.closings, is_probe: false };
            if let Circuit::Open { next_probe, .. } = &mut state.circuit {
                pass.is_probe = true;
                if !is_inside_probe {
                    *next_probe = self.cooled_down(now, LATER_COOLDOWN);
                }
            }
            Some(pass)
        })
    }

    /// Whether an attempt after `wait` would be refused, as things stand.
    pub(crate) fn refuses_after(&self, wait: Duration, mode: Mode) -> bool {
        self.may_refuse.load(Relaxed) && self.lock().refuses_at(time::after(time::now(mode), wait))
    }

    /// What is left of `open_for`.
    pub(crate) fn hold_left(&self, mode: Mode) -> Option<Duration> {
        self.lock().held_until?.checked_duration_since(time::now(mode))
    }

    /// Takes in how the attempt of `function` that holds `pass` went.
    #[inline]
    pub(crate) fn record(&self, pass: Pass, failed: bool, function: &'static str, mode: Mode) {
        if failed || !self.is_spotless.load(Relaxed) {
            self.weigh(pass, failed, function, time::now(mode));
        }
    }

    #[cold]
    fn weigh(&self, pass: Pass, failed: bool, function: &'static str, now: Instant) {
        let cooldown = self.cooldown.unwrap_or(LATER_COOLDOWN);
        let fresh_until = time::after(now, cooldown.saturating_mul(COOLDOWNS_OF_EVIDENCE));
        self.change(function, now, |state| {
            // An attempt from before it last closed tells of an outage that is over.
            if pass.closings != state.closings || state.is_held(now) {
                return;
            }
            match &mut state.circuit {
                Circuit::Closed { history } => {
                    *history = (*history << 1 | u64::from(failed)) & self.window;
                    if failed && history.count_ones() >= self.threshold {
                        let next_probe = self.cooled_down(now, FIRST_COOLDOWN);
                        state.circuit = Circuit::Open { next_probe, evidence_ends: fresh_until };
                    }
                }
                // The next probe is not put off: those of a hung dependency have to overlap, or the
                // evidence would run out between two of their timeouts.
                Circuit::Open { evidence_ends, .. } if failed => *evidence_ends = fresh_until,
                Circuit::Open { .. } if pass.is_probe => state.close(),
                // A success that began before it opened says nothing about the present.
                Circuit::Open { .. } => {}
            }
        });
    }

    /// Changes the state and its mirrors, and reports it if that opens or closes the breaker.
    fn change<R>(
        &self,
        function: &'static str,
        now: Instant,
        change: impl FnOnce(&mut State) -> R,
    ) -> R {
        let mut state = self.lock();
        let changed = change(&mut state);
        self.publish(state, function, now);
        changed
    }

    fn publish(&self, state: MutexGuard<'_, State>, function: &'static str, now: Instant) {
        let is_open = matches!(state.circuit, Circuit::Open { .. }) || state.is_held(now);
        let was_open = self.may_refuse.swap(is_open, Relaxed);
        self.is_spotless.store(matches!(state.circuit, Circuit::Closed { history: 0 }), Relaxed);
        self.closings.store(state.closings, Relaxed);
        // A subscriber may itself make a call through this breaker.
        drop(state);
        if is_open != was_open {
            telemetry::breaker_changed(function, self.name.as_deref(), is_open);
        }
    }

    fn cooled_down(&self, now: Instant, default: Duration) -> Instant {
        let (shortest, longest) = match self.cooldown {
            Some(set) => (set.saturating_sub(set / 10), set.saturating_add(set / 10)),
            None => (default / 2, default),
        };
        time::after(
            now,
            Duration::from_nanos(time::draw(time::nanos(shortest), time::nanos(longest))),
        )
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Breaker {
    fn default() -> Self {
        Self::new()
    }
}
