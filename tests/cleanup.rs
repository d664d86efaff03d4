//! What a call lets go of, and how it fares when its surroundings are torn down.

mod support;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use retry_runtime::{Policy, retry};
use support::{Fault, Service, ms};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

#[tokio::test(start_paused = true)]
async fn a_failed_attempt_frees_its_connection_before_the_wait() {
    #[retry(jitter = "none")]
    async fn query(pool: &Arc<Semaphore>) -> Result<(), OwnedSemaphorePermit> {
        Err(pool.clone().try_acquire_owned().unwrap())
    }
    let pool = Arc::new(Semaphore::new(1));
    let during_wait = async {
        tokio::time::sleep(ms(50)).await;
        pool.available_permits()
    };
    assert_eq!(tokio::join!(query(&pool), during_wait).1, 1);
}

#[test]
fn a_panic_passes_through_and_is_not_retried() {
    #[retry]
    fn run(service: &Service) -> Result<usize, Fault> {
        Ok(service.call().expect("boom"))
    }
    let service = Service::dead();
    assert!(std::panic::catch_unwind(|| run(&service)).is_err());
    assert_eq!(service.calls(), 1);
}

#[test]
fn a_thread_local_may_retry_as_it_is_destroyed() {
    #[retry(base = "1ms", nested = "shared", bind = attempt)]
    fn flush(calls: &AtomicU32) -> Result<(), u32> {
        assert!(!attempt.idempotency_key().is_nil());
        Policy::new().base(ms(1)).run_blocking(|| Err(calls.fetch_add(1, Relaxed)))
    }
    struct Buffer(Arc<AtomicU32>);
    impl Drop for Buffer {
        fn drop(&mut self) {
            _ = flush(&self.0);
        }
    }
    thread_local! {
        static BUFFER: RefCell<Option<Buffer>> = const { RefCell::new(None) };
    }
    let calls = Arc::new(AtomicU32::new(0));
    let shared = calls.clone();
    let thread = std::thread::spawn(move || {
        BUFFER.set(Some(Buffer(shared.clone())));
        _ = flush(&shared);
    });
    thread.join().unwrap();
    assert_eq!(calls.load(Relaxed), 10);
}
