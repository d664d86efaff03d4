//! Events that end a wait or an attempt early.

use std::pin::Pin;
use std::task::{Context, Waker};

use super::platform::is_ready;

/// An event that stays fired once it has fired.
pub trait Signal {
    /// Whether it has fired. If not, `cx` is woken when it does.
    fn poll_fired(&mut self, cx: &mut Context<'_>) -> bool;

    /// Whether it has fired.
    fn has_fired(&mut self) -> bool {
        self.poll_fired(&mut Context::from_waker(Waker::noop()))
    }
}

/// Never fires.
impl Signal for () {
    fn poll_fired(&mut self, _: &mut Context<'_>) -> bool {
        false
    }
}

/// Fires when either does.
impl<A: Signal, B: Signal> Signal for (&mut A, &mut B) {
    fn poll_fired(&mut self, cx: &mut Context<'_>) -> bool {
        self.0.poll_fired(cx) || self.1.poll_fired(cx)
    }
}

/// What `cancel = ...` and `shutdown = ...` accept.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a future",
    label = "expected a future that completes when the call should stop",
    note = "for a `CancellationToken`, write `token.cancelled()`"
)]
pub trait StopFuture: Future {}

#[diagnostic::do_not_recommend]
impl<F: Future> StopFuture for F {}

/// A future such as that of `cancel`, which is not polled again once it has completed.
pub struct Once<'a, F> {
    future: Option<Pin<&'a mut F>>,
    /// Stands in for a `Future` bound at every later step, so that a wrong type is one error.
    is_ready: fn(Pin<&mut F>, &mut Context<'_>) -> bool,
}

impl<'a, F> Once<'a, F> {
    /// Wraps `future`.
    #[must_use]
    pub fn new(future: Pin<&'a mut F>) -> Self
    where
        F: StopFuture,
    {
        Self { future: Some(future), is_ready: |future, cx| is_ready(future, cx) }
    }
}

impl<F> Signal for Once<'_, F> {
    fn poll_fired(&mut self, cx: &mut Context<'_>) -> bool {
        self.future.take_if(|future| (self.is_ready)(future.as_mut(), cx));
        self.future.is_none()
    }
}
