//! The ways in which programs make their calls.

use std::io;
use std::pin::pin;
use std::time::Duration;

use futures::future::{join_all, select, try_join};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use retry_runtime::{retry, testing};

use crate::call::{Settings, checked_call};
use crate::world::{World, ms};

#[derive(Clone, Copy)]
pub enum Caller {
    Alone,
    /// Two calls, of which a failure drops the other.
    Joined,
    /// Two calls, of which any result drops the other.
    Raced,
    Dropped,
    /// Its own `deadline` leaves no time for an answer.
    Impatient,
    /// That of an enclosing function leaves none.
    Enclosed,
    Burst,
}

impl Caller {
    pub fn draw(rng: &mut Xoshiro256PlusPlus) -> Self {
        use Caller::{Alone, Burst, Dropped, Enclosed, Impatient, Joined, Raced};
        *[Alone, Joined, Raced, Dropped, Impatient, Enclosed, Burst].choose(rng).unwrap()
    }

    pub async fn run(self, world: &World, start: Duration, mut rng: Xoshiro256PlusPlus) {
        testing::sleep(start).await;
        let (settings, patience) = (Settings::draw(&mut rng), ms(rng.random_range(1..25)));
        let call = || checked_call(world, settings);
        match self {
            Self::Alone => _ = call().await,
            Self::Joined => _ = try_join(call(), call()).await,
            Self::Raced => _ = select(pin!(call()), pin!(call())).await,
            Self::Dropped => _ = select(pin!(call()), pin!(testing::sleep(patience))).await,
            Self::Impatient => {
                _ = checked_call(world, Settings { deadline: Some(patience), ..settings }).await;
            }
            Self::Enclosed => _ = enclosed(world, settings, patience).await,
            Self::Burst => _ = join_all((0..10).map(|_| call())).await,
        }
    }
}

#[retry(attempts = 1, deadline = patience)]
async fn enclosed(world: &World, settings: Settings, patience: Duration) -> io::Result<()> {
    checked_call(world, settings).await.or(Ok(()))
}
