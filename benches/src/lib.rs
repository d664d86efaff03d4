//! One function, retried by each crate under one policy.

pub mod contenders;
pub mod options;

use std::hint::black_box;
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

/// The error of every benchmark.
#[derive(Debug, PartialEq)]
pub enum Fault {
    Transient,
    Interrupted,
}

impl From<retry_runtime::Interrupted> for Fault {
    fn from(_: retry_runtime::Interrupted) -> Self {
        Self::Interrupted
    }
}

pub type Outcome = Result<u32, Fault>;

pub fn is_transient(fault: &Fault) -> bool {
    *fault == Fault::Transient
}

/// Fails a set number of times. Its future holds `BYTES` bytes.
pub struct Service<const BYTES: usize = 0> {
    failures: AtomicU32,
    /// Whether each attempt is pending once, as one that does I/O is.
    pends: bool,
}

impl<const BYTES: usize> Service<BYTES> {
    pub const fn failing(failures: u32) -> Self {
        Self { failures: AtomicU32::new(failures), pends: false }
    }

    pub const fn pending() -> Self {
        Self { failures: AtomicU32::new(0), pends: true }
    }

    #[inline]
    pub fn failures_left(&self) -> u32 {
        self.failures.load(Relaxed)
    }

    #[inline]
    pub fn call(&self) -> Outcome {
        match self.failures.load(Relaxed).checked_sub(1) {
            None => Ok(7),
            Some(left) => {
                self.failures.store(left, Relaxed);
                Err(Fault::Transient)
            }
        }
    }

    pub async fn send(&self) -> Outcome {
        let buffer = std::mem::MaybeUninit::<[u8; BYTES]>::uninit();
        let mut pends = self.pends;
        std::future::poll_fn(move |_| {
            if std::mem::take(&mut pends) { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
        if BYTES > 0 {
            black_box(&buffer);
        }
        self.call()
    }
}

/// Polls a future to its end. It escapes, as it does under a real executor.
#[inline(always)]
pub fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) =
            black_box(future.as_mut()).poll(&mut Context::from_waker(Waker::noop()))
        {
            return output;
        }
    }
}

/// A runtime on one thread. On a paused one, waits take no time.
pub fn runtime(paused: bool) -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(paused)
        .build()
        .unwrap()
}

/// Invokes the macro `$each` with the name of every function in [`contenders`] that retries.
#[macro_export]
macro_rules! for_each_contender {
    ($each:ident $($also:ident)*) => {
        $each!($($also,)* by_hand, ours, ours_block, ours_closure, backon, backon_macros, tokio_retry, tokio_retry2, tryhard, retry_if);
    };
}
