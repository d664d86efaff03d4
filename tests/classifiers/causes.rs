//! `transient::io`, and what counts as a cause.

use std::error::Error;
use std::fmt;
use std::io::{self, ErrorKind};
use std::time::Duration;

use retry_runtime::Decision::{self, Retry, Stop};
use retry_runtime::{Breaker, Budget, Interrupted, RetryError, retry, transient};

use crate::Wrapper::{Labelled, Odd};
use crate::{CLOSED, Pretty, after};

#[test]
fn io_errors_are_judged_by_kind() {
    use ErrorKind::*;
    let passing = [
        AddrNotAvailable,
        ConnectionRefused,
        ConnectionReset,
        BrokenPipe,
        TimedOut,
        UnexpectedEof,
        WouldBlock,
    ];
    let lasting = [NotFound, PermissionDenied, InvalidData, InvalidInput, Other];
    for (kinds, expected) in [(&passing[..], Retry), (&lasting[..], Stop)] {
        for &kind in kinds {
            assert_however_wrapped!(transient::io, io::Error::from(kind), expected);
            assert_however_wrapped!(transient::io, io::Error::new(kind, "a \"message\""), expected);
        }
    }
    assert_however_wrapped!(
        transient::io,
        std::net::TcpStream::connect(CLOSED).unwrap_err(),
        Retry
    );
    assert_however_wrapped!(
        transient::io,
        io::Read::read_exact(&mut io::empty(), &mut [0]).unwrap_err(),
        Retry
    );
    assert_however_wrapped!(transient::io, std::fs::read("no such file").unwrap_err(), Stop);
}

#[tokio::test(start_paused = true)]
async fn every_interruption_but_a_cancellation_passes() {
    let elapsed = || tokio::time::timeout(Duration::ZERO, std::future::pending::<()>());
    assert_however_wrapped!(transient::io, elapsed().await.unwrap_err(), Retry);
    assert_however_wrapped!(transient::io, Interrupted::TimedOut, Retry);
    assert_however_wrapped!(transient::reqwest, Interrupted::TimedOut, Retry);
    assert_however_wrapped!(transient::reqwest, io::Error::from(Interrupted::TimedOut), Retry);
    assert_however_wrapped!(transient::io, Interrupted::Cancelled, Stop);
    assert_however_wrapped!(transient::reqwest, Interrupted::CircuitOpen, Retry);
}

#[tokio::test(start_paused = true)]
async fn a_report_of_timeouts_passes() {
    #[retry(timeout = "1s", cancel = tokio::time::sleep(stop), report)]
    async fn hung(stop: Duration) -> Result<(), retry_runtime::RetryError<io::Error>> {
        std::future::pending().await
    }
    assert_however_wrapped!(transient::io, hung(Duration::MAX).await.unwrap_err(), Retry);
    assert_however_wrapped!(transient::io, hung(Duration::ZERO).await.unwrap_err(), Stop);
}

#[test]
fn text_in_an_error_cannot_pass_for_a_cause() {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}{1}")]
    struct Rejected(char, String);
    let text = r#"" Kind(TimedOut) os error 111 source: TimedOut kind: Status(503) \"#;
    assert_however_wrapped!(transient::reqwest, Rejected('"', text.into()), Stop);
    assert_eq!(transient::reqwest(&anyhow::anyhow!(text)), Stop);
}

#[test]
fn a_transparent_error_is_found_behind_a_debug_that_prints_display() {
    let refused = Pretty::Transparent(std::net::TcpStream::connect(CLOSED).unwrap_err());
    assert_eq!(transient::io(&refused), Retry);
    assert_eq!(transient::unsent(&Pretty::Transparent(Interrupted::CircuitOpen)), Retry);
}

#[test]
fn a_transparent_error_is_found_whatever_its_field_is_called() {
    let refused = || std::net::TcpStream::connect(CLOSED).unwrap_err();
    assert_eq!(transient::io(&Labelled { error: refused() }), Retry);
    assert_eq!(transient::io(&Labelled { error: io::Error::from(ErrorKind::TimedOut) }), Retry);
    assert_eq!(transient::io(&Odd { whatever: refused() }), Retry);
    assert_eq!(transient::io(&Odd { whatever: Interrupted::TimedOut }), Retry);
    assert_eq!(transient::sqlx(&Odd { whatever: sqlx::Error::PoolTimedOut }), Retry);
    assert_eq!(transient::tonic(&Odd { whatever: tonic::Status::unavailable("down") }), Retry);
}

