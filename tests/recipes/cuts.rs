//! Runs a trial once for each way to break its connection.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::clock;
use crate::proxy::{Break, Cut, Direction, Proxy};

/// About how many bytes a sample cuts at, in each direction and by each kind of break.
const SAMPLE: usize = 6;
/// A trial mostly waits, so many more than the cores run at once.
const THREADS: usize = 12;
/// In real time. A trial that takes longer waits on a silent connection with no timeout.
const PATIENCE: Duration = Duration::from_secs(120);

/// Runs `trial` on a sample of the cuts, or with `CUTS=all` on all. Returns its result for each.
pub fn each_cut<T: Send>(trial: impl AsyncFn(&Proxy) -> T + Sync) -> Vec<T> {
    let wants_all = match std::env::var("CUTS") {
        Ok(value) if value.trim().eq_ignore_ascii_case("all") => true,
        Ok(value) => panic!("CUTS is {value:?}, and can only be \"all\""),
        Err(_) => false,
    };
    run_cuts(&trial, &plan(&trial, wants_all))
}

/// [`each_cut`], for a test that a sample would not do for.
pub fn all_cuts<T: Send>(trial: impl AsyncFn(&Proxy) -> T + Sync) -> Vec<T> {
    run_cuts(&trial, &plan(&trial, true))
}

/// Runs `trial` once, on the same clock, through a proxy that breaks nothing unless it is told to.
pub fn uncut<T>(trial: impl AsyncFnOnce(&Proxy) -> T) -> T {
    run(trial, &Proxy::new(None))
}

/// Runs `trial` unbroken, to learn how many bytes there are to cut at.
fn plan<T>(trial: &impl AsyncFn(&Proxy) -> T, wants_all: bool) -> Vec<Cut> {
    let proxy = Proxy::new(None);
    run(trial, &proxy);
    let mut cuts = Vec::new();
    for direction in [Direction::ToServer, Direction::ToClient] {
        let length = proxy.written(direction).len();
        let stride = if wants_all { 1 } else { length.div_ceil(SAMPLE).max(1) };
        // From the end, so that a sample has the last byte, when the server has surely acted.
        for after in (0..length).rev().step_by(stride) {
            for by in [Break::Close, Break::Reset, Break::Silence] {
                cuts.push(Cut { direction, after, by });
            }
        }
    }
    cuts
}

fn run_cuts<T: Send>(trial: &(impl AsyncFn(&Proxy) -> T + Sync), cuts: &[Cut]) -> Vec<T> {
    let (waiting, results) = (Mutex::new(cuts.to_vec()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().pop();
    let work = || {
        while let Some(cut) = next() {
            let proxy = Proxy::new(Some(cut));
            let Ok(result) = catch_unwind(AssertUnwindSafe(|| run(trial, &proxy))) else {
                waiting.lock().unwrap().clear();
                panic!("that was with {cut:?}");
            };
            // An exchange varies in length by a few bytes, so the last cuts can miss it.
            if proxy.has_cut() {
                results.lock().unwrap().push(result);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(work);
        }
    });
    let results = results.into_inner().unwrap();
    assert!(
        results.len() > cuts.len() / 2,
        "only {} of {} cuts were made",
        results.len(),
        cuts.len()
    );
    results
}

fn run<T>(trial: impl AsyncFnOnce(&Proxy) -> T, proxy: &Proxy) -> T {
    let started = Instant::now();
    let mut known_connections = 0;
    let may_hurry = || {
        assert!(started.elapsed() < PATIENCE, "the trial hangs");
        let has_new_connection = proxy.connections() > known_connections;
        known_connections = proxy.connections();
        !has_new_connection && !proxy.has_working_connection()
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
    runtime.unwrap().block_on(async {
        tokio::select! {
            biased;
            result = trial(proxy) => result,
            never = clock::drive(may_hurry) => never,
        }
    })
}
