//! Thousands of callers ride out a server's fault with each of six strategies, on a virtual clock.
//!
//! `cargo run --release --example outage [CHART.svg]`

mod chart;
mod server;

use std::time::Duration;

use futures::future::join_all;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Breaker, Budget, retry, testing};
use server::{Failed, Fault, Server};

/// The average time between one caller's calls, whatever became of its last.
const MEAN_GAP: Duration = Duration::from_secs(5);
/// The callers are spread over this many processes, each with its own budget or breaker.
const PROCESSES: usize = 10;
const ATTEMPTS: u32 = 5;
const SECONDS: u64 = 60;

struct Scenario {
    title: &'static str,
    callers: usize,
    fault: Fault,
}

const OUTAGE: Scenario = Scenario {
    title: "Down for 10 s",
    callers: 3000,
    fault: Fault { seconds: 10..20, share: 1.0 },
};
const BUSY_OUTAGE: Scenario =
    Scenario { title: "Down for 10 s, with 4,000 callers", callers: 4000, ..OUTAGE };
const BLIP: Scenario =
    Scenario { title: "Down for 1 s", fault: Fault { seconds: 10..11, share: 1.0 }, ..OUTAGE };
const FLAKY: Scenario = Scenario {
    title: "30% of requests fail for 30 s",
    fault: Fault { seconds: 10..40, share: 0.3 },
    ..OUTAGE
};

#[derive(Clone, Copy, Debug)]
enum Strategy {
    NoRetries,
    FixedDelay,
    NoJitter,
    Default,
    WithBudget,
    WithBreaker,
}

const STRATEGIES: [(Strategy, &str); 6] = [
    (Strategy::NoRetries, "no retries"),
    (Strategy::FixedDelay, "fixed delay"),
    (Strategy::NoJitter, "backoff, no jitter"),
    (Strategy::Default, "default"),
    (Strategy::WithBudget, "default + budget"),
    (Strategy::WithBreaker, "default + breaker"),
];

#[derive(Default)]
struct Process {
    budget: Budget,
    breaker: Breaker,
}

impl Process {
    async fn call(&self, strategy: Strategy, server: &Server) -> Result<(), Failed> {
        macro_rules! with {
            ($($option:tt)*) => {{
                #[retry(attempts = ATTEMPTS, $($option)*)]
                async fn call(server: &Server) -> Result<(), Failed> {
                    server.call().await
                }
                call(server).await
            }};
        }
        match strategy {
            Strategy::NoRetries => server.call().await,
            Strategy::FixedDelay => with!(base = "1s", factor = 1, jitter = "none"),
            Strategy::NoJitter => with!(jitter = "none"),
            Strategy::Default => with!(),
            Strategy::WithBudget => self.budgeted(server).await,
            Strategy::WithBreaker => self.guarded(server).await,
        }
    }

    #[retry(attempts = ATTEMPTS, budget = self.budget)]
    async fn budgeted(&self, server: &Server) -> Result<(), Failed> {
        server.call().await
    }

    #[retry(attempts = ATTEMPTS, breaker = self.breaker)]
    async fn guarded(&self, server: &Server) -> Result<(), Failed> {
        server.call().await
    }
}

struct Outcome {
    load: Vec<u32>,
    percent_ok: f64,
    /// Seconds from the end of the fault until no new call fails any more.
    recovery: Option<u64>,
}

impl Outcome {
    fn sent(&self) -> u32 {
        self.load.iter().sum()
    }

    fn peak(&self) -> u32 {
        self.load.iter().copied().max().unwrap_or(0)
    }
}

fn simulate(strategy: Strategy, Scenario { callers, fault, .. }: &Scenario) -> Outcome {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut gap = || MEAN_GAP.mul_f64(rng.sample(rand_distr::Exp1));
    let mut starts = Vec::new();
    for caller in 0..*callers {
        let mut start = gap();
        while start.as_secs() < SECONDS {
            starts.push((caller, start));
            start += gap();
        }
    }
    let run = async {
        let (server, processes) = (Server::new(fault.clone()), <[Process; PROCESSES]>::default());
        let call = async |&(caller, start): &(usize, Duration)| {
            testing::sleep(start).await;
            processes[caller % PROCESSES]
                .call(strategy, &server)
                .await
                .err()
                .map(|_| start.as_secs())
        };
        let failed_at: Vec<_> =
            join_all(starts.iter().map(call)).await.into_iter().flatten().collect();
        let healthy_from = failed_at.iter().max().map_or(0, |last| last + 1);
        let count = |count: usize| f64::from(u32::try_from(count).unwrap());
        Outcome {
            load: server.load.take(),
            percent_ok: 100.0 * (1.0 - count(failed_at.len()) / count(starts.len())),
            recovery: (healthy_from < SECONDS)
                .then(|| healthy_from.saturating_sub(fault.seconds.end)),
        }
    };
    futures::executor::block_on(testing::record(run)).output
}

fn compare(scenario: &Scenario) -> [(&'static str, Outcome); 6] {
    println!(
        "\n{}\n\n| Strategy | Calls sent | Peak load per second | Successes | Time to recover |",
        scenario.title
    );
    println!("|---|---|---|---|---|");
    STRATEGIES.map(|(strategy, name)| {
        let outcome = simulate(strategy, scenario);
        let recovery = outcome.recovery.map_or("never".into(), |seconds| format!("{seconds} s"));
        println!(
            "| {name} | {} | {} | {:.1}% | {recovery} |",
            outcome.sent(),
            outcome.peak(),
            outcome.percent_ok
        );
        (name, outcome)
    })
}

fn main() -> anyhow::Result<()> {
    let [outage, ..] = [OUTAGE, BUSY_OUTAGE, BLIP, FLAKY].each_ref().map(compare);
    let path = std::env::args_os()
        .nth(1)
        .map_or_else(|| std::env::temp_dir().join("outage.svg"), Into::into);
    chart::draw(&path, &outage)?;
    println!("\nThe chart is in {}", path.display());
    Ok(())
}

#[test]
fn guards_prevent_a_collapse_and_cost_successes_elsewhere() {
    assert_eq!(simulate(Strategy::Default, &BUSY_OUTAGE).recovery, None);
    let unguarded = simulate(Strategy::Default, &FLAKY);
    for guard in [Strategy::WithBudget, Strategy::WithBreaker] {
        assert!(simulate(guard, &BUSY_OUTAGE).recovery.is_some_and(|seconds| seconds <= 6));
        assert!(simulate(guard, &FLAKY).percent_ok < unguarded.percent_ok - 5.0);
    }
}
