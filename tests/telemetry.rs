//! What operators see, and what they must not.

mod support;

use std::io;
use std::sync::{Arc, Mutex, Once};

use metrics_util::debugging::{DebugValue, DebuggingRecorder};
use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{Breaker, Policy, retry, retrying};
use support::{Fault, Service, classify};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The lines that reach a sink at INFO, and one at DEBUG beside it.
fn logs<T>(work: impl FnOnce() -> T) -> [Vec<String>; 2] {
    // Without one, a test that runs unobserved can switch a call site off for the others.
    static GLOBAL: Once = Once::new();
    GLOBAL.call_once(|| {
        tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
    });

    let logs = [Log::default(), Log::default()];
    let sink = |log: Log, level| {
        tracing_subscriber::fmt::layer()
            .without_time()
            .with_writer(move || log.clone())
            .with_filter(level)
    };
    let sinks =
        vec![sink(logs[0].clone(), LevelFilter::INFO), sink(logs[1].clone(), LevelFilter::DEBUG)];
    tracing::subscriber::with_default(tracing_subscriber::registry().with(sinks), || {
        record_blocking(work)
    });
    logs.map(|log| {
        String::from_utf8_lossy(&log.0.lock().unwrap())
            .lines()
            .map(|line| line.trim().into())
            .collect()
    })
}

struct Api;

impl Api {
    #[retry(jitter = "none", on = classify)]
    fn get(service: &Service) -> Result<usize, Fault> {
        service.call()
    }
}

#[test]
fn retries_and_a_recovery_are_info_and_giving_up_is_one_warning() {
    let retries = [
        r#"INFO retry_runtime: retrying function="telemetry::Api::get" attempt=1 wait=200ms elapsed=0ns"#,
        r#"INFO retry_runtime: retrying function="telemetry::Api::get" attempt=2 wait=400ms elapsed=200ms"#,
    ];
    let recovered =
        r#"INFO retry_runtime: recovered function="telemetry::Api::get" attempt=3 elapsed=600ms"#;
    let gave_up = r#"WARN retry_runtime: giving up function="telemetry::Api::get" attempt=3 elapsed=600ms reason="exhausted""#;
    assert_eq!(logs(|| Api::get(&Service::failing(2)))[0], [retries[0], retries[1], recovered]);
    assert_eq!(logs(|| Api::get(&Service::dead()))[0], [retries[0], retries[1], gave_up]);
}

