//! The nesting rule: what inner calls tell the calls that enclose them.
//!
//! Each call owns a list of [`Notes`]. While its attempt is being polled, the list lies on a
//! thread-local stack, where inner calls read and write it. Between polls the thread holds
//! nothing, so tasks may move between threads, interleave, panic or be dropped.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::time::Duration;

use crate::time::platform::{self, Instant, TaskId};
use crate::time::{self, Clock};

/// Which function a call belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Site {
    pub(crate) name: &'static str,
    /// Tells apart two closures in one function, which share a name.
    pub(crate) location: Option<&'static Location<'static>>,
}

/// What one call has heard about the functions inside it: one entry for each.
#[derive(Debug, Default)]
pub(crate) struct Notes(Vec<Note>);

#[derive(Debug)]
struct Note {
    site: Site,
    /// An attempt that runs an executor polls other tasks, whose calls are not inside it.
    task: TaskId,
    spent: Spent,
    /// The end of the latest `RetryAfter` that it was given.
    not_before: Option<Instant>,
    /// The end of the lease under which the owner's attempt is a breaker's probe.
    lease: Option<Instant>,
}

impl Note {
    fn new(site: Site) -> Self {
        Self { site, task: platform::task_id(), spent: Spent::No, not_before: None, lease: None }
    }
}

/// Whether, and when, a function used up its attempts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Spent {
    No,
    InThisAttempt,
    InEarlierAttempt,
}

struct Heights {
    /// How many attempts this thread is inside.
    depth: Cell<u32>,
    /// `STACK.len()`, which lags behind `depth` until someone has a note to leave.
    stack: Cell<usize>,
}

thread_local! {
    // Neither has a destructor, so both still work in the destructor of another thread-local.
    // A healthy call touches only the first.
    static HEIGHTS: Heights = const { Heights { depth: Cell::new(0), stack: Cell::new(0) } };
    static STACK: RefCell<ManuallyDrop<Vec<Notes>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Runs `work` on the notes of the `depth` enclosing attempts, outermost first.
fn with_stack<R>(depth: u32, work: impl FnOnce(&mut Vec<Notes>) -> R) -> R {
    STACK.with_borrow_mut(|stack| {
        stack.resize_with(depth as usize, Notes::default);
        let result = work(stack);
        if stack.is_empty() {
            stack.shrink_to_fit();
        }
        HEIGHTS.with(|heights| heights.stack.set(stack.len()));
        result
    })
}

#[inline]
fn depth() -> u32 {
    HEIGHTS.with(|heights| heights.depth.get())
}

#[inline]
fn stack_height() -> usize {
    HEIGHTS.with(|heights| heights.stack.get())
}

/// Begins one poll of an attempt. [`leave`] must follow, even on a panic, with what this returns.
#[inline]
pub(crate) fn enter(notes: Option<&mut Notes>) -> u32 {
    if let Some(notes) = notes {
        lay_down(notes);
    }
    HEIGHTS.with(|heights| heights.depth.replace(heights.depth.get() + 1))
}

#[cold]
fn lay_down(notes: &mut Notes) {
    if !notes.0.is_empty() {
        with_stack(depth(), |stack| stack.push(std::mem::take(notes)));
    }
}

/// Ends the poll, and says whether there are notes to [`pick_up`].
#[inline]
pub(crate) fn leave(outer: u32) -> bool {
    HEIGHTS.with(|heights| heights.depth.set(outer));
    stack_height() > outer as usize
}

pub(crate) fn pick_up() -> Notes {
    let mut notes = with_stack(depth() + 1, Vec::pop).unwrap_or_default();
    let task = platform::task_id();
    notes.0.retain(|note| note.task == task);
    notes
}

/// Changes the note on `site` in every enclosing attempt.
fn tell_enclosing(site: Site, change: impl Fn(&mut Note)) {
    if depth() == 0 {
        return;
    }
    let task = platform::task_id();
    with_stack(depth(), |stack| {
        for Notes(notes) in stack {
            // Keeps the list bounded however many other tasks pass through.
            notes.retain(|note| {
                note.site != site || note.task == task || note.spent == Spent::InEarlierAttempt
            });
            let known = notes.iter().position(|note| note.site == site && note.task == task);
            let index = known.unwrap_or_else(|| {
                notes.push(Note::new(site));
                notes.len() - 1
            });
            change(&mut notes[index]);
        }
    });
}

#[inline]
fn any_enclosing(test: impl Fn(&Note) -> bool) -> bool {
    has_notes()
        && STACK.with_borrow(|stack| {
            let task = platform::task_id();
            stack.iter().flat_map(|notes| &notes.0).any(|note| note.task == task && test(note))
        })
}

/// Whether `site` used up its attempts in an earlier attempt of an enclosing call.
#[inline]
pub(crate) fn is_spent(site: Site) -> bool {
    any_enclosing(|note| note.site == site && note.spent == Spent::InEarlierAttempt)
}

/// Whether an enclosing attempt is the probe whose lease ends at `end`.
pub(crate) fn holds_lease(end: Instant) -> bool {
    any_enclosing(|note| note.lease == Some(end))
}

pub(crate) fn report_spent(site: Site) {
    tell_enclosing(site, |note| {
        if note.spent == Spent::No {
            note.spent = Spent::InThisAttempt;
        }
    });
}

/// Whether any enclosing attempt has notes, which a success may have to correct.
#[inline]
pub(crate) fn has_notes() -> bool {
    stack_height() != 0
}

pub(crate) fn report_success(site: Site) {
    if has_notes() {
        tell_enclosing(site, |note| note.spent = Spent::No);
    }
}

/// Every hint is reported, since an enclosing `timeout` may drop the call that is waiting it out.
pub(crate) fn report_hint(site: Site, hint: Duration) {
    let end = Some(time::after(Clock::Async.now(), hint));
    tell_enclosing(site, |note| note.not_before = note.not_before.max(end));
}

impl Notes {
    pub(crate) fn hold_lease(&mut self, owner: Site, end: Instant) {
        self.0.push(Note { lease: Some(end), ..Note::new(owner) });
    }

    /// Closes the owner's attempt. Returns what is left of the longest hint given inside it.
    pub(crate) fn end_attempt(&mut self) -> Duration {
        let mut not_before = None;
        self.0.retain_mut(|note| {
            not_before = not_before.max(note.not_before.take());
            if note.spent == Spent::InThisAttempt {
                note.spent = Spent::InEarlierAttempt;
            }
            note.spent != Spent::No
        });
        not_before.map_or(Duration::ZERO, |end| end.saturating_duration_since(Clock::Async.now()))
    }
}