#[cfg(target_os = "linux")]
#[test]
fn a_machine_that_is_out_of_resources_passes() {
    let (eaddrnotavail, emfile, enobufs, ehostdown) = (99, 24, 105, 112);
    for code in [eaddrnotavail, emfile, enobufs, ehostdown] {
        assert_however_wrapped!(transient::io, io::Error::from_raw_os_error(code), Retry);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_lookup_passes() {
    // glibc refuses the empty name itself, and asks no server.
    let lookup = || std::net::TcpStream::connect(":80").unwrap_err();
    assert!(lookup().to_string().starts_with("failed to lookup"));
    assert_however_wrapped!(transient::io, lookup(), Retry);
    assert_however_wrapped!(transient::unsent, lookup(), Retry);
    assert_however_wrapped!(transient::io, io::Error::other(lookup().to_string()), Stop);
}

#[tokio::test(start_paused = true)]
async fn a_report_of_timeouts_passes_whatever_ended_the_call() {
    #[retry(timeout = "1s", budget = budget, breaker = breaker, report)]
    async fn hung(budget: Budget, breaker: Breaker) -> Result<(), RetryError<io::Error>> {
        std::future::pending().await
    }
    let spent = hung(Budget::new().capacity(0), Breaker::new()).await.unwrap_err();
    let refused = hung(Budget::new(), Breaker::new().opens_at(1, 1).cooldown(Duration::MAX))
        .await
        .unwrap_err();
    for report in [spent, refused] {
        assert_eq!((transient::io(&report), transient::unsent(&report)), (Retry, Stop), "{report}");
    }
}

#[test]
fn a_field_an_element_or_a_name_is_no_cause() {
    #[derive(Debug)]
    enum State {
        TimedOut,
    }
    #[derive(Debug, thiserror::Error)]
    #[error("declined")]
    #[allow(dead_code)]
    enum Order {
        Closed { id: u8, state: State },
        Only(State),
        Listed { earlier: Vec<io::Error> },
        Field { earlier: io::Error },
        First(io::Error, u8),
        Optional(Option<io::Error>),
        Error { kind: State, message: String },
        TimedOut,
    }
    let reset = || io::Error::new(ErrorKind::ConnectionReset, "reset");
    let orders: [&dyn Fn() -> Order; 8] = [
        &|| Order::Closed { id: 1, state: State::TimedOut },
        &|| Order::Only(State::TimedOut),
        &|| Order::Listed { earlier: vec![reset()] },
        &|| Order::Field { earlier: reset() },
        &|| Order::First(reset(), 1),
        &|| Order::Optional(Some(reset())),
        &|| Order::Error { kind: State::TimedOut, message: "late".into() },
        &|| Order::TimedOut,
    ];
    for order in orders {
        assert_however_wrapped!(transient::reqwest, order(), Stop);
    }
}

#[test]
fn a_message_is_no_cause_even_if_it_reads_like_one() {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    struct Body(String);
    let refused = std::net::TcpStream::connect(CLOSED).unwrap_err();
    for text in [
        "operation timed out",
        "the attempt timed out",
        "HTTP status 503",
        &refused.to_string(),
        &format!("{refused:#?}"),
    ] {
        assert_however_wrapped!(transient::reqwest, Body(text.into()), Stop);
        assert_eq!(
            transient::reqwest(&anyhow::anyhow!(text.to_owned()).context(text.to_owned())),
            Stop
        );
    }
}

#[test]
fn a_source_that_is_a_circle_gets_an_answer() {
    #[derive(Debug)]
    struct Circle;
    impl fmt::Display for Circle {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("circle")
        }
    }
    impl Error for Circle {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(&Circle)
        }
    }
    assert_eq!(transient::reqwest(&Circle), Stop);
}

#[test]
fn our_errors_report_no_invented_cause() {
    let status =
        retry_runtime::StatusError::check(http::StatusCode::BAD_GATEWAY, &http::HeaderMap::new());
    assert_eq!(
        format!("{:#}", anyhow::Error::new(status.unwrap_err())),
        "HTTP status 502 Bad Gateway"
    );
    assert_eq!(format!("{:#}", anyhow::Error::new(Interrupted::TimedOut)), "the attempt timed out");
}

#[test]
fn decisions_combine_and_the_longer_wait_holds() {
    let all = [Stop, Retry, after(1), after(2)];
    for (low, high) in (0..4).flat_map(|low| (low..4).map(move |high| (low, high))) {
        let both: Decision = if low == 0 { Stop } else { all[high] };
        assert_eq!([all[low].or(all[high]), all[high].or(all[low])], [all[high]; 2]);
        assert_eq!([all[low].and(all[high]), all[high].and(all[low])], [both; 2]);
    }
    assert_eq!((Stop.or(true), after(1).and(false)), (Retry, Stop));
}

#[tokio::test(start_paused = true)]
async fn a_report_of_a_shutdown_is_not_retried() {
    #[retry(base = "1h", jitter = "none", shutdown = tokio::time::sleep(Duration::from_secs(1)), report)]
    async fn refused() -> Result<(), RetryError<io::Error>> {
        std::future::ready(Err(ErrorKind::ConnectionRefused.into())).await
    }
    assert_however_wrapped!(transient::io, refused().await.unwrap_err(), Stop);
}
