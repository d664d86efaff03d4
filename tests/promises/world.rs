//! A dependency that may be in trouble for a while, and the guards that all its callers share.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Breaker, Budget, Reason, StatusError, testing};

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The wait that a 429 asks for.
pub const HINT: Duration = ms(1000);
/// Shorter than any `timeout` that is drawn.
const LATENCY: Duration = ms(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Status(u16),
    Hang,
}

pub struct World {
    pub seed: u64,
    pub breaker: Breaker,
    pub budget: Budget,
    trouble_ends: Instant,
    /// What it answers until then.
    troubles: &'static [Reply],
    rng: RefCell<Xoshiro256PlusPlus>,
    /// When a request last ended in a way that the dependency is to blame for.
    pub last_failure: Cell<Option<Instant>>,
    pub reasons: RefCell<Vec<Reason>>,
}

impl World {
    pub fn draw(seed: u64, rng: &mut Xoshiro256PlusPlus) -> Self {
        use Reply::{Hang, Status};
        const TROUBLES: [&[Reply]; 5] = [
            &[Status(200)],
            &[Status(503)],
            &[Hang],
            &[Status(503), Status(429), Hang],
            &[Status(200), Status(404), Status(429), Status(500)],
        ];
        Self {
            seed,
            breaker: Breaker::new().opens_at(rng.random_range(1..=5), 5),
            budget: Budget::new().capacity(rng.random_range(0..5)),
            trouble_ends: testing::now() + ms(rng.random_range(0..10_000)),
            troubles: TROUBLES.choose(rng).unwrap(),
            rng: RefCell::new(Xoshiro256PlusPlus::from_rng(rng)),
            last_failure: Cell::new(None),
            reasons: RefCell::default(),
        }
    }

    /// What a request that begins now will get.
    pub fn next_reply(&self) -> Reply {
        if testing::now() >= self.trouble_ends {
            return Reply::Status(200);
        }
        *self.troubles.choose(&mut self.rng.borrow_mut()).unwrap()
    }
}

impl Reply {
    /// A hang ends as a gateway's timeout, if the caller waits that long.
    pub async fn arrive(self) -> Result<(), StatusError> {
        let (latency, status) = match self {
            Self::Status(status) => (LATENCY, status),
            Self::Hang => (ms(8000), 504),
        };
        testing::sleep(latency).await;
        let mut headers = http::HeaderMap::new();
        if status == 429 {
            headers.insert("retry-after", HINT.as_secs().into());
        }
        StatusError::check(status.try_into().unwrap(), &headers)
    }
}
