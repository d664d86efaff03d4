//! What goes wrong, and under which load.

use std::time::Duration;

/// Every fault of a steady load begins at this second.
pub const START: u64 = 10;
/// A steady load lasts this many seconds.
pub const SECONDS: u64 = 60;

#[derive(Clone, Copy)]
pub enum Load {
    /// Calls arrive at random, at this share of the server's capacity.
    Steady(f64),
    /// One process starts this many calls at once, each with these attempts.
    Batch { calls: u32, attempts: u32 },
}

#[derive(Clone, Copy)]
pub enum Effect {
    /// This share of the requests fail.
    Fails(f64),
    /// This share of the targets are dead, and one in twenty requests to the others fails.
    DeadTargets(f64),
    HalfSpeed,
    /// It refuses requests beyond this many a second.
    RateLimit(u32),
}

#[derive(Clone, Copy)]
pub struct Fault {
    pub title: &'static str,
    pub load: Load,
    pub effect: Effect,
    pub starts: Duration,
    pub lasts: Duration,
}

const fn steady(title: &'static str, load: f64, effect: Effect, seconds: u64) -> Fault {
    let (starts, lasts) = (Duration::from_secs(START), Duration::from_secs(seconds));
    Fault { title, load: Load::Steady(load), effect, starts, lasts }
}

const fn batch(
    title: &'static str,
    calls: u32,
    attempts: u32,
    effect: Effect,
    seconds: u64,
) -> Fault {
    let (starts, lasts) = (Duration::ZERO, Duration::from_secs(seconds));
    Fault { title, load: Load::Batch { calls, attempts }, effect, starts, lasts }
}

const DOWN: Effect = Effect::Fails(1.0);

pub const BUSY_OUTAGE: Fault = steady("Down for 10 s, at 80% of capacity", 0.8, DOWN, 10);

pub const FAULTS: [Fault; 10] = [
    steady("Down for 10 s, at 60% of capacity", 0.6, DOWN, 10),
    BUSY_OUTAGE,
    steady("Down for 1 s, at 60%", 0.6, DOWN, 1),
    steady("Down for 2 s, at 85%", 0.85, DOWN, 2),
    steady("30% of requests fail for 30 s, at 60%", 0.6, Effect::Fails(0.3), 30),
    steady("60% of requests fail for 30 s, at 60%", 0.6, Effect::Fails(0.6), 30),
    steady("A fifth of the targets are dead for 50 s, at 60%", 0.6, Effect::DeadTargets(0.2), 50),
    steady("Half speed for 10 s, at 60%", 0.6, Effect::HalfSpeed, 10),
    batch(
        "2,000 calls at once, limited to 200 a second; 12 attempts",
        2000,
        12,
        Effect::RateLimit(200),
        3600,
    ),
    batch("800 calls at once, down for 1 s; 8 attempts", 800, 8, DOWN, 1),
];

pub const DEAD: Fault =
    Fault { starts: Duration::ZERO, ..steady("Dead for good, at 60%", 0.6, DOWN, 3600) };

impl Fault {
    /// The same fault under `load` times the load, for `length` times as long.
    pub fn varied(self, load: f64, length: f64) -> Self {
        let load = match self.load {
            Load::Steady(share) => Load::Steady(share * load),
            #[allow(
                clippy::cast_possible_truncation,
                clippy::cast_sign_loss,
                reason = "a few thousand"
            )]
            Load::Batch { calls, attempts } => {
                Load::Batch { calls: (f64::from(calls) * load) as u32, attempts }
            }
        };
        Self { load, lasts: self.lasts.mul_f64(length), ..self }
    }
}
