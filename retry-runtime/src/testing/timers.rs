//! Virtual time, and the timers that wait for it.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use super::watch::{self, Given};
use crate::time::Instant;

#[derive(Clone)]
pub(super) struct Timers(Arc<Mutex<Timeline>>);

struct Timeline {
    now: Instant,
    pending: BTreeMap<TimerKey, Waker>,
    timers_made: u64,
    /// The wakers that attempts have kept, by the time at which those attempts are cut off.
    work: BTreeMap<Instant, Vec<Given>>,
}

/// Of timers that end together, a cut-off comes first, so that it can hold the clock back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// A `timeout` or `deadline`, which passes in real time at `real_end`.
    CutOff {
        real_end: Instant,
    },
    Sleep,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TimerKey {
    pub(super) end: Instant,
    pub(super) purpose: Purpose,
    serial: u64,
}

impl Timers {
    pub(super) fn new(now: Instant) -> Self {
        let state =
            Timeline { now, pending: BTreeMap::new(), timers_made: 0, work: BTreeMap::new() };
        Self(Arc::new(state.into()))
    }

    fn lock(&self) -> MutexGuard<'_, Timeline> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn now(&self) -> Instant {
        self.lock().now
    }

    /// A timer that fires when someone else moves the clock.
    pub(super) fn timer(&self, end: Instant, purpose: Purpose) -> VirtualTimer {
        let mut state = self.lock();
        state.timers_made += 1;
        VirtualTimer {
            timers: self.clone(),
            key: TimerKey { end, purpose, serial: state.timers_made },
        }
    }

    pub(super) fn next(&self) -> Option<TimerKey> {
        self.lock().pending.keys().next().copied()
    }

    /// Notes a poll of an attempt that is cut off at `end`.
    pub(super) fn note_work(&self, end: Instant, waker: Given) {
        if waker.is_kept() {
            self.lock().work.entry(end).or_default().push(waker);
        }
    }

    /// Whether an attempt that is cut off at `end` may yet be woken by something real.
    pub(super) fn has_work_until(&self, end: Instant) -> bool {
        let mut state = self.lock();
        let Some(wakers) = state.work.get_mut(&end) else { return false };
        while wakers.last().is_some_and(|waker| !waker.is_kept()) {
            wakers.pop();
        }
        !wakers.is_empty()
    }

    pub(super) fn advance_to(&self, time: Instant) {
        let mut state = self.lock();
        state.now = state.now.max(time);
        state.work = state.work.split_off(&time);
        while let Some(due) = state.pending.first_entry().filter(|timer| timer.key().end <= time) {
            due.remove().wake();
        }
    }
}

pub(super) struct VirtualTimer {
    timers: Timers,
    key: TimerKey,
}

impl Future for VirtualTimer {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.timers.lock();
        if state.now >= self.key.end {
            return Poll::Ready(());
        }
        state.pending.insert(self.key, watch::unwatched(cx.waker()));
        Poll::Pending
    }
}

impl Drop for VirtualTimer {
    fn drop(&mut self) {
        self.timers.lock().pending.remove(&self.key);
    }
}
