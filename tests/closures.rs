//! `Policy::run` and its siblings.

mod support;

use std::sync::Arc;

use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{Jitter, Policy};
use support::{Fault, Service, classify, ms, secs};

const EXACT: Policy = Policy::new().attempts(5).jitter(Jitter::None);

#[tokio::test(start_paused = true)]
async fn a_policy_runs_closures_on_the_same_loop() {
    let service = Arc::new(Service::failing(2));
    let owned = service.clone();
    let task = tokio::spawn(EXACT.run(move || std::future::ready(owned.call())));
    assert_eq!(task.await.unwrap(), Ok(3));
    assert_eq!(service.call_millis(), [0, 200, 600]);

    let service = Service::dead().with(Fault::Permanent);
    assert_eq!(EXACT.run_if(|| service.send(), classify).await, Err(Fault::Permanent));
    assert_eq!(EXACT.run_blocking_if(|| service.call(), |_| false), Err(Fault::Permanent));
    assert_eq!(service.calls(), 2);

    let limited = EXACT.unlimited_within(secs(1));
    assert_eq!(record(limited.run(|| service.send())).await.waits, [200, 400].map(ms));
    assert_eq!(
        record_blocking(|| limited.run_blocking(|| service.call())).waits,
        [200, 400].map(ms)
    );
    assert_eq!(limited.waits().collect::<Vec<_>>(), [200, 400].map(ms));
}
