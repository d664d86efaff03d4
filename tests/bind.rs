//! What `bind` tells the body.

mod support;

use std::time::Duration;

use retry_runtime::testing::record_blocking;
use retry_runtime::{Attempt, retry};
use support::{Fault, Service, ms, secs};

#[tokio::test(start_paused = true)]
async fn bind_describes_each_attempt() {
    #[retry(base = "1s", jitter = "none", deadline = "5s", timeout = "3s", bind = attempt, keep(seen))]
    async fn run(seen: &mut Vec<(u32, bool, Option<Duration>)>) -> Result<(), Fault> {
        seen.push((attempt.number(), attempt.is_last(), attempt.time_left()));
        Err(Fault::Transient(0))
    }
    let mut seen = Vec::new();
    assert!(run(&mut seen).await.is_err());
    assert_eq!(
        seen,
        [(1, false, Some(secs(3))), (2, false, Some(secs(3))), (3, true, Some(secs(2)))]
    );
}

#[test]
fn the_idempotency_key_is_fixed_for_one_call_and_new_for_the_next() {
    #[retry(delays = [ms(1)], bind = attempt, keep(seen))]
    fn run(seen: &mut Vec<Attempt>) -> Result<(), ()> {
        seen.push(attempt);
        Err(())
    }
    let mut seen = Vec::new();
    for _ in 0..2 {
        record_blocking(|| run(&mut seen));
    }
    let keys: Vec<_> = seen.iter().map(|attempt| attempt.idempotency_key().to_string()).collect();
    assert!(keys[0] == keys[1] && keys[1] != keys[2] && keys[2] == keys[3]);
    assert_eq!((keys[0].len(), &keys[0][14..15]), (36, "4"));
    assert_eq!((seen[0].is_last(), seen[1].is_last(), seen[0].time_left()), (false, true, None));
}

#[tokio::test(start_paused = true)]
async fn concurrent_calls_count_their_own_attempts() {
    #[retry(attempts = 5, bind = attempt, keep(numbers))]
    async fn count(service: &Service, numbers: &mut Vec<u32>) -> Result<usize, Fault> {
        numbers.push(attempt.number());
        service.send().await
    }
    let service = Service::dead();
    let mut numbers = vec![Vec::new(); 100];
    futures::future::join_all(numbers.iter_mut().map(|numbers| count(&service, numbers))).await;
    assert_eq!(service.calls(), 500);
    assert_eq!(numbers, vec![vec![1, 2, 3, 4, 5]; 100]);
}

#[test]
fn the_key_is_there_however_it_is_reached() {
    #[retry(bind = attempt)]
    fn formatted() -> Result<String, ()> {
        Ok(format!("{attempt:?}"))
    }
    #[retry(attempts = 1, bind = attempt, on = |()| attempt.idempotency_key().is_nil(), report)]
    fn in_an_option() -> Result<(), retry_runtime::RetryError<()>> {
        Err(())
    }
    assert_ne!(formatted(), formatted());
    assert_eq!(in_an_option().unwrap_err().reason(), retry_runtime::Reason::Permanent);
}
