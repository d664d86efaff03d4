use std::collections::HashMap;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Jitter, Policy, Schedule};
use crate::testing::record_blocking;

impl Policy {
    /// The wait after failure number `failure`, counted from 1.
    fn wait_after(&self, failure: u32, previous: Duration) -> Duration {
        let schedule = Schedule { waits: failure - 1, latest: previous.as_secs_f32() * 1e9 };
        Duration::from_nanos(schedule.backoff(self))
    }
}

const RANDOM_KINDS: [Jitter; 4] =
    [Jitter::Full, Jitter::Equal, Jitter::Additive, Jitter::Decorrelated];

fn any_duration(rng: &mut Xoshiro256PlusPlus) -> Duration {
    match rng.random_range(0..8) {
        0 => Duration::ZERO,
        1 => Duration::MAX,
        2 => Duration::from_secs(rng.random()),
        _ => Duration::from_nanos(rng.random::<u64>() >> rng.random_range(0..64)),
    }
}

#[test]
fn any_wait_of_any_policy_is_in_its_range() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..20_000 {
        let [base, max, previous] = [(); 3].map(|()| any_duration(&mut rng));
        let factors = [1.0, 2.0, 1.0 + rng.random::<f64>() * 9.0, 0.3, -2.0, f64::MAX, f64::NAN];
        let factor = factors[rng.random_range(0..factors.len())];
        let failure = (rng.random::<u32>() >> rng.random_range(0..32)).max(1);
        let policy = Policy::new().base(base).max(max).factor(factor);
        let wait =
            |jitter| record_blocking(|| policy.jitter(jitter).wait_after(failure, previous)).output;

        let [base, max, previous] =
            [base, max, previous].map(|time| time.min(Duration::from_nanos(u64::MAX)));
        let cap = wait(Jitter::None);
        let exact = base.as_secs_f64() * factor.max(1.0).powf(f64::from(failure - 1));
        let exact = if base.is_zero() { 0.0 } else { exact.min(max.as_secs_f64()) };
        assert!(
            cap <= max && (cap.as_secs_f64() - exact).abs() <= 1e-9 + exact * 1e-9,
            "{policy:?} {failure}"
        );

        let base = base.min(max);
        let additive = if cap <= max / 2 { cap..=cap * 2 } else { max / 2..=max };
        let tripled = previous.max(base).saturating_mul(3);
        let decorrelated = base..=tripled.saturating_add(tripled / 1_000_000).min(max);
        let ranges = [Duration::ZERO..=cap, cap / 2..=cap, additive, decorrelated];
        for (jitter, range) in RANDOM_KINDS.into_iter().zip(ranges) {
            assert!(range.contains(&wait(jitter)), "{jitter:?} {policy:?} {failure}");
        }
        let (mut schedule, hint) = (Schedule::START, previous.max(Duration::from_nanos(1)));
        let patient = policy.max_retry_after(Duration::MAX);
        let hinted = record_blocking(|| schedule.next(&patient, None, hint)).output.unwrap();
        assert!(hinted.checked_sub(hint).is_some_and(|extra| extra <= hint / 5));
    }
}

#[test]
fn nothing_overflows_behind_the_cap() {
    let policy = Policy::new().jitter(Jitter::None);
    for failure in [6, 32, 64, 69, 1025, u32::MAX] {
        assert_eq!(policy.wait_after(failure, Duration::ZERO), Duration::from_secs(5));
    }
}

#[test]
fn each_jitter_is_uniform_over_its_range_at_the_cap_too() {
    const DRAWS: u32 = 10_000;
    let first = [(0.0, 0.2), (0.1, 0.2), (0.2, 0.4), (0.2, 0.6)];
    let capped = [(0.0, 5.0), (2.5, 5.0), (2.5, 5.0), (0.2, 5.0)];
    for (failure, previous, ranges) in [(1, 0, first), (20, 4, capped)] {
        for (jitter, (low, high)) in RANDOM_KINDS.into_iter().zip(ranges) {
            let draw =
                |_| Policy::new().jitter(jitter).wait_after(failure, Duration::from_secs(previous));
            let waits: Vec<_> = record_blocking(|| (0..DRAWS).map(draw).collect()).output;
            let average = |of: &dyn Fn(f64) -> f64| {
                waits.iter().map(|wait| of(wait.as_secs_f64())).sum::<f64>() / f64::from(DRAWS)
            };
            let (mean, width) = (average(&|wait| wait), high - low);
            let deviation = average(&|wait| (wait - mean).powi(2)).sqrt();
            assert!((mean - (low + width / 2.0)).abs() < width / 100.0, "{jitter:?}: mean {mean}");
            assert!(
                (deviation - width / 12_f64.sqrt()).abs() < width / 100.0,
                "{jitter:?}: {deviation}"
            );

            let mut repeats = HashMap::<_, u32>::new();
            for wait in waits {
                assert!((low..=high).contains(&wait.as_secs_f64()));
                *repeats.entry(wait).or_default() += 1;
            }
            assert!(repeats.values().filter(|count| **count > 1).sum::<u32>() < DRAWS / 100);
        }
    }
}
