//! Stand-ins for a dependency that fails.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::cell::RefCell;
use std::io;
use std::sync::Mutex;
use std::time::Duration;

use retry_runtime::{Decision, Interrupted, testing};

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("call {0} failed")]
    Transient(usize),
    #[error("not found")]
    Permanent,
    #[error("come back in {0:?}")]
    Busy(Duration),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}

pub fn classify(fault: &Fault) -> Decision {
    match fault {
        Fault::Permanent => Decision::Stop,
        Fault::Busy(hint) => Decision::RetryAfter(*hint),
        _ => Decision::Retry,
    }
}

/// Fails a set number of times, and notes when it was called.
#[derive(Debug)]
pub struct Service {
    failures: usize,
    fault: Option<Fault>,
    started: std::time::Instant,
    calls: Mutex<Vec<Duration>>,
}

impl Service {
    pub fn failing(failures: usize) -> Self {
        Self { failures, fault: None, started: testing::now(), calls: Mutex::default() }
    }

    pub fn dead() -> Self {
        Self::failing(usize::MAX)
    }

    pub fn with(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    /// The number of this call, from 1.
    pub fn call(&self) -> Result<usize, Fault> {
        let mut calls = self.calls.lock().unwrap();
        calls.push(self.elapsed());
        match calls.len() {
            number if number > self.failures => Ok(number),
            number => Err(self.fault.clone().unwrap_or(Fault::Transient(number))),
        }
    }

    /// [`Self::call`], across an await.
    pub async fn send(&self) -> Result<usize, Fault> {
        tokio::task::yield_now().await;
        self.call()
    }

    pub async fn hang(&self) -> Result<usize, Fault> {
        _ = self.call();
        std::future::pending().await
    }

    pub fn calls(&self) -> usize {
        self.calls.lock().unwrap().len()
    }

    pub fn call_millis(&self) -> Vec<u128> {
        self.calls.lock().unwrap().iter().map(Duration::as_millis).collect()
    }

    pub fn gaps(&self) -> Vec<Duration> {
        self.calls.lock().unwrap().windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect()
    }

    pub fn elapsed(&self) -> Duration {
        testing::now() - self.started
    }
}

/// Notes what each attempt sent, and fails the first two.
pub struct Wire<T> {
    service: Service,
    pub sent: RefCell<Vec<T>>,
}

impl<T: Clone + PartialEq + std::fmt::Debug> Wire<T> {
    pub fn new() -> Self {
        Self { service: Service::failing(2), sent: RefCell::default() }
    }

    pub fn send(&self, message: T) -> Result<usize, Fault> {
        self.sent.borrow_mut().push(message);
        self.service.call()
    }

    #[track_caller]
    pub fn assert_each_attempt_sent(&self, message: T) {
        assert_eq!(*self.sent.borrow(), vec![message; 3]);
    }
}

/// Runs `work` on eight threads that start together.
pub fn stampede<T: Send>(work: impl Fn() -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(8);
    std::thread::scope(|scope| {
        let spawn = |_| {
            scope.spawn(|| {
                start.wait();
                work()
            })
        };
        (0..8).map(spawn).collect::<Vec<_>>().into_iter().map(|it| it.join().unwrap()).collect()
    })
}
