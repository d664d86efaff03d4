//! A server of limited capacity, on the virtual clock.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Interrupted, testing};

use crate::faults::{Effect, Fault};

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
    pub fn new(fault: Fault, seed: u64) -> Self {
        let started = testing::now();
        let rng = RefCell::new(Xoshiro256PlusPlus::seed_from_u64(!seed));
        Self { fault, started, rng, busy_until: Cell::new(started), load: RefCell::default() }
    }

    /// Counts a request, and returns how many have arrived in this second.
    fn count(&self, elapsed: Duration) -> u32 {
        let (mut load, second) =
            (self.load.borrow_mut(), usize::try_from(elapsed.as_secs()).unwrap());
        load.resize(second + 1, 0);
        load[second] += 1;
        load[second]
    }

    /// Beyond its capacity it queues, and it does the work even if the client has stopped waiting.
    /// `target`, from 0 to 1, is the same on every attempt of a call.
    pub async fn call(&self, target: f64) -> Result<(), Failed> {
        let (now, Fault { effect, starts, lasts, .. }) = (testing::now(), self.fault);
        let arrivals = self.count(now - self.started);
        let effect = (starts..starts + lasts).contains(&(now - self.started)).then_some(effect);
        let is_refused = match effect {
            Some(Effect::Fails(share)) => self.rng.borrow_mut().random_bool(share),
            Some(Effect::DeadTargets(share)) => {
                target < share || self.rng.borrow_mut().random_bool(0.05)
            }
            Some(Effect::RateLimit(limit)) => arrivals > limit,
            Some(Effect::HalfSpeed) | None => false,
        };
        if is_refused {
            testing::sleep(LATENCY / 10).await;
            return Err(Failed);
        }
        let work = if matches!(effect, Some(Effect::HalfSpeed)) { LATENCY * 2 } else { LATENCY };
        let turn = self.busy_until.get().max(now);
        self.busy_until.set(turn + work / WORKERS);
        let latency = turn - now + work;
        testing::sleep(latency.min(CLIENT_TIMEOUT)).await;
        if latency <= CLIENT_TIMEOUT { Ok(()) } else { Err(Failed) }
    }
}
