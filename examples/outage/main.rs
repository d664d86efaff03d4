//! Callers ride out ten faults with each of five strategies, on a virtual clock.
//!
//! `cargo run --release --example outage [CHART.svg]`

mod chart;
mod clients;
mod faults;
mod server;

use clients::{Outcome, STRATEGIES, Strategy, simulate};
use faults::{BUSY_OUTAGE, DEAD, FAULTS, Fault, Load};

/// Factors on the load and on the length of each fault, other than those that it is listed with.
const VARIATIONS: [(f64, f64); 5] = [(0.3, 1.0), (0.75, 0.6), (0.9, 1.6), (1.08, 0.8), (1.05, 1.3)];

fn compare(fault: Fault) -> [Outcome; 5] {
    STRATEGIES.map(|(strategy, _)| simulate(strategy, fault, 1))
}

fn print_row(title: &str, cells: &[String; 5]) {
    println!("| {title} | {} |", cells.join(" | "));
}

/// By how many points the budget and the breaker trail the better of no retries and unguarded ones.
/// A breaker refuses a batch outright, and is not meant for one.
fn shortfalls(fault: Fault, seed: u64) -> (f64, Option<f64>) {
    let percent = |strategy| simulate(strategy, fault, seed).percent_ok;
    let best = percent(Strategy::NoRetries).max(percent(Strategy::Unguarded));
    let is_steady = matches!(fault.load, Load::Steady(_));
    (best - percent(Strategy::Budget), is_steady.then(|| best - percent(Strategy::Breaker)))
}

fn varied_shortfalls(fault: Fault) -> impl Iterator<Item = (f64, Option<f64>)> {
    (2..)
        .zip(VARIATIONS)
        .map(move |(seed, (load, length))| shortfalls(fault.varied(load, length), seed))
}

fn main() -> anyhow::Result<()> {
    print_row("Calls that succeed", &STRATEGIES.map(|(_, name)| name.into()));
    println!("|---|---|---|---|---|---|");
    for fault in FAULTS {
        print_row(
            fault.title,
            &compare(fault).map(|outcome| format!("{:.1}%", outcome.percent_ok)),
        );
    }
    let requests = compare(DEAD).map(|outcome| format!("{:.2}", outcome.requests_per_call));
    print_row(&format!("{}: requests a call", DEAD.title), &requests);

    println!("\nPoints behind, budget / breaker, with the load and length times {VARIATIONS:?}\n");
    for fault in FAULTS {
        let cell = |(budget, breaker): (f64, Option<f64>)| {
            format!("{budget:.1}{}", breaker.map(|it| format!(" / {it:.1}")).unwrap_or_default())
        };
        println!(
            "| {} | {} |",
            fault.title,
            varied_shortfalls(fault).map(cell).collect::<Vec<_>>().join(" | ")
        );
    }

    let path = std::env::args_os()
        .nth(1)
        .map_or_else(|| std::env::temp_dir().join("outage.svg"), Into::into);
    chart::draw(&path, &compare(BUSY_OUTAGE))?;
    println!("\nThe chart is in {}", path.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_on_target(title: &str, (budget, breaker): (f64, Option<f64>)) {
        assert!(
            budget <= 3.0 && breaker.is_none_or(|it| it <= 4.0),
            "{title}: {budget} {breaker:?}"
        );
    }

    #[test]
    fn guards_cost_few_successes_in_any_fault() {
        for fault in FAULTS {
            assert_on_target(fault.title, shortfalls(fault, 1));
        }
    }

    #[test]
    #[ignore = "takes minutes; `.ci/run` runs it"]
    fn nor_do_they_under_other_loads_and_lengths() {
        for fault in FAULTS {
            varied_shortfalls(fault)
                .for_each(|shortfalls| assert_on_target(fault.title, shortfalls));
        }
    }

    #[test]
    fn a_dead_dependency_gets_hardly_a_retry() {
        for guard in [Strategy::Budget, Strategy::Breaker] {
            assert!(simulate(guard, DEAD, 1).requests_per_call <= 1.05);
        }
    }
}
