//! Drives tokio's paused clock, so that ten seconds of silence pass in a few milliseconds.
//!
//! Left alone, that clock takes a wait on a socket for idleness, and times healthy requests out. Here it
//! hurries only while no connection works. Otherwise it runs slower than real time, and slower still
//! on a busy machine.

use std::time::Duration;

/// The real time between two steps of the clock, in which the system and other processes do their part.
const TICK: Duration = Duration::from_millis(1);
const SLOW_STEP: Duration = Duration::from_micros(250);
/// Fast steps start small and grow, so that they overshoot no timer by more than half.
const FIRST_FAST_STEP: Duration = Duration::from_millis(40);
const LONGEST_STEP: Duration = Duration::from_secs(4);

/// Moves the clock for ever. It never leaves the runtime idle, so tokio does not move the clock too.
pub async fn drive(mut may_hurry: impl FnMut() -> bool) -> ! {
    let mut hurried = Duration::ZERO;
    loop {
        run_ready_tasks().await;
        std::thread::sleep(TICK);
        run_ready_tasks().await;
        let step = if may_hurry() {
            let step = (hurried / 2).clamp(FIRST_FAST_STEP, LONGEST_STEP);
            hurried += step;
            step
        } else {
            hurried = Duration::ZERO;
            SLOW_STEP
        };
        tokio::time::advance(step).await;
    }
}

/// Gives the other tasks enough turns to make a connection, or to accept one.
pub async fn run_ready_tasks() {
    const TURNS: usize = 3;
    for _ in 0..TURNS {
        tokio::task::yield_now().await;
    }
}
