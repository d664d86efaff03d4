//! Ending an attempt or a wait early: `cancel`, `deadline` and `timeout`.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use pin_project_lite::pin_project;

use super::scope::{Enclosing, Limit, Scope};
use super::timing::Timing;
use crate::error::Interrupted;
use crate::time::{self, Instant, Mode, Signal, Timer};

/// What ends, other than the work, when work is dropped.
#[derive(Clone, Copy, Debug)]
pub enum CutOff {
    /// Only this attempt, by its `timeout`.
    Attempt,
    /// The whole call.
    Call {
        /// What its caller gets.
        why: Interrupted,
        /// Whether the limit is an enclosing call's, to which it has to [`give_way`].
        is_enclosing: bool,
    },
}

impl CutOff {
    const fn own(why: Interrupted) -> Self {
        Self::Call { why, is_enclosing: false }
    }
}

impl Scope {
    /// When and how this scope's attempt is cut off.
    ///
    /// An enclosing limit would simply drop the attempt, and a breaker would never hear of the hang.
    /// So with a breaker, a limit that is still ahead counts too.
    #[inline]
    #[must_use]
    pub fn cutoff(&self) -> Option<(Instant, CutOff)> {
        let enclosing = self.has_breaker.then(|| Enclosing::current().limit).flatten();
        let enclosing = enclosing.filter(|limit| time::now(Mode::Async) < limit.at);
        let Limit { at, why } = Limit::nearer(self.limit, enclosing)?;
        let is_enclosing = self.limit.is_none_or(|own| own.at != at);
        let is_timeout = why == Interrupted::TimedOut && !is_enclosing;
        Some((at, if is_timeout { CutOff::Attempt } else { CutOff::Call { why, is_enclosing } }))
    }
}

/// Stays pending while the enclosing call, whose limit has passed, drops this one. It ends only for
/// a call that that one cannot drop, as under `block_on`.
#[must_use]
pub fn give_way() -> Timer {
    time::cutoff_timer(time::after(time::now(Mode::Async), Duration::from_millis(100)))
}

impl Timing {
    /// When work between two attempts is cut off.
    #[must_use]
    pub fn cutoff(&self) -> Option<(Instant, CutOff)> {
        Some((self.deadline?, CutOff::own(Interrupted::DeadlineExceeded)))
    }
}

pin_project! {
    /// The future of [`race`].
    pub struct Race<'a, F, S> {
        #[pin]
        work: F,
        cutoff: Option<(Instant, CutOff)>,
        // Made only once the work has to wait.
        timer: Option<Timer>,
        stop: &'a mut S,
    }
}

/// Runs `work` until it finishes, `stop` fires or `cutoff` comes. Work that is ready always wins.
pub fn race<F, S>(work: F, cutoff: Option<(Instant, CutOff)>, stop: &mut S) -> Race<'_, F, S> {
    Race { work, cutoff, timer: None, stop }
}

impl<F: Future, S: Signal> Future for Race<'_, F, S> {
    type Output = Result<F::Output, CutOff>;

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
            return Poll::Ready(Err(CutOff::own(Interrupted::Cancelled)));
        }
        let Some((end, cut_off)) = *this.cutoff else { return Poll::Pending };
        let timer = this.timer.get_or_insert_with(|| time::cutoff_timer(end));
        if time::is_ready(timer, cx) { Poll::Ready(Err(cut_off)) } else { Poll::Pending }
    }
}
