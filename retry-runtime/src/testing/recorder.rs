//! The virtual clock and seeded jitter behind [`testing`](crate::testing).

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem::{self, ManuallyDrop};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::call::race::{Cancel, Signal};
use crate::time::platform::{self, Instant};
use crate::time::{self, Clock, Timer};

/// The real time after which the clock moves on although work may be going on. Nothing else tells
/// a hung attempt from one that is talking to a test server.
const PATIENCE: Duration = Duration::from_millis(250);

thread_local! {
    /// Set only while a recording is polled, so that it never reaches another test or task.
    /// It is empty when the thread ends, and so needs no destructor.
    static CURRENT: RefCell<ManuallyDrop<Option<Recorder>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

pub(crate) fn current() -> Option<Recorder> {
    CURRENT.with_borrow(|current| Option::clone(current))
}

fn replace_current(recorder: Option<Recorder>) -> Option<Recorder> {
    CURRENT.with_borrow_mut(|current| mem::replace(&mut **current, recorder))
}

#[derive(Clone)]
pub(crate) struct Recorder(Arc<Mutex<State>>);

pub(crate) struct State {
    pub(crate) now: Instant,
    pub(crate) rng: Xoshiro256PlusPlus,
    pub(crate) waits: Vec<Duration>,
    timers: BTreeMap<TimerKey, Waker>,
    timers_made: u64,
    /// What was recorded: a future, which [`Recorder::drive`] runs, or a closure.
    kind: Clock,
}

/// What a timer is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alarm {
    Sleep,
    /// A `timeout` or `deadline`, which races an attempt that may be doing real I/O.
    Cutoff,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TimerKey {
    end: Instant,
    alarm: Alarm,
    serial: u64,
}

impl Recorder {
    pub(crate) fn new(seed: u64, kind: Clock) -> Self {
        Self(Arc::new(Mutex::new(State {
            now: Clock::Async.now(),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            waits: Vec::new(),
            timers: BTreeMap::new(),
            timers_made: 0,
            kind,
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
                replace_current(self.0.take());
            }
        }
        let _restore = Restore(replace_current(Some(self.clone())));
        work()
    }

    /// Runs `future`, and moves the clock to the next timer whenever it has nothing else to do.
    pub(crate) async fn drive<F: Future>(self, future: F) -> F::Output {
        let mut future = pin!(future);
        let activity = Arc::new(Activity::default());
        let waker = Waker::from(activity.clone());
        let mut busy_since = None;
        loop {
            activity.reset();
            let poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
            if let Poll::Ready(output) = self.scope(poll) {
                return output;
            }
            // Lets the executor deliver the wake-ups that it has put off.
            platform::yield_now().await;
            let Some(next) = self.next_timer() else {
                activity.woken(&mut ()).await;
                continue;
            };
            busy_since.take_if(|(timer, _)| *timer != next);
            let give_up_at = busy_since.get_or_insert_with(|| (next, Instant::now())).1 + PATIENCE;
            if next.alarm == Alarm::Cutoff {
                let patience = pin!(platform::real_sleep_until(give_up_at));
                activity.woken(&mut Cancel::new(patience)).await;
            }
            if !activity.is_woken() || Instant::now() >= give_up_at {
                self.advance_to(next.end);
            }
        }
    }

    /// A timer that fires when someone else moves the clock.
    pub(crate) fn passive_timer(&self, end: Instant, alarm: Alarm) -> Timer {
        let mut state = self.lock();
        state.timers_made += 1;
        let key = TimerKey { end, alarm, serial: state.timers_made };
        Timer::new(VirtualTimer { recorder: self.clone(), key })
    }

    /// A call's timer. Under a closure that runs its own executor, it has to move the clock itself.
    pub(crate) fn timer(self, end: Instant, alarm: Alarm) -> Timer {
        let timer = self.passive_timer(end, alarm);
        let kind = self.lock().kind;
        match kind {
            Clock::Async => timer,
            Clock::Blocking => Timer::new(self.drive(timer)),
        }
    }

    /// Notes a wait that begins now, and returns its end.
    pub(crate) fn record(&self, wait: Duration) -> Instant {
        let mut state = self.lock();
        state.waits.push(wait);
        time::after(state.now, wait)
    }

    /// Moves the clock to `end`, or to the timer that fires `cancel`.
    pub(crate) fn skip_to(&self, end: Instant, cancel: &mut dyn Signal) {
        while self.lock().now < end && !cancel.has_fired() {
            self.advance_to(self.next_timer().map_or(end, |next| next.end.min(end)));
        }
    }

    fn next_timer(&self) -> Option<TimerKey> {
        self.lock().timers.keys().next().copied()
    }

    fn advance_to(&self, time: Instant) {
        let mut state = self.lock();
        state.now = state.now.max(time);
        while let Some(due) = state.timers.first_entry().filter(|timer| timer.key().end <= time) {
            due.remove().wake();
        }
    }
}

/// Notes whether the recorded future has been woken.
#[derive(Default)]
struct Activity(Mutex<Wakeup>);

#[derive(Default)]
struct Wakeup {
    happened: bool,
    driver: Option<Waker>,
}

impl Activity {
    fn lock(&self) -> MutexGuard<'_, Wakeup> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reset(&self) {
        self.lock().happened = false;
    }

    fn is_woken(&self) -> bool {
        self.lock().happened
    }

    async fn woken(&self, unless: &mut impl Signal) {
        poll_fn(|cx| {
            self.lock().driver = Some(cx.waker().clone());
            if self.is_woken() || unless.poll_fired(cx) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl Wake for Activity {
    fn wake(self: Arc<Self>) {
        let Wakeup { driver, .. } =
            mem::replace(&mut *self.lock(), Wakeup { happened: true, driver: None });
        if let Some(driver) = driver {
            driver.wake();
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
