//! A server of limited capacity, on the virtual clock.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Interrupted, testing};

/// Requests a second that it serves at full speed.
pub const CAPACITY: u32 = 1000;
const LATENCY: Duration = Duration::from_millis(100);
const WORKERS: u32 = CAPACITY / 10;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Failed;

impl From<Interrupted> for Failed {
    fn from(_: Interrupted) -> Self {
        Self
    }
}

/// For a span of seconds, the server refuses a share of its requests.
#[derive(Clone)]
pub struct Fault {
    pub seconds: Range<u64>,
    pub share: f64,
}

pub struct Server {
    fault: Fault,
    started: Instant,
    rng: RefCell<Xoshiro256PlusPlus>,
    /// When it will have worked off what it has accepted.
    busy_until: Cell<Instant>,
    /// The requests that arrived in each second.
    pub load: RefCell<Vec<u32>>,
}

impl Server {
    pub fn new(fault: Fault) -> Self {
        let started = testing::now();
        let rng = RefCell::new(Xoshiro256PlusPlus::seed_from_u64(1));
        Self { fault, started, rng, busy_until: Cell::new(started), load: RefCell::default() }
    }

    pub fn second(&self) -> u64 {
        (testing::now() - self.started).as_secs()
    }

    /// Beyond its capacity it queues, and it does the work even if the client has stopped waiting.
    pub async fn call(&self) -> Result<(), Failed> {
        let (now, second) = (testing::now(), self.second());
        {
            let (mut load, index) = (self.load.borrow_mut(), usize::try_from(second).unwrap());
            let length = load.len().max(index + 1);
            load.resize(length, 0);
            load[index] += 1;
        }
        if self.fault.seconds.contains(&second)
            && self.rng.borrow_mut().random_bool(self.fault.share)
        {
            testing::sleep(LATENCY / 10).await;
            return Err(Failed);
        }
        let turn = self.busy_until.get().max(now);
        self.busy_until.set(turn + LATENCY / WORKERS);
        let latency = turn - now + LATENCY;
        testing::sleep(latency.min(CLIENT_TIMEOUT)).await;
        if latency <= CLIENT_TIMEOUT { Ok(()) } else { Err(Failed) }
    }
}
