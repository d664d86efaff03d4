//! What calls allocate, and that they leave nothing behind. The allocator counts for the whole
//! process, so this file has one test.

use std::alloc::System;
use std::time::Duration;

use futures::FutureExt;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Breaker, Budget, Interrupted, retry};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

static BUDGET: Budget = Budget::new().capacity(u32::MAX);
static BREAKER: Breaker = Breaker::new().cooldown(Duration::ZERO);

#[retry(base = "20ms", timeout = "30ms", budget = BUDGET)]
async fn inner(work: Duration) -> Result<(), Interrupted> {
    sleep(work).await;
    Err(Interrupted::TimedOut)
}

#[retry(attempts = "unlimited", base = "50ms", deadline = "1h", cancel = token.cancelled(), timeout = None, breaker = BREAKER)]
async fn outer(token: &CancellationToken, work: Duration) -> Result<(), Interrupted> {
    inner(work).await
}

/// Starts `calls` calls at once, and cancels or drops each at a random time.
async fn storm(calls: u32) {
    let mut rng = rand::rngs::StdRng::seed_from_u64(1);
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..calls {
        let [work, lifetime] =
            [40, 300].map(|most| Duration::from_millis(rng.random_range(0..most)));
        let drops: bool = rng.random();
        tasks.spawn(async move {
            let token = CancellationToken::new();
            let end = async {
                sleep(lifetime).await;
                token.cancel();
                if !drops {
                    std::future::pending::<()>().await;
                }
            };
            tokio::select! {
                biased;
                () = end => {}
                result = outer(&token, work) => assert!(result.is_err()),
            }
        });
    }
    tasks.join_all().await;
}

fn live_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

#[test]
fn calls_leave_no_task_timer_or_memory_behind() {
    let run = |calls| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        runtime.block_on(async {
            let before = live_bytes();
            storm(calls).await;
            assert_eq!(runtime.metrics().num_alive_tasks(), 0);
            // The run queue keeps its capacity, a pointer for each task.
            assert!(live_bytes() - before < 65_536 + 16 * calls as usize);

            // A paused clock jumps to any timer that is left, unless there is none.
            let idle_since = Instant::now();
            let (done, is_done) = tokio::sync::oneshot::channel();
            let waker = std::thread::spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                done.send(())
            });
            is_done.await.unwrap();
            waker.join().unwrap().unwrap();
            assert_eq!(idle_since.elapsed(), Duration::ZERO);
        });
    };
    run(100);
    let before = live_bytes();
    run(100_000);
    assert!(live_bytes() <= before, "{} bytes leaked", live_bytes() - before);

    let before = live_bytes();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert!(runtime.block_on(resetting(&mut 0)).unwrap() < before + 65_536);

    // The `metrics` crate allocates a counter's labels. Nothing else may allocate.
    let allocations = |work: fn()| {
        let region = Region::new(ALLOCATOR);
        work();
        region.change().allocations
    };
    let for_labels = allocations(|| {
        let name = std::hint::black_box("");
        metrics::counter!("calls", "function" => name, "outcome" => name).increment(1);
    });
    assert_eq!(allocations(|| assert_eq!(healthy().now_or_never(), Some(Ok(())))), for_labels);
}

#[retry(budget = BUDGET)]
async fn healthy() -> Result<(), Interrupted> {
    std::future::ready(Ok(())).await
}

/// Resets a million times, and returns the memory that is then in use.
#[retry(delays = [Duration::ZERO], progress = *resets)]
async fn resetting(resets: &mut u32) -> Result<usize, ()> {
    *resets += 1;
    std::future::ready(if *resets > 1_000_000 { Ok(live_bytes()) } else { Err(()) }).await
}
