//! Everything that differs between tokio, other executors and `wasm32-unknown-unknown`.

use std::time::Duration;

pub(crate) use executor::{TaskId, now, task_id, timer, unconstrained, yield_now};
pub use host::Instant;
pub(crate) use host::*;

#[cfg(not(all(target_arch = "wasm32", target_os = "unknown")))]
mod host {
    pub use std::time::Instant;

    /// Whether reqwest runs on `fetch`, which does not say why a request failed.
    #[cfg(feature = "reqwest")]
    pub(crate) const USES_FETCH: bool = false;

    #[cfg(feature = "http")]
    pub(crate) fn wall_clock() -> std::time::SystemTime {
        std::time::SystemTime::now()
    }

    pub(crate) fn park(parker: &parking::Parker, duration: std::time::Duration) {
        parker.park_timeout(duration);
    }
}

#[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
mod host {
    pub use web_time::Instant;

    #[cfg(feature = "reqwest")]
    pub(crate) const USES_FETCH: bool = true;

    #[cfg(feature = "http")]
    pub(crate) fn wall_clock() -> std::time::SystemTime {
        web_time::web::SystemTimeExt::to_std(web_time::SystemTime::now())
    }

    /// No thread can sleep here, so a blocking wait spins on the clock.
    pub(crate) fn park(_: &parking::Parker, _: std::time::Duration) {
        std::hint::spin_loop();
    }
}

/// Waits on the real clock, under any executor.
pub(crate) async fn real_sleep_until(end: Instant) {
    // A JavaScript timer holds 31 bits of whole milliseconds, and may fire a little early.
    const LONGEST: Duration = Duration::from_secs(24 * 3600);
    loop {
        let left = end.saturating_duration_since(Instant::now());
        futures_timer::Delay::new(left.min(LONGEST)).await;
        if Instant::now() >= end {
            break;
        }
    }
}

#[cfg(all(feature = "tokio", not(all(target_arch = "wasm32", target_os = "unknown"))))]
mod executor {
    use super::Instant;
    use crate::call::timing::Deadline;
    use crate::time::Timer;

    pub(crate) use tokio::task::{unconstrained, yield_now};

    pub(crate) type TaskId = Option<tokio::task::Id>;

    pub(crate) fn task_id() -> TaskId {
        tokio::task::try_id()
    }

    pub(crate) fn now() -> Instant {
        tokio::time::Instant::now().into_std()
    }

    pub(crate) fn timer(end: Instant) -> Timer {
        if tokio::runtime::Handle::try_current().is_ok() {
            Timer::new(tokio::time::sleep_until(end.into()))
        } else {
            Timer::new(super::real_sleep_until(end))
        }
    }

    impl Deadline for tokio::time::Instant {
        fn instant(self, _: Instant) -> Option<Instant> {
            Some(self.into_std())
        }
    }
}

#[cfg(not(all(feature = "tokio", not(all(target_arch = "wasm32", target_os = "unknown")))))]
mod executor {
    use std::future::poll_fn;
    use std::task::Poll;

    use super::Instant;
    use crate::time::Timer;

    pub(crate) use std::convert::identity as unconstrained;

    pub(crate) type TaskId = Option<std::convert::Infallible>;

    pub(crate) fn task_id() -> TaskId {
        None
    }

    pub(crate) fn now() -> Instant {
        Instant::now()
    }

    pub(crate) fn yield_now() -> impl Future<Output = ()> {
        let mut yielded = false;
        poll_fn(move |cx| {
            if std::mem::replace(&mut yielded, true) {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        })
    }

    pub(crate) fn timer(end: Instant) -> Timer {
        Timer::new(super::real_sleep_until(end))
    }
}
