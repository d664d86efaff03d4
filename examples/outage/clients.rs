//! The callers: one load, with one strategy, against one server.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Breaker, Budget, retry, testing};
use tower::retry::budget::{Budget as _, TpsBudget};

use crate::faults::{Fault, Load, SECONDS};
use crate::server::{CAPACITY, Failed, Server};

/// A steady load is spread over this many processes, each with its own guards.
const PROCESSES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    NoRetries,
    Unguarded,
    Budget,
    TowerBudget,
    Breaker,
}

pub const STRATEGIES: [(Strategy, &str); 5] = [
    (Strategy::NoRetries, "no retries"),
    (Strategy::Unguarded, "unguarded"),
    (Strategy::Budget, "budget"),
    (Strategy::TowerBudget, "tower's budget"),
    (Strategy::Breaker, "breaker"),
];

#[derive(Default)]
struct Process {
    budget: Budget,
    tower: TpsBudget,
    breaker: Breaker,
}

impl Process {
    #[retry(
        attempts = if strategy == Strategy::NoRetries { 1 } else { attempts },
        budget = (strategy == Strategy::Budget).then_some(&self.budget),
        breaker = (strategy == Strategy::Breaker).then_some(&self.breaker),
        on = |_| strategy != Strategy::TowerBudget || attempt.is_last() || self.tower.withdraw(),
        bind = attempt,
    )]
    async fn call(
        &self,
        server: &Server,
        target: f64,
        strategy: Strategy,
        attempts: u32,
    ) -> Result<(), Failed> {
        if strategy == Strategy::TowerBudget && attempt.number() == 1 {
            self.tower.deposit();
        }
        server.call(target).await
    }
}

pub struct Outcome {
    /// The requests in each second.
    pub load: Vec<u32>,
    pub percent_ok: f64,
    pub requests_per_call: f64,
}

pub fn simulate(strategy: Strategy, fault: Fault, seed: u64) -> Outcome {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (starts, attempts, processes): (Vec<_>, _, _) = match fault.load {
        Load::Batch { calls, attempts } => {
            ((0..calls).map(|_| Duration::ZERO).collect(), attempts, 1)
        }
        Load::Steady(share) => {
            let mean_gap = Duration::from_secs(1).div_f64(share * f64::from(CAPACITY));
            let next =
                |start: &Duration| Some(*start + mean_gap.mul_f64(rng.sample(rand_distr::Exp1)));
            let starts = std::iter::successors(Some(Duration::ZERO), next);
            (starts.take_while(|start| start.as_secs() < SECONDS).collect(), 5, PROCESSES)
        }
    };
    let run = async {
        let server = Server::new(fault, seed);
        let processes: Vec<Process> = (0..processes).map(|_| Process::default()).collect();
        let call = async |start, process: usize, target| {
            testing::sleep(start).await;
            u32::from(processes[process].call(&server, target, strategy, attempts).await.is_ok())
        };
        let calls: FuturesUnordered<_> = starts
            .iter()
            .map(|start| call(*start, rng.random_range(0..processes.len()), rng.random()))
            .collect();
        let count = f64::from(u32::try_from(calls.len()).unwrap());
        let successes = tokio::select! {
            biased;
            successes = calls.fold(0, async |sum, success| sum + success) => successes,
            () = move_tokios_clock() => unreachable!(),
        };
        let load = server.load.take();
        let requests_per_call = f64::from(load.iter().sum::<u32>()) / count;
        Outcome { load, percent_ok: 100.0 * f64::from(successes) / count, requests_per_call }
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(testing::record_seeded(seed, run)).output
}

/// tower's budget reads tokio's clock, so that has to keep up with the recording's.
async fn move_tokios_clock() {
    const STEP: Duration = Duration::from_millis(100);
    loop {
        testing::sleep(STEP).await;
        tokio::time::advance(STEP).await;
    }
}
