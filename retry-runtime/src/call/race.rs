//! Ending an attempt or a wait early: `cancel`, `deadline` and `timeout`.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use crate::call::timing::Limits;
use crate::time::platform::{self, Instant};
use crate::time::{self, Timer};

/// A cancellation, which stays fired once it has fired.
pub trait Signal {
    /// Whether it has fired. If not, `cx` is woken when it does.
    fn poll_fired(&mut self, cx: &mut Context<'_>) -> bool;

    /// Whether it has fired.
    fn has_fired(&mut self) -> bool {
        self.poll_fired(&mut Context::from_waker(Waker::noop()))
    }
}

/// No `cancel` option.
impl Signal for () {
    #[inline]
    fn poll_fired(&mut self, _: &mut Context<'_>) -> bool {
        false
    }
}

/// The user's `cancel` future, until it completes.
#[derive(Debug)]
pub struct Cancel<'a, F> {
    future: Option<Pin<&'a mut F>>,
    /// Stands in for a `Future` bound at every later step, so that a wrong type is one error.
    is_ready: fn(Pin<&mut F>, &mut Context<'_>) -> bool,
}

impl<'a, F> Cancel<'a, F> {
    /// Wraps `future`.
    #[must_use]
    pub fn new(future: Pin<&'a mut F>) -> Self
    where
        F: Future,
    {
        Self { future: Some(future), is_ready: |future, cx| is_ready(future, cx) }
    }
}

impl<F> Signal for Cancel<'_, F> {
    fn poll_fired(&mut self, cx: &mut Context<'_>) -> bool {
        self.future.take_if(|future| (self.is_ready)(future.as_mut(), cx));
        self.future.is_none()
    }
}

/// Polls outside tokio's cooperative budget, which a busy attempt would otherwise use up first.
fn is_ready(future: impl Future + Unpin, cx: &mut Context<'_>) -> bool {
    Pin::new(&mut platform::unconstrained(future)).poll(cx).is_ready()
}

/// How a [`race`] ended.
#[derive(Debug)]
pub enum Raced<T> {
    /// The work finished.
    Finished(T),
    /// `timeout` ended this attempt.
    TimedOut,
    /// `cancel` or `deadline` ended the call; [`Call::admit`](crate::call::Call::admit) says which.
    Stopped,
}

pin_project! {
    /// Runs `work` until it finishes or is cut off. Work that is ready always wins.
    pub struct Race<'a, F, S> {
        #[pin]
        work: F,
        cancel: &'a mut S,
        cutoff: Cutoff,
    }
}

struct Cutoff {
    at: Option<Instant>,
    is_timeout: bool,
    /// Made only once the work has to wait.
    timer: Option<Timer>,
}

/// Races `work` against `cancel` and the nearer of `deadline` and `timeout`.
pub fn race<'a, F, S>(work: F, limits: Option<&Limits>, cancel: &'a mut S) -> Race<'a, F, S> {
    let (deadline, timeout) = limits.map_or((None, None), |it| (it.deadline, it.attempt_end));
    let timeout = timeout.filter(|timeout| deadline.is_none_or(|deadline| *timeout < deadline));
    let cutoff = Cutoff { at: timeout.or(deadline), is_timeout: timeout.is_some(), timer: None };
    Race { work, cancel, cutoff }
}

impl Cutoff {
    fn poll_passed(&mut self, cx: &mut Context<'_>) -> bool {
        self.at.is_some_and(|at| is_ready(self.timer.get_or_insert_with(|| time::cutoff(at)), cx))
    }
}

impl<F: Future, S: Signal> Future for Race<'_, F, S> {
    type Output = Raced<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        Poll::Ready(match this.work.poll(cx) {
            Poll::Ready(output) => Raced::Finished(output),
            Poll::Pending if this.cancel.poll_fired(cx) => Raced::Stopped,
            Poll::Pending if !this.cutoff.poll_passed(cx) => return Poll::Pending,
            Poll::Pending if this.cutoff.is_timeout => Raced::TimedOut,
            Poll::Pending => Raced::Stopped,
        })
    }
}
