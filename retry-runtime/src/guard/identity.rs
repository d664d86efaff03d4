//! Telling one guard from another.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Unlike an address, it stays with a guard that is moved, as in a list of replicas that rotates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GuardId(NonZeroUsize);

/// A guard's [`GuardId`]. A `const fn` cannot draw one, so the guard's first use does.
#[derive(Debug)]
pub(super) struct Identity(OnceLock<GuardId>);

impl Identity {
    pub(super) const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub(super) fn get(&self) -> GuardId {
        static DRAWN: AtomicUsize = AtomicUsize::new(0);
        *self
            .0
            .get_or_init(|| GuardId(NonZeroUsize::MIN.saturating_add(DRAWN.fetch_add(1, Relaxed))))
    }
}
