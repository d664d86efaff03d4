//! Tells a hung attempt from a slow one. Whatever is to wake an attempt has to keep its waker, so
//! each poll gets a waker of its own, and the attempt is at work for as long as that lives.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};
use std::task::{Context, Wake, Waker};

/// The waker of one poll. It passes wake-ups on.
struct Watch(Waker);

impl Wake for Watch {
    fn wake(self: Arc<Self>) {
        self.0.wake_by_ref();
    }
}

/// The waker that one poll was given.
pub(super) struct Given(Weak<Watch>);

impl Given {
    pub(super) fn is_kept(&self) -> bool {
        self.0.strong_count() > 0
    }
}

thread_local! {
    /// The latest watch. It is empty when the thread ends, and so needs no destructor.
    static LATEST: RefCell<ManuallyDrop<Option<Arc<Watch>>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

/// The watch that `waker` is, if it is one.
fn as_watch(waker: &Waker) -> Option<Arc<Watch>> {
    let latest = LATEST.with_borrow(|latest| Option::clone(latest));
    latest.filter(|watch| Arc::as_ptr(watch).cast() == waker.data())
}

/// Polls with a watch. Nested attempts share one, since an inner one's work is the outer one's too.
pub(super) fn poll_watched(cx: &Context<'_>, poll: &mut dyn FnMut(&mut Context<'_>)) -> Given {
    struct Restore(Option<Arc<Watch>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            LATEST.with_borrow_mut(|latest| std::mem::swap(&mut **latest, &mut self.0));
        }
    }
    let watch = as_watch(cx.waker()).unwrap_or_else(|| Arc::new(Watch(cx.waker().clone())));
    let _restore = Restore(LATEST.with_borrow_mut(|latest| latest.replace(watch.clone())));
    let given = Given(Arc::downgrade(&watch));
    poll(&mut Context::from_waker(&watch.into()));
    given
}

/// A waker that does what `waker` does, and may be kept without counting as real work.
pub(super) fn unwatched(waker: &Waker) -> Waker {
    as_watch(waker).map_or_else(|| waker.clone(), |watch| watch.0.clone())
}