/// The block learns its error's type only from the signature, after the loop has been compiled.
#[test]
fn a_block_logs_what_the_function_around_it_would() {
    fn time_out() -> io::Result<u8> {
        Err(io::ErrorKind::TimedOut.into())
    }
    macro_rules! assert_same_logs {
        ($error:ty, $body:block) => {{
            #[retry(jitter = "none")]
            fn function() -> Result<u8, $error> $body
            fn block() -> Result<u8, $error> {
                retrying!(jitter = "none", || $body)
            }
            let [expected, logged] = [logs(function), logs(block)].map(|[_, debug]| debug.join("\n"));
            assert_eq!(logged, expected.replace("::function", "::block"));
            logged
        }};
    }
    for logged in [
        assert_same_logs!(io::Error, { Ok(time_out()? + 1) }),
        assert_same_logs!(anyhow::Error, { Ok(time_out()? + 1) }),
    ] {
        assert!(logged.contains(r#"error="timed out""#) && logged.contains("cause="), "{logged}");
    }
    assert!(assert_same_logs!(String, { Err("down".into()) }).contains(r#"error="down""#));
    let boxed = assert_same_logs!(Box<dyn std::error::Error>, { Err(Fault::Permanent.into()) });
    assert!(boxed.contains(r#"error="not found""#));
}

#[test]
fn a_first_try_success_is_silent() {
    assert_eq!(logs(|| Api::get(&Service::failing(0)))[1], [""; 0]);
}

#[test]
fn an_error_that_is_not_retried_says_so_at_debug_only() {
    let [info, debug] = logs(|| Api::get(&Service::dead().with(Fault::Permanent)));
    let expected = [
        r#"DEBUG retry_runtime: attempt failed function="telemetry::Api::get" attempt=1 error="not found""#,
        r#"DEBUG retry_runtime: not retried function="telemetry::Api::get" attempt=1"#,
    ];
    assert_eq!((info.len(), debug), (0, expected.map(String::from).to_vec()));
}

/// OpenTelemetry has no unsigned numbers, and its bridge makes strings of them.
#[test]
fn attempt_is_a_signed_number_in_every_event() {
    #[derive(Clone, Default)]
    struct Attempts(Arc<Mutex<Vec<i64>>>);
    impl tracing::field::Visit for Attempts {
        fn record_i64(&mut self, _: &tracing::field::Field, number: i64) {
            self.0.lock().unwrap().push(number);
        }

        fn record_debug(&mut self, field: &tracing::field::Field, _: &dyn std::fmt::Debug) {
            assert_ne!(field.name(), "attempt");
        }
    }
    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Attempts {
        fn on_event(
            &self,
            event: &tracing::Event<'_>,
            _: tracing_subscriber::layer::Context<'_, S>,
        ) {
            event.record(&mut self.clone());
        }
    }
    let attempts = Attempts::default();
    let subscriber = tracing_subscriber::registry().with(attempts.clone());
    logs(|| tracing::subscriber::with_default(subscriber, || Api::get(&Service::failing(1))));
    assert_eq!(*attempts.0.lock().unwrap(), [1, 1, 2]);
}

#[test]
fn error_text_is_for_debug_only_and_forges_no_line() {
    #[retry(attempts = 2)]
    fn login(password: &str) -> Result<(), String> {
        Err(format!("bad password {password}\nWARN forged\" admin=\"true"))
    }
    let [info, debug] = logs(|| login("hunter2"));
    assert!(info.len() == 2 && !info.concat().contains("hunter2"));
    assert_eq!(debug.len(), 4);
    let expected = r#"attempt=1 error="bad password hunter2\nWARN forged\" admin=\"true""#;
    assert!(debug[0].starts_with("DEBUG") && debug[0].ends_with(expected), "{}", debug[0]);
}

#[test]
fn an_error_without_display_is_never_printed() {
    #[derive(Debug)]
    struct Secret;
    #[retry(attempts = 2)]
    fn run() -> Result<(), Secret> {
        Err(Secret)
    }
    let [info, debug] = logs(run);
    assert_eq!((info.len(), &info), (2, &debug));
}

#[test]
fn an_event_names_its_cause_from_a_fixed_vocabulary() {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    struct Borrowing<'a>(&'a str, #[source] Option<io::Error>);
    fn refused(secret: &str) -> io::Error {
        io::Error::new(io::ErrorKind::ConnectionRefused, secret)
    }
    fn busy() -> retry_runtime::StatusError {
        retry_runtime::StatusError::check(
            http::StatusCode::SERVICE_UNAVAILABLE,
            &http::HeaderMap::new(),
        )
        .unwrap_err()
    }
    macro_rules! causes {
        ($type:ty: $error:expr) => {{
            #[retry(attempts = 2)]
            fn run<'a>(secret: &'a str) -> Result<&'a str, $type> {
                Err($error(secret))
            }
            let [lines, _] = logs(|| run(&String::from("hunter2")).is_ok());
            assert!(lines.len() == 2 && !lines.concat().contains("hunter2"));
            let causes =
                [0, 1].map(|index| lines[index].split_once(" cause=").map(|it| it.1.to_owned()));
            assert_eq!(causes[0], causes[1]);
            causes[0].clone().unwrap_or_default()
        }};
    }
    let causes = [
        causes!(io::Error: refused),
        causes!(anyhow::Error: |secret: &str| anyhow::Error::new(busy()).context(secret.to_owned())),
        causes!(Box<dyn std::error::Error + 'a>: |secret| Box::new(Borrowing(secret, Some(refused(secret))))),
        causes!(Borrowing<'a>: |secret| Borrowing(secret, None)),
        causes!(tonic::Status: tonic::Status::unavailable),
        causes!(sqlx::Error: |_| sqlx::Error::PoolTimedOut),
        causes!(String: String::from),
    ];
    assert_eq!(
        causes,
        [
            "connection refused",
            "http 503",
            "connection refused",
            "",
            "grpc Unavailable",
            "database unavailable",
            ""
        ]
    );
}

#[test]
fn a_timeout_is_the_cause_whatever_error_stands_for_it() {
    #[retry(attempts = 1, timeout = "1s", interrupted = |_| ())]
    async fn run() -> Result<(), ()> {
        std::future::pending().await
    }
    assert!(logs(|| futures::executor::block_on(run()))[0][0].ends_with(" cause=timeout"));
}

#[test]
fn a_closure_is_named_after_its_function() {
    let [info, _] = logs(|| Policy::new().run_blocking(|| Err::<(), ()>(())));
    assert!(info[0].contains(r#"function="telemetry::a_closure_is_named_after_its_function" "#));
}

#[test]
fn instrument_above_is_a_span_per_attempt_and_below_a_span_per_call() {
    #[tracing::instrument(skip_all)]
    #[retry(keep(spans))]
    async fn above(spans: &mut Vec<tracing::Span>) -> Result<(), ()> {
        spans.push(tracing::Span::current());
        Err(())
    }
    #[retry(keep(spans))]
    #[tracing::instrument(skip_all)]
    async fn below(spans: &mut Vec<tracing::Span>) -> Result<(), ()> {
        spans.push(tracing::Span::current());
        Err(())
    }
    let (mut per_attempt, mut per_call) = (Vec::new(), Vec::new());
    logs(|| {
        futures::executor::block_on(record(async {
            (above(&mut per_attempt).await, below(&mut per_call).await)
        }))
    });
    per_attempt.dedup_by_key(|span| span.id());
    per_call.dedup_by_key(|span| span.id());
    assert_eq!((per_attempt.len(), per_call.len()), (3, 1));
}

#[test]
fn a_breaker_reports_each_change_once_and_no_refusal() {
    #[retry(attempts = 1, breaker = breaker)]
    fn call(breaker: &Breaker, service: &Service) -> Result<usize, Fault> {
        service.call()
    }
    let (recorder, service) = (DebuggingRecorder::new(), Service::failing(1));
    let [info, _] = metrics::with_local_recorder(&recorder, || {
        logs(|| {
            let breaker = Breaker::new().opens_at(1, 1);
            assert!((0..1001).all(|_| call(&breaker, &service).is_err()));
            breaker.close();
            breaker.close();
            call(&breaker, &service).unwrap();
        })
    });
    let messages: Vec<_> =
        info.iter().map(|line| line.split(" function=").next().unwrap()).collect();
    let expected = [
        "WARN retry_runtime: breaker opened",
        "WARN retry_runtime: giving up",
        "INFO retry_runtime: breaker closed",
    ];
    assert_eq!(messages, expected);

    let series = recorder.snapshotter().snapshot().into_vec();
    let changes =
        series.iter().filter(|(key, ..)| key.key().name() == "retry_breaker_changes_total");
    assert_eq!(changes.map(|(.., value)| value).collect::<Vec<_>>(), [&DebugValue::Counter(1); 2]);
}

#[test]
fn a_named_breaker_has_its_name_in_events_and_metrics_as_text() {
    let recorder = DebuggingRecorder::new();
    let host = String::from("a\n\"b");
    let open = || Breaker::named(&host).open_for(support::secs(1));
    let [info, _] = metrics::with_local_recorder(&recorder, || logs(open));
    assert_eq!(info, [r#"WARN retry_runtime: breaker opened function="manual" breaker="a\n\"b""#]);
    let (key, ..) = recorder.snapshotter().snapshot().into_vec().remove(0);
    assert!(key.key().labels().any(|label| (label.key(), label.value()) == ("breaker", &host)));
}

#[test]
fn a_failure_that_no_breaker_can_be_told_of_is_a_warning() {
    #[retry(attempts = 1, breaker = breakers[*at])]
    fn call(breakers: &[Breaker], at: &mut usize) -> io::Result<()> {
        *at += 1;
        Err(io::ErrorKind::TimedOut.into())
    }
    let [info, _] = logs(|| call(&[Breaker::new(), Breaker::new()], &mut 0));
    assert!(info[0].starts_with("WARN retry_runtime: breaker replaced during an attempt"));
}

#[test]
fn metrics_count_calls_by_outcome_and_retries_and_waits() {
    let recorder = DebuggingRecorder::new();
    let services = [
        Service::failing(0),
        Service::failing(1),
        Service::dead(),
        Service::dead().with(Fault::Permanent),
    ];
    metrics::with_local_recorder(&recorder, || logs(|| services.map(|service| Api::get(&service))));

    let describe = |(key, unit, description, value): (
        metrics_util::CompositeKey,
        Option<_>,
        Option<_>,
        DebugValue,
    )| {
        assert!(unit.is_some() && description.is_some());
        let labels: Vec<_> =
            key.key().labels().map(|label| format!("{}={}", label.key(), label.value())).collect();
        format!("{} {} {value:?}", key.key().name(), labels.join(" "))
    };
    let mut series: Vec<_> =
        recorder.snapshotter().snapshot().into_vec().into_iter().map(describe).collect();
    series.sort();
    let expected = [
        "retry_calls_total function=telemetry::Api::get outcome=exhausted Counter(1)",
        "retry_calls_total function=telemetry::Api::get outcome=ok Counter(1)",
        "retry_calls_total function=telemetry::Api::get outcome=permanent Counter(1)",
        "retry_calls_total function=telemetry::Api::get outcome=recovered Counter(1)",
        "retry_retries_total function=telemetry::Api::get Counter(3)",
        "retry_wait_seconds function=telemetry::Api::get Histogram([0.2, 0.2, 0.4])",
    ];
    assert_eq!(series, expected);
}
