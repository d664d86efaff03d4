//! How many attempts there are, and how long the waits between them.

mod support;

use std::collections::HashSet;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{Jitter, Nested, Policy, retry};
use support::{Fault, Service, classify, ms, secs};

#[retry(attempts = 5, base = "200ms", max = "5s", jitter = "none", on = classify)]
async fn fetch(service: &Service) -> Result<usize, Fault> {
    service.send().await
}

#[retry(policy = policy, on = classify)]
async fn fetch_with(service: &Service, policy: Policy) -> Result<usize, Fault> {
    service.send().await
}

const EXACT: Policy = Policy::new().attempts(5).jitter(Jitter::None);

#[tokio::test(start_paused = true)]
async fn a_first_try_success_does_not_wait() {
    let service = Service::failing(0);
    assert_eq!(fetch(&service).await, Ok(1));
    assert_eq!(service.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_later_success_ends_the_call() {
    let service = Service::failing(2);
    assert_eq!(fetch(&service).await, Ok(3));
    assert_eq!(service.call_millis(), [0, 200, 600]);
}

#[tokio::test(start_paused = true)]
async fn exhaustion_returns_the_last_error_with_no_wait_after_it() {
    let service = Service::dead();
    assert_eq!(fetch(&service).await, Err(Fault::Transient(5)));
    assert_eq!(service.call_millis(), [0, 200, 600, 1400, 3000]);
    assert_eq!(service.elapsed(), secs(3));
}

#[tokio::test(start_paused = true)]
async fn a_permanent_error_returns_at_once() {
    let service = Service::dead().with(Fault::Permanent);
    assert_eq!(fetch(&service).await, Err(Fault::Permanent));
    assert_eq!((service.calls(), service.elapsed()), (1, Duration::ZERO));
}

#[tokio::test(start_paused = true)]
async fn zero_or_one_attempts_run_once() {
    #[retry(attempts = attempts)]
    async fn run(service: &Service, attempts: i64) -> Result<usize, Fault> {
        service.send().await
    }
    for attempts in [1, 0, -7] {
        let service = Service::dead();
        assert_eq!(run(&service, attempts).await, Err(Fault::Transient(1)));
        assert_eq!(service.elapsed(), Duration::ZERO);
    }
    assert_eq!(run(&Service::failing(9), i64::MAX).await, Ok(10));
}

#[test]
fn the_defaults_are_three_attempts_with_full_jitter_on_any_error() {
    struct Opaque;
    #[retry]
    fn run() -> Result<(), Opaque> {
        Err(Opaque)
    }
    let waits = record_blocking(run).waits;
    assert!(matches!(waits[..], [first, second] if first < ms(200) && second < ms(400)));
}

#[tokio::test(start_paused = true)]
async fn waits_stay_at_the_cap_for_thousands_of_attempts() {
    let service = Service::dead();
    assert!(fetch_with(&service, EXACT.attempts(2000)).await.is_err());
    let gaps = service.gaps();
    assert_eq!(gaps[..5], [200, 400, 800, 1600, 3200].map(ms));
    assert_eq!(gaps[5..], vec![secs(5); 1994]);
}

#[test]
fn literals_are_read_as_people_type_them() {
    #[retry(attempts = 4, base = " 1.5S ", factor = 1.5, max = "5M", jitter = " None")]
    fn fractions() -> Result<(), ()> {
        Err(())
    }
    #[retry(attempts = 4, base = "1m 30s", factor = 3, max = "5M", jitter = "NONE")]
    fn minutes() -> Result<(), ()> {
        Err(())
    }
    assert_eq!(record_blocking(fractions).waits, [1500, 2250, 3375].map(ms));
    assert_eq!(record_blocking(minutes).waits, [90, 270, 300].map(secs));
}

#[test]
fn each_jitter_name_selects_its_kind() {
    macro_rules! check {
        ($($name:literal => $kind:ident),*) => {$({
            #[retry(attempts = 9, jitter = $name)]
            fn run() -> Result<(), ()> {
                Err(())
            }
            let policy = Policy::new().attempts(9).jitter(Jitter::$kind);
            let expected: Vec<_> = record_blocking(|| policy.waits().collect()).output;
            assert_eq!(record_blocking(run).waits, expected);
        })*};
    }
    check!("full" => Full, "equal" => Equal, "additive" => Additive, "decorrelated" => Decorrelated, "none" => None);
}

#[test]
fn options_may_be_computed_and_are_read_once() {
    const FACTOR: u8 = 3;
    #[retry(attempts = reads.call().unwrap() + 3, base = base, factor = FACTOR, max = base * 4, jitter = Jitter::None, nested = Nested::Shared)]
    fn run(reads: &Service, base: Duration) -> Result<(), ()> {
        Err(())
    }
    let reads = Service::failing(0);
    assert_eq!(record_blocking(|| run(&reads, ms(10))).waits, [10, 30, 40].map(ms));
    assert_eq!(reads.calls(), 1);
}

#[test]
fn options_override_a_policy_before_defaults_are_derived() {
    #[retry(policy = policy, base = "1s", attempts = 8)]
    fn run(policy: &Arc<Policy>) -> Result<(), ()> {
        Err(())
    }
    let waits = record_blocking(|| run(&Arc::new(EXACT))).waits;
    assert_eq!(waits, [1, 2, 4, 8, 16, 25, 25].map(secs));
}

#[tokio::test]
async fn bad_computed_values_are_tamed() {
    let waits = async |policy| record(fetch_with(&Service::dead(), policy)).await.waits;
    assert_eq!(waits(EXACT.base(secs(9)).max(secs(1))).await, [secs(1); 4]);
    for factor in [0.5, -1.0, f64::NAN] {
        assert_eq!(waits(EXACT.factor(factor)).await, [ms(200); 4]);
    }
    assert_eq!(waits(EXACT.factor(f64::INFINITY)).await, [200, 5000, 5000, 5000].map(ms));
}

#[tokio::test(start_paused = true)]
async fn the_longest_duration_fits_every_option() {
    const MAX: Duration = Duration::MAX;
    #[retry(base = MAX, max = MAX, max_retry_after = MAX, jitter = jitter, on = classify)]
    async fn waits(service: &Service, jitter: Jitter) -> Result<usize, Fault> {
        service.send().await
    }
    #[retry(max_elapsed = MAX, deadline = MAX, timeout = MAX)]
    async fn limits(service: &Service) -> Result<usize, Fault> {
        service.send().await
    }
    #[retry(delays = [MAX; 2])]
    fn delays(service: &Service) -> Result<usize, Fault> {
        service.call()
    }
    for jitter in
        [Jitter::Full, Jitter::Equal, Jitter::Additive, Jitter::Decorrelated, Jitter::None]
    {
        for fault in [Fault::Transient(0), Fault::Busy(MAX)] {
            let service = Service::failing(2).with(fault);
            assert_eq!(record(waits(&service, jitter)).await.output, Ok(3));
        }
        assert!(tokio::time::timeout(secs(60), waits(&Service::dead(), jitter)).await.is_err());
    }
    assert_eq!(limits(&Service::failing(2)).await, Ok(3));
    assert_eq!(record_blocking(|| delays(&Service::failing(2))).output, Ok(3));
}

#[tokio::test]
async fn a_zero_wait_lets_other_tasks_run() {
    #[retry(attempts = 1000, base = Duration::ZERO)]
    async fn until_finished(task: &tokio::task::JoinHandle<()>) -> Result<(), ()> {
        if task.is_finished() { Ok(()) } else { Err(()) }
    }
    assert_eq!(until_finished(&tokio::spawn(async {})).await, Ok(()));
}

fn unseeded_waits() -> String {
    format!("{:?}", Policy::new().waits().collect::<Vec<_>>())
}

#[test]
fn calls_threads_and_processes_draw_different_waits() {
    if std::env::var_os("PRINT_WAITS").is_some() {
        return eprint!("{}", unseeded_waits());
    }
    let process = || {
        let mut test = Command::new(std::env::current_exe().unwrap());
        test.args(["calls_threads_and_processes", "--nocapture"]).env("PRINT_WAITS", "1");
        String::from_utf8(test.output().unwrap().stderr).unwrap()
    };
    let thread = || std::thread::spawn(unseeded_waits).join().unwrap();
    let draws = HashSet::from([
        unseeded_waits(),
        unseeded_waits(),
        thread(),
        thread(),
        process(),
        process(),
    ]);
    assert_eq!(draws.len(), 6);
}

#[tokio::test]
async fn a_hint_is_never_undercut_and_adds_no_attempt() {
    let service = Service::dead().with(Fault::Busy(secs(2)));
    let waits = record(fetch_with(&service, Policy::new().attempts(5).max(secs(1)))).await.waits;
    assert_eq!(service.calls(), 5);
    assert!(waits.iter().all(|wait| (secs(2)..=ms(2400)).contains(wait)), "{waits:?}");
    assert_eq!(waits.iter().collect::<HashSet<_>>().len(), 4);
}

#[tokio::test]
async fn a_hint_replaces_the_schedule_up_to_max_retry_after() {
    let waits = async |hint, policy| {
        let recording = record(fetch_with(&Service::dead().with(Fault::Busy(hint)), policy)).await;
        assert_eq!(recording.output, Err(Fault::Busy(hint)));
        recording.waits
    };
    assert_eq!(waits(ms(1), EXACT).await, [ms(1); 4]);
    assert_eq!(waits(secs(60), EXACT).await, [secs(60); 4]);
    assert_eq!(waits(secs(61), EXACT).await, [Duration::ZERO; 0]);
    assert_eq!(waits(secs(3600), EXACT).await, [Duration::ZERO; 0]);
    assert_eq!(waits(secs(90), EXACT.max(secs(90))).await, [secs(90); 4]);
    assert_eq!(waits(secs(2), EXACT.max_retry_after(secs(1))).await, [Duration::ZERO; 0]);
    assert_eq!(waits(Duration::ZERO, EXACT).await, [200, 400, 800, 1600].map(ms));
}

#[test]
fn delays_are_used_as_given_and_bound_the_retries() {
    #[retry(delays = delays, on = classify)]
    fn listed(service: &Service, delays: Vec<Duration>) -> Result<usize, Fault> {
        service.call()
    }
    #[retry(delays = std::iter::repeat(secs(7)), attempts = 3)]
    fn counted() -> Result<(), ()> {
        Err(())
    }
    let delays = [9, 0, 600, 1, 2].map(secs).to_vec();
    assert_eq!(record_blocking(|| listed(&Service::dead(), delays.clone())).waits, delays);
    assert_eq!(record_blocking(|| listed(&Service::dead(), Vec::new())).waits, [Duration::ZERO; 0]);
    assert_eq!(record_blocking(counted).waits, [secs(7); 2]);

    let hinted = Service::dead().with(Fault::Busy(secs(1)));
    let waits = record_blocking(|| listed(&hinted, vec![secs(9); 2])).waits;
    assert!(waits.len() == 2 && waits.iter().all(|wait| *wait <= ms(1200)));
}

#[test]
fn zero_waits_reach_max_elapsed() {
    let policy = Policy::new().base(Duration::ZERO).unlimited_within(secs(1));
    assert_eq!(policy.waits().count(), 999);
    assert_eq!(record_blocking(|| policy.run_blocking(|| Err::<(), ()>(()))).output, Err(()));
}

#[test]
fn delays_may_be_strings_or_borrowed() {
    #[retry(delays = ["1s", secs(2), "1M"])]
    fn written() -> Result<(), ()> {
        Err(())
    }
    #[retry(delays = delays)]
    fn borrowed(delays: &[Duration]) -> Result<(), ()> {
        Err(())
    }
    let delays = [1, 2, 60].map(secs);
    assert_eq!(record_blocking(written).waits, delays);
    assert_eq!(record_blocking(|| borrowed(&delays)).waits, delays);
}

#[test]
fn one_delay_is_the_same_wait_each_time_and_attempts_bounds_it() {
    #[retry(delays = " 1S ")]
    fn literal() -> Result<(), ()> {
        Err(())
    }
    #[retry(delays = "0s", attempts = 5)]
    fn at_once() -> Result<(), ()> {
        Err(())
    }
    #[retry(delays = ["0s", "1s"])]
    fn at_once_and_then_later() -> Result<(), ()> {
        Err(())
    }
    #[retry(delays = delay, attempts = "unlimited", max_elapsed = "10s")]
    fn computed(delay: Duration) -> Result<(), ()> {
        Err(())
    }
    assert_eq!(record_blocking(literal).waits, [secs(1); 2]);
    assert_eq!(record_blocking(at_once).waits, [Duration::ZERO; 4]);
    assert_eq!(record_blocking(at_once_and_then_later).waits, [0, 1].map(secs));
    assert_eq!(record_blocking(|| computed(secs(3))).waits, [secs(3); 3]);
}

#[test]
fn or_fills_in_only_what_a_policy_leaves_unset() {
    const fn full(number: u32, jitter: Jitter, nested: retry_runtime::Nested) -> Policy {
        let long = secs(number as u64);
        let waits = Policy::new().base(long).max(long).factor(number as f64).jitter(jitter);
        waits
            .attempts(number)
            .max_retry_after(long)
            .max_elapsed(long)
            .reset_after(long)
            .nested(nested)
    }
    const OWN: Policy = full(2, Jitter::Full, retry_runtime::Nested::Shared);
    const BASE: Policy = full(7, Jitter::None, retry_runtime::Nested::Independent);
    assert_eq!([OWN.or(BASE), OWN.or(Policy::new()), Policy::new().or(OWN)], [OWN; 3]);
    assert_eq!(const { Policy::new().attempts(3).or(BASE) }, BASE.attempts(3));
}
