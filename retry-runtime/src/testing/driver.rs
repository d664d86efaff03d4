//! Decides when virtual time moves on.

use std::future::poll_fn;
use std::mem;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use super::timers::{Purpose, Timers};
use super::watch;
use crate::time::{self, Instant, Once, Signal};

/// The real time for which a future that keeps waking itself holds up a sleep. It may be spinning
/// until that sleep ends.
const LONGEST_SPIN: Duration = Duration::from_millis(250);

/// Runs `future`, and moves the clock to the next timer whenever it has nothing else to do.
pub(super) async fn drive<F: Future>(timers: Timers, future: F) -> F::Output {
    let mut future = pin!(future);
    let activity = Arc::new(Activity::default());
    let waker = Waker::from(activity.clone());
    let mut next_since = None;
    loop {
        activity.lock().happened = false;
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        // Lets the executor deliver the wake-ups that it has put off.
        time::yield_now().await;
        let Some(next) = timers.next() else {
            activity.woken(&mut ()).await;
            continue;
        };
        next_since.take_if(|(timer, _)| *timer != next);
        let (_, since) = *next_since.get_or_insert_with(|| (next, Instant::now()));
        let real_end = match next.purpose {
            Purpose::Sleep => since + LONGEST_SPIN,
            Purpose::CutOff { real_end } => real_end,
        };
        if next.purpose != Purpose::Sleep && timers.has_work_until(next.end) {
            activity.woken(&mut Once::new(pin!(time::real_sleep_until(real_end)))).await;
        }
        if !activity.lock().happened || Instant::now() >= real_end {
            timers.advance_to(next.end);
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

    async fn woken(&self, unless: &mut impl Signal) {
        poll_fn(|cx| {
            self.lock().driver = Some(watch::unwatched(cx.waker()));
            let happened = self.lock().happened;
            if happened || unless.poll_fired(cx) { Poll::Ready(()) } else { Poll::Pending }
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
