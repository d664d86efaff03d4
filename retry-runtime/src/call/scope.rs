//! The one channel between calls: what an attempt imposes on the retried calls inside it.
//!
//! It is in a thread-local only while the attempt is being polled. Between polls the thread holds
//! nothing, so tasks may move between threads, interleave, panic or be dropped.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::error::Interrupted;
use crate::guard::BreakerId;
use crate::time::{self, Instant, TaskId};

/// A `deadline` or `timeout`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    pub(super) at: Instant,
    pub(super) why: Interrupted,
}

impl Limit {
    /// The earlier of two, or on a tie the first.
    #[inline]
    pub(super) fn nearer(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        second.filter(|second| first.is_none_or(|first| second.at < first.at)).or(first)
    }
}

/// What one attempt imposes.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub(super) limit: Option<Limit>,
    /// `Some(true)` leaves inner calls one attempt, and `Some(false)` shields them from that.
    pub(super) single_attempt: Option<bool>,
    /// The breaker whose probe the attempt is.
    pub(super) probe: Option<BreakerId>,
    pub(super) has_breaker: bool,
}

/// What all the attempts around the running code impose, taken together.
#[derive(Clone, Copy)]
pub(super) struct Enclosing {
    pub(super) limit: Option<Limit>,
    pub(super) single_attempt: bool,
    /// The innermost first.
    pub(super) probes: [Option<BreakerId>; 4],
    /// An attempt that runs an executor polls other tasks, whose calls are not inside it.
    task: Option<TaskId>,
}

thread_local! {
    // With no destructor, it still works in the destructor of another thread-local.
    static ENCLOSING: Cell<Option<Enclosing>> = const { Cell::new(None) };
}

impl Enclosing {
    #[inline]
    pub(super) fn current() -> Self {
        let nothing = Self { limit: None, single_attempt: false, probes: [None; 4], task: None };
        ENCLOSING.get().filter(|enclosing| enclosing.task == time::task_id()).unwrap_or(nothing)
    }
}

impl Scope {
    /// Runs a blocking attempt, or one poll of an async one.
    #[inline]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let imposes = self.limit.is_some() || self.single_attempt.is_some() || self.probe.is_some();
        let _restore = imposes.then(|| self.enter());
        work()
    }

    /// Runs an async attempt.
    #[inline]
    pub fn around<F>(self, attempt: F) -> Scoped<F> {
        Scoped { scope: self, attempt }
    }

    fn enter(&self) -> Restore {
        let mut inside = Enclosing { task: time::task_id(), ..Enclosing::current() };
        inside.limit = Limit::nearer(inside.limit, self.limit);
        inside.single_attempt = self.single_attempt.unwrap_or(inside.single_attempt);
        if self.probe.is_some() && !inside.probes.contains(&self.probe) {
            inside.probes.rotate_right(1);
            inside.probes[0] = self.probe;
        }
        Restore(ENCLOSING.replace(Some(inside)))
    }
}

struct Restore(Option<Enclosing>);

impl Drop for Restore {
    fn drop(&mut self) {
        ENCLOSING.set(self.0);
    }
}

pin_project! {
    /// The future of [`Scope::around`].
    pub struct Scoped<F> {
        scope: Scope,
        #[pin]
        attempt: F,
    }
}

impl<F: Future> Future for Scoped<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.scope.run(|| this.attempt.poll(cx))
    }
}
