//! `transient::http` and `StatusError`.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode};
use retry_runtime::Decision::{self, Retry, RetryAfter, Stop};
use retry_runtime::{StatusError, transient};

use crate::after;

/// The decision, which a `StatusError` has to carry through any wrapper.
fn decide(status: u16, headers: &[(&'static str, &str)]) -> Decision {
    let headers: HeaderMap<http::HeaderValue> = headers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.as_bytes().try_into().unwrap()))
        .collect();
    let status = StatusCode::from_u16(status).unwrap();
    let decision = transient::http(status, &headers);
    if let Err(error) = StatusError::check(status, &headers) {
        // A wait that is measured from our clock differs from one reading to the next.
        let carried = transient::reqwest(&error);
        assert!(carried == decision || headers.get("date").is_some_and(|date| date == "garbled"));
        assert_however_wrapped!(transient::reqwest, error.clone(), carried);
    }
    decision
}

#[test]
fn these_statuses_pass() {
    let passing: Vec<_> = (100..1000).filter(|status| decide(*status, &[]) == Retry).collect();
    assert_eq!(passing, [408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529]);
    for (status, expected) in
        [(403, after(5000)), (413, after(5000)), (529, after(5000)), (404, Stop)]
    {
        assert_eq!(decide(status, &[("retry-after", "5")]), expected);
    }
    assert_eq!(decide(403, &[("retry-after", "0")]), Retry);
}

#[test]
fn x_should_retry_has_the_last_word_on_a_failure() {
    assert_eq!(decide(500, &[("x-should-retry", "false"), ("retry-after", "1")]), Stop);
    assert_eq!(decide(409, &[("x-should-retry", " True ")]), Retry);
    assert_eq!(decide(200, &[("x-should-retry", "true")]), Stop);
    assert_eq!(decide(500, &[("x-should-retry", "maybe")]), Retry);
    assert_eq!(decide(500, &[("Stripe-Should-Retry", "false")]), Stop);
    assert_eq!(decide(409, &[("Stripe-Should-Retry", "true")]), Retry);
}

#[test]
fn a_spent_rate_limit_is_waited_out() {
    let sent = ("date", "Sun, 09 Sep 2001 01:46:40 GMT");
    for reset in ["1000000030", "1000000030000", "30"] {
        for status in [403, 429] {
            let headers = [sent, ("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", reset)];
            assert_eq!(decide(status, &headers), after(30_000), "{reset}");
        }
    }
    assert_eq!(decide(429, &[("ratelimit", "limit=9, Remaining=0, reset = 30")]), after(30_000));
    assert_eq!(decide(429, &[("ratelimit", "limit=9, remaining=1, reset=30")]), Retry);
    let unspent = [sent, ("x-ratelimit-remaining", "7"), ("x-ratelimit-reset", "30")];
    assert_eq!([decide(403, &unspent), decide(429, &unspent)], [Stop, Retry]);
    assert_eq!(decide(429, &[("ratelimit", r#""a";r=0;t=30"#)]), after(30_000));
    assert_eq!(
        decide(429, &[("ratelimit", r#""day"; R=9; T=900, "min"; T=20; R=0"#)]),
        after(20_000)
    );
    assert_eq!(decide(429, &[("ratelimit", r#""a";r=0;t=30"#), ("retry-after", "2")]), after(2000));
}

#[test]
fn retry_after_is_read_in_every_form() {
    let sent = ("date", "Sun, 06 Nov 1994 08:49:00 GMT");
    let huge = "9".repeat(400);
    let cases = [
        ("120", after(120_000)),
        (" 0.5\t", after(500)),
        ("Sun, 06 Nov 1994 08:49:37 GMT", after(37_000)),
        ("Sunday, 06-Nov-94 08:49:37 GMT", after(37_000)),
        ("Sun Nov  6 08:49:37 1994", after(37_000)),
        ("sun, 06 NOV 1994 08:49:37 gmt", after(37_000)),
        ("99999999999999999999999", RetryAfter(Duration::MAX)),
        (&huge, RetryAfter(Duration::MAX)),
    ];
    for (value, expected) in cases {
        assert_eq!(decide(503, &[sent, ("retry-after", value)]), expected, "{value}");
    }
    for value in ["", "0", "-5", "soon", "NaN", "inf", "1,5", "é", "Sun, 06 Nov 1994 08:48:00 GMT"]
    {
        assert_eq!(decide(503, &[sent, ("retry-after", value)]), Retry, "{value}");
    }
    assert_eq!(decide(429, &[("retry-after", "2"), ("retry-after-ms", "1500")]), after(1500));
    assert_eq!(decide(429, &[("retry-after", "2"), ("retry-after-ms", "x")]), after(2000));
    assert_eq!(decide(429, &[("retry-after", "2"), ("retry-after", "9")]), after(9000));
}

#[test]
fn a_date_is_measured_from_our_clock_if_the_server_sent_none() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let decision = decide(503, &[("date", "garbled"), ("retry-after", &in_an_hour)]);
    assert!(matches!(decision, RetryAfter(hint) if (3000..=3600).contains(&hint.as_secs())));
}

#[test]
fn a_wait_may_be_in_azures_header_or_an_epoch_time() {
    assert_eq!(decide(429, &[("x-ms-retry-after-ms", "3000")]), after(3000));
    let sent = ("date", "Sun, 09 Sep 2001 01:47:00 GMT");
    let cases =
        [("1000000040", after(20_000)), ("1000000040000", after(20_000)), ("1000000010", Retry)];
    for (time, expected) in cases {
        assert_eq!(decide(503, &[sent, ("retry-after", time)]), expected, "{time}");
    }
}
