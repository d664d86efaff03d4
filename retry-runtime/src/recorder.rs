//! The virtual clock and seeded jitter behind [`testing`](crate::testing).

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::clock::{self, Clock, Timer};
use crate::platform::Instant;

thread_local! {
    /// Set only while a recording is polled, so that it never reaches another test or task.
    static CURRENT: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

pub(crate) fn current() -> Option<Recorder> {
    CURRENT.with_borrow(Clone::clone)
}

#[derive(Clone)]
pub(crate) struct Recorder(Arc<Mutex<State>>);

pub(crate) struct State {
    pub(crate) now: Instant,
    pub(crate) rng: Xoshiro256PlusPlus,
    pub(crate) waits: Vec<Duration>,
    timers: BTreeMap<TimerKey, Waker>,
    timers_made: u64,
}

/// What a timer is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alarm {
    Sleep,
    /// A `timeout` or `deadline`, which races an attempt that may be doing real I/O.
    Cutoff,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerKey {
    pub(crate) end: Instant,
    pub(crate) alarm: Alarm,
    serial: u64,
}

impl Recorder {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            now: Clock::Async.now(),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            waits: Vec::new(),
            timers: BTreeMap::new(),
            timers_made: 0,
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` with this as the thread's recorder.
    pub(crate) fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<Recorder>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    pub(crate) fn timer(self, end: Instant, alarm: Alarm) -> Timer {
        let mut state = self.lock();
        state.timers_made += 1;
        let serial = state.timers_made;
        drop(state);
        let key = TimerKey { end, alarm, serial };
        Timer::new(VirtualTimer { recorder: self, key })
    }

    pub(crate) fn sleep(self, duration: Duration) -> Timer {
        let end = clock::after(self.lock().now, duration);
        self.timer(end, Alarm::Sleep)
    }

    /// Records a blocking wait and moves the clock past it.
    pub(crate) fn skip(&self, wait: Duration) {
        self.lock().waits.push(wait);
        let end = clock::after(self.lock().now, wait);
        self.advance_to(end);
    }

    pub(crate) fn next_timer(&self) -> Option<TimerKey> {
        self.lock().timers.keys().next().copied()
    }

    pub(crate) fn advance_to(&self, time: Instant) {
        let mut state = self.lock();
        state.now = state.now.max(time);
        while let Some(due) = state.timers.first_entry().filter(|timer| timer.key().end <= time) {
            due.remove().wake();
        }
    }
}

struct VirtualTimer {
    recorder: Recorder,
    key: TimerKey,
}

impl Future for VirtualTimer {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.recorder.lock();
        if state.now >= self.key.end {
            return Poll::Ready(());
        }
        state.timers.insert(self.key, cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for VirtualTimer {
    fn drop(&mut self) {
        self.recorder.lock().timers.remove(&self.key);
    }
}
