//! The one channel between calls: what an attempt imposes on the retried calls inside it.
//!
//! It is in a thread-local only while the attempt is being polled. Between polls the thread holds
//! nothing, so tasks may move between threads, interleave, panic or be dropped.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::guard::GuardId;
use crate::policy::Nested;
use crate::time::{self, Instant, TaskId};

/// How many breakers' probes can enclose a call. Beyond that, the outermost is forgotten, and a call
/// through that breaker is admitted as any other.
const MOST_PROBES: usize = 4;

/// What one attempt imposes.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// The nearer of its `deadline` and its `timeout`.
    pub(super) limit: Option<Instant>,
    /// Its `nested`, if that is in force: `Shared` is so only from the second attempt on.
    pub(super) nested: Option<Nested>,
    /// The breaker whose probe the attempt is.
    pub(super) probe: Option<GuardId>,
}

/// What all the attempts around the running code impose, taken together.
#[derive(Clone, Copy)]
pub(super) struct Enclosing {
    pub(super) limit: Option<Instant>,
    pub(super) single_attempt: bool,
    /// The innermost first.
    pub(super) probes: [Option<GuardId>; MOST_PROBES],
    /// An attempt that runs an executor polls other tasks, whose calls are not inside it.
    task: Option<TaskId>,
}

thread_local! {
    // With no destructor, it still works in the destructor of another thread-local.
    static ENCLOSING: Cell<Option<Enclosing>> = const { Cell::new(None) };
}

impl Enclosing {
    pub(super) const NOTHING: Self =
        Self { limit: None, single_attempt: false, probes: [None; MOST_PROBES], task: None };

    #[inline]
    pub(super) fn current() -> Self {
        match ENCLOSING.get() {
            Some(enclosing) if enclosing.task == time::task_id() => enclosing,
            _ => Self::NOTHING,
        }
    }
}

impl Scope {
    /// Runs a blocking attempt, or one poll of an async one.
    #[inline]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let imposes = self.limit.is_some() || self.nested.is_some() || self.probe.is_some();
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
        match self.nested {
            Some(Nested::Shared) => inside.single_attempt = true,
            Some(Nested::Independent) => (inside.limit, inside.single_attempt) = (None, false),
            None => {}
        }
        inside.limit = time::earlier(inside.limit, self.limit);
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
