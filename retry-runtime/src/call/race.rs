//! Ending an attempt or a wait early: `cancel`, `deadline` and `timeout`.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::error::Interrupted;
use crate::time::{self, Instant, Signal, Timer};

/// When work is dropped, and what that is called.
pub type Cutoff = Option<(Instant, Interrupted)>;

pin_project! {
    /// The future of [`race`].
    pub struct Race<'a, F, S> {
        #[pin]
        work: F,
        cutoff: Cutoff,
        // Made only once the work has to wait.
        timer: Option<Timer>,
        stop: &'a mut S,
    }
}

/// Runs `work` until it finishes, `stop` fires or `cutoff` comes. Work that is ready always wins.
pub fn race<F, S>(work: F, cutoff: Cutoff, stop: &mut S) -> Race<'_, F, S> {
    Race { work, cutoff, timer: None, stop }
}

impl<F: Future, S: Signal> Future for Race<'_, F, S> {
    type Output = Result<F::Output, Interrupted>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let mut polled = Poll::Pending;
        let end = this.cutoff.map(|(end, _)| end);
        time::poll_until(end, cx, |cx| polled = this.work.as_mut().poll(cx));
        if polled.is_ready() {
            return polled.map(Ok);
        }
        if this.stop.poll_fired(cx) {
            return Poll::Ready(Err(Interrupted::Cancelled));
        }
        let Some((end, why)) = *this.cutoff else { return Poll::Pending };
        let timer = this.timer.get_or_insert_with(|| time::cutoff_timer(end));
        if time::is_ready(timer, cx) { Poll::Ready(Err(why)) } else { Poll::Pending }
    }
}
