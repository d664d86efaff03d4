//! Waits that the user gives outright, with `delays = ...`.

use std::borrow::Borrow;
use std::iter::Fuse;
use std::time::Duration;

/// The waits, asked for in order from 0, and from 0 again after a reset.
pub trait Delays {
    /// Whether the list has one at `index`, or `None` if there is no list.
    fn is_listed(&mut self, index: u32) -> Option<bool>;
    /// The one at `index`.
    fn get(&mut self, index: u32) -> Option<Duration>;
}

/// The same wait each time.
impl Delays for Duration {
    fn is_listed(&mut self, _: u32) -> Option<bool> {
        None
    }

    fn get(&mut self, _: u32) -> Option<Duration> {
        Some(*self)
    }
}

/// `Delays` from any iterator.
pub struct DelayList<I> {
    rest: Fuse<I>,
    /// Taken from `rest` to see that it is there. A `Peekable` would hold the item, which may not be `Send`.
    next: Option<Duration>,
    /// Those handed out, kept only if the call can reset.
    used: Option<Vec<Duration>>,
}

impl<I: Iterator<Item: Borrow<Duration>>> DelayList<I> {
    pub(crate) fn new(delays: I, can_reset: bool) -> Self {
        Self { rest: delays.fuse(), next: None, used: can_reset.then(Vec::new) }
    }

    fn peek(&mut self) -> Option<Duration> {
        if self.next.is_none() {
            self.next = self.rest.next().map(|delay| *delay.borrow());
        }
        self.next
    }

    fn used(&self, index: u32) -> Option<Duration> {
        self.used.as_ref()?.get(index as usize).copied()
    }
}

impl<I: Iterator<Item: Borrow<Duration>>> Delays for DelayList<I> {
    fn is_listed(&mut self, index: u32) -> Option<bool> {
        Some(self.used(index).is_some() || self.peek().is_some())
    }

    fn get(&mut self, index: u32) -> Option<Duration> {
        if let Some(delay) = self.used(index) {
            return Some(delay);
        }
        let delay = self.peek()?;
        self.next = None;
        if let Some(used) = &mut self.used {
            used.push(delay);
        }
        Some(delay)
    }
}
