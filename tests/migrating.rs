//! What the migration page says of backon, checked against backon.

mod support;

use backon::{BackoffBuilder, ExponentialBuilder};
use retry_runtime::testing::record_blocking;
use retry_runtime::{Jitter, Policy, retrying};
use support::{Service, secs};

#[test]
fn without_jitter_the_waits_are_the_same() {
    let theirs: Vec<_> = ExponentialBuilder::default().with_max_times(8).build().collect();
    let ours = Policy::new().attempts(9).base(secs(1)).max(secs(60)).jitter(Jitter::None);
    assert_eq!(ours.waits().collect::<Vec<_>>(), theirs);
}

#[test]
fn additive_jitter_stays_under_max() {
    let theirs = ExponentialBuilder::default().with_max_times(50).with_jitter().with_jitter_seed(1);
    assert!(theirs.build().any(|wait| wait > secs(60)));
    let ours = Policy::new().attempts(51).base(secs(1)).max(secs(60)).jitter(Jitter::Additive);
    assert!(ours.waits().all(|wait| wait <= secs(60)));
}

#[test]
fn max_elapsed_leaves_out_an_exact_fit() {
    let theirs = ExponentialBuilder::default().with_factor(1.0).without_max_times();
    assert_eq!(theirs.with_total_delay(Some(secs(3))).build().count(), 3);
    let service = Service::dead();
    let ours = record_blocking(|| {
        retrying!(attempts = "unlimited", delays = "1s", max_elapsed = "3s", || service.call())
    });
    assert_eq!(ours.waits.len(), 2);
}

#[test]
fn the_largest_count_makes_a_loop_with_no_end() {
    let service = Service::failing(10_000);
    let recording = record_blocking(|| retrying!(attempts = u32::MAX, || service.call()));
    assert_eq!(recording.output, Ok(10_001));
}
