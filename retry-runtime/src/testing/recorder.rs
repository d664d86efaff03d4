//! One recording's virtual clock and seeded jitter.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Context;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::timers::{Purpose, Timers, VirtualTimer};
use super::{driver, watch};
use crate::policy::ZERO_WAIT_COUNTS_AS;
use crate::time::{self, Clock, Instant, Mode, Signal, Timer};

/// How many zero waits in a row take no time. A loop of more has to reach its time limit too.
const FREE_ZERO_WAITS: usize = 1000;

thread_local! {
    /// Set only while a recording is polled, so that it never reaches another test or task.
    /// It is empty when the thread ends, and so needs no destructor.
    static CURRENT: RefCell<ManuallyDrop<Option<Recorder>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

#[derive(Clone)]
pub(super) struct Recorder {
    pub(super) timers: Timers,
    /// What was recorded: a future, which has a [`driver`] around it, or a closure.
    mode: Mode,
    log: Arc<Mutex<Log>>,
}

struct Log {
    rng: Xoshiro256PlusPlus,
    waits: Vec<Duration>,
    zero_waits_in_a_row: usize,
}

impl Recorder {
    pub(super) fn new(seed: u64, mode: Mode) -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let log = Log { rng, waits: Vec::new(), zero_waits_in_a_row: 0 };
        Self { timers: Timers::new(time::now(Mode::Async)), mode, log: Arc::new(log.into()) }
    }

    pub(super) fn current() -> Option<Self> {
        CURRENT.with_borrow(|current| Option::clone(current))
    }

    /// Runs `work` with this as the thread's clock.
    pub(super) fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<Recorder>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.with_borrow_mut(|current| mem::swap(&mut **current, &mut self.0));
            }
        }
        let _restore = Restore(CURRENT.with_borrow_mut(|current| current.replace(self.clone())));
        time::with_clock(&VirtualClock, work)
    }

    pub(super) fn take_waits(&self) -> Vec<Duration> {
        mem::take(&mut self.log().waits)
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a wait that begins now, and returns its end.
    fn record(&self, wait: Duration) -> Instant {
        let mut log = self.log();
        log.waits.push(wait);
        log.zero_waits_in_a_row = if wait.is_zero() { log.zero_waits_in_a_row + 1 } else { 0 };
        let is_endless = log.zero_waits_in_a_row > FREE_ZERO_WAITS;
        time::after(self.timers.now(), if is_endless { ZERO_WAIT_COUNTS_AS } else { wait })
    }

    /// Under a closure that runs its own executor, a timer has to move the clock itself.
    fn boxed(&self, timer: VirtualTimer) -> Timer {
        match self.mode {
            Mode::Async => Box::pin(timer),
            Mode::Blocking => Box::pin(driver::drive(self.timers.clone(), timer)),
        }
    }
}

/// The clock of whichever recording the thread is in.
struct VirtualClock;

fn recorder() -> Recorder {
    Recorder::current().expect("`scope` sets the recorder along with the clock")
}

impl Clock for VirtualClock {
    fn now(&self) -> Instant {
        recorder().timers.now()
    }

    fn wait(&self, duration: Duration) -> Timer {
        let recorder = recorder();
        let end = recorder.record(duration);
        if end == recorder.timers.now() {
            return Box::pin(time::yield_now());
        }
        recorder.boxed(recorder.timers.timer(end, Purpose::Sleep))
    }

    fn wait_blocking(&self, duration: Duration, stop: &mut dyn Signal) {
        let recorder = recorder();
        let (end, timers) = (recorder.record(duration), recorder.timers);
        // Timer by timer, since one of them may be what fires `stop`.
        while timers.now() < end && !stop.has_fired() {
            timers.advance_to(timers.next().map_or(end, |next| next.end.min(end)));
        }
    }

    fn cutoff_timer(&self, end: Instant) -> Timer {
        let recorder = recorder();
        let length = end.saturating_duration_since(recorder.timers.now());
        let real_end = time::after(Instant::now(), length);
        recorder.boxed(recorder.timers.timer(end, Purpose::CutOff { real_end }))
    }

    fn poll_until(
        &self,
        end: Instant,
        cx: &mut Context<'_>,
        poll: &mut dyn FnMut(&mut Context<'_>),
    ) {
        let kept = watch::poll_watched(cx, poll);
        recorder().timers.note_work(end, kept);
    }

    fn draw(&self, most: u64) -> u64 {
        recorder().log().rng.random_range(0..=most)
    }
}
