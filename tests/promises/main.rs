//! The manual's promises, checked for drawn options, outcomes and callers on a virtual clock.

mod call;
mod callers;
mod world;

use futures::future::join_all;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Reason, testing};

use self::callers::Caller;
use self::world::{World, ms};

const SEEDS: u64 = 150;
const CALLERS: usize = 60;

#[test]
fn every_call_of_any_caller_gets_what_the_manual_promises() {
    let mut reasons = Vec::new();
    for seed in 0..SEEDS {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let run = async {
            let world = World::draw(seed, &mut rng);
            // A fault that one kind of caller causes can be healed by any other, so often all are alike.
            let habit = rng.random_bool(0.7).then(|| Caller::draw(&mut rng));
            let callers = (0..CALLERS).map(|_| {
                let start = ms(rng.random_range(0..20_000));
                let caller = habit.unwrap_or_else(|| Caller::draw(&mut rng));
                caller.run(&world, start, Xoshiro256PlusPlus::from_rng(&mut rng))
            });
            join_all(callers).await;
            world.reasons.take()
        };
        reasons.extend(futures::executor::block_on(testing::record_seeded(seed, run)).output);
    }
    // The draws have to reach each way for a call to end, or its promises go unchecked.
    for reason in [
        Reason::Exhausted,
        Reason::Permanent,
        Reason::Cancelled,
        Reason::DeadlineExceeded,
        Reason::MaxElapsed,
        Reason::BudgetSpent,
        Reason::CircuitOpen,
    ] {
        assert!(reasons.iter().filter(|seen| **seen == reason).count() >= 20, "{reason}");
    }
}
