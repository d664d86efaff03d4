//! Everything that differs between tokio, other executors and `wasm32-unknown-unknown`.

use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

pub(crate) use executor::*;
pub use host::Instant;
pub(crate) use host::*;

/// Boxed, so that a call which never waits does not carry a timer's bytes.
pub type Timer = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

#[cfg(not(all(target_arch = "wasm32", target_os = "unknown")))]
mod host {
    pub use std::time::Instant;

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

/// Polls outside tokio's cooperative budget, which a busy attempt would otherwise use up first.
pub(crate) fn is_ready(future: impl Future + Unpin, cx: &mut Context<'_>) -> bool {
    Pin::new(&mut unconstrained(future)).poll(cx).is_ready()
}

#[cfg(all(feature = "tokio", not(all(target_arch = "wasm32", target_os = "unknown"))))]
mod executor {
    pub(super) use tokio::task::unconstrained;
    pub(crate) use tokio::task::{Id as TaskId, try_id as task_id, yield_now};

    use super::{Instant, Timer};

    pub(crate) fn executor_now() -> Instant {
        tokio::time::Instant::now().into_std()
    }

    pub(crate) fn executor_timer(end: Instant) -> Timer {
        if tokio::runtime::Handle::try_current().is_ok() {
            Box::pin(tokio::time::sleep_until(end.into()))
        } else {
            Box::pin(super::real_sleep_until(end))
        }
    }
}

#[cfg(not(all(feature = "tokio", not(all(target_arch = "wasm32", target_os = "unknown")))))]
mod executor {
    pub(super) use std::convert::identity as unconstrained;
    use std::task::Poll;

    use super::{Instant, Timer};

    pub(crate) type TaskId = std::convert::Infallible;

    pub(crate) fn task_id() -> Option<TaskId> {
        None
    }

    pub(crate) fn yield_now() -> impl Future<Output = ()> {
        let mut yielded = false;
        std::future::poll_fn(move |cx| {
            if std::mem::replace(&mut yielded, true) {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        })
    }

    pub(crate) fn executor_now() -> Instant {
        Instant::now()
    }

    pub(crate) fn executor_timer(end: Instant) -> Timer {
        Box::pin(super::real_sleep_until(end))
    }
}
