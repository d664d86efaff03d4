//! The size of each future, and the memory and time of many calls that wait at once.

use std::alloc::System;
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Instant;

use retry_benches::options::{other, ours};
use retry_benches::{Outcome, Service, contenders, for_each_contender, runtime};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

static DEAD: Service = Service::failing(u32::MAX);

/// Bytes, and nanoseconds to start and drop, for each of `count` calls that wait at once.
fn waiting<F: Future<Output = Outcome>>(count: usize, call: impl Fn() -> F) -> (usize, u128) {
    let mut calls: Vec<Pin<Box<F>>> = Vec::with_capacity(count);
    let (region, started) = (Region::new(ALLOCATOR), Instant::now());
    for _ in 0..count {
        let mut call = Box::pin(call());
        assert!(call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        calls.push(call);
    }
    let change = region.change();
    drop(calls);
    (
        (change.bytes_allocated - change.bytes_deallocated) / count,
        started.elapsed().as_nanos() / count as u128,
    )
}

/// The bytes of a waiting call, and its time among 100,000 and among 1,000,000, at best of three.
fn crowds<F: Future<Output = Outcome>>(call: impl Fn() -> F) -> (usize, u128, u128) {
    let best = |count| (0..3).map(|_| waiting(count, &call)).min().unwrap();
    let [(_, few), (bytes, many)] = [100_000, 1_000_000].map(best);
    (bytes, few, many)
}

fn main() {
    let runtime = runtime(false);
    let _entered = runtime.enter();
    let (healthy, large) = (Service::<0>::failing(0), Service::<4096>::failing(0));
    let bare = [size_of_val(&contenders::bare(&healthy)), size_of_val(&contenders::bare(&large))];

    println!("Bytes beyond the bare function's {bare:?}\n");
    println!(
        "| | future | future, 4 KiB body | allocations on success | waiting call | ns each of 100,000 | of 1,000,000 |"
    );
    macro_rules! report {
        ($($name:ident),*) => {$(
            let small = size_of_val(&contenders::$name(&healthy)) - bare[0];
            let big = size_of_val(&contenders::$name(&large)) - bare[1];
            let region = Region::new(ALLOCATOR);
            retry_benches::finish(contenders::$name(&healthy)).unwrap();
            let allocations = region.change().allocations;
            let (bytes, few, many) = crowds(|| contenders::$name(&DEAD));
            println!("| {} | {small} | {big} | {allocations} | {} | {few} | {many} |", stringify!($name), bytes - bare[0]);
        )*};
    }
    for_each_contender!(report);

    println!("\n| | waiting call | ns each of 100,000 | of 1,000,000 |");
    macro_rules! report_waiting {
        ($($function:path),*) => {$(
            let (bytes, few, many) = crowds(|| $function(&DEAD));
            println!("| {} | {} | {few} | {many} |", stringify!($function), bytes - bare[0]);
        )*};
    }
    report_waiting!(
        ours::deadline,
        other::deadline,
        ours::timeout,
        other::timeout,
        ours::cancel,
        other::cancel
    );
    println!("With a subscriber at WARN:");
    let _subscribed = tracing_subscriber::registry().with(LevelFilter::WARN).set_default();
    report_waiting!(contenders::ours);
}
