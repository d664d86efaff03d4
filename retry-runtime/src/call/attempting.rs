//! Running an attempt, in a way that lets the calls inside it know that they are nested.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::Call;
use crate::call::scope;

impl Call {
    /// Runs one attempt of an async function.
    #[inline]
    pub fn attempt<F>(&mut self, body: F) -> Attempting<'_, F> {
        self.count_attempt();
        Attempting { call: self, body }
    }

    /// Runs one attempt of a blocking function.
    #[inline]
    pub fn attempt_blocking<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.count_attempt();
        let _inside = Inside::enter(self);
        body()
    }

    #[inline]
    fn count_attempt(&mut self) {
        self.attempts = self.attempts.saturating_add(1);
    }
}

/// While this lives, calls on the thread count as nested in `Call`.
struct Inside<'a> {
    call: &'a mut Call,
    outer_depth: u32,
}

impl<'a> Inside<'a> {
    #[inline]
    fn enter(call: &'a mut Call) -> Self {
        let outer_depth = scope::enter(call.trouble.as_mut().map(|trouble| &mut trouble.notes));
        Self { call, outer_depth }
    }

    #[cold]
    fn keep_notes(call: &mut Call) {
        call.trouble.get_or_insert_default().notes = scope::pick_up();
    }
}

impl Drop for Inside<'_> {
    #[inline]
    fn drop(&mut self) {
        if scope::leave(self.outer_depth) {
            Self::keep_notes(self.call);
        }
    }
}

pin_project! {
    /// The future of [`Call::attempt`].
    pub struct Attempting<'a, F> {
        call: &'a mut Call,
        #[pin]
        body: F,
    }
}

impl<F: Future> Future for Attempting<'_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _inside = Inside::enter(this.call);
        this.body.poll(cx)
    }
}
