//! Which HTTP statuses pass, and how long the server asks for.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ::http::{HeaderMap, StatusCode};

use super::services;
use crate::error::Decision;
use crate::time;

/// Retries 408, 425, 429, 500, 502 to 504, 520 to 524 and 529, no sooner than the headers ask.
///
/// A 403 or 413 that says when to come back is a rate limit, and is retried too. `x-should-retry`
/// has the last word. A wait that is unreadable, negative or past falls back to the schedule.
///
/// ```
/// use retry_runtime::{retry, transient};
///
/// # async fn send() -> std::io::Result<http::Response<String>> { unimplemented!() }
/// #[retry(on = transient::io, on_ok = |reply| transient::http(reply.status(), reply.headers()))]
/// async fn get() -> std::io::Result<http::Response<String>> {
///     send().await
/// }
/// ```
#[must_use]
pub fn http(status: StatusCode, headers: &HeaderMap) -> Decision {
    let (status, hint) = (status.as_u16(), retry_after(status, headers));
    let should_retry =
        values(headers, "x-should-retry").find_map(|it| it.to_lowercase().parse().ok());
    let passes = match should_retry {
        Some(should_retry) if status >= 400 => should_retry,
        _ if matches!(status, 403 | 413) => hint.is_some(),
        _ => services::http(status).decision != Decision::Stop,
    };
    hint.filter(|hint| passes && !hint.is_zero()).map_or(passes.into(), Decision::RetryAfter)
}

fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    headers.get_all(name).into_iter().filter_map(|value| Some(value.to_str().ok()?.trim()))
}

/// The server's hint, from the most exact header that has one. Of repeated ones, the longest holds.
pub(super) fn retry_after(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let millis = values(headers, "retry-after-ms").filter_map(|text| amount(text, 1000.0)).max();
    let seconds = || {
        let read = |text| amount(text, 1.0).or_else(|| Some(until(parse_date(text)?, headers)));
        values(headers, "retry-after").filter_map(read).max()
    };
    let reset = || matches!(status.as_u16(), 403 | 429).then(|| until_quota_resets(headers))?;
    [millis, seconds(), reset()]
        .into_iter()
        .flatten()
        .reduce(|best, next| if best.is_zero() { next } else { best })
}

/// The time until every quota that is used up is restored.
fn until_quota_resets(headers: &HeaderMap) -> Option<Duration> {
    // As in `RateLimit: "daily";r=0;t=30, "burst";r=5;t=1`.
    let policies = values(headers, "ratelimit").flat_map(|value| value.split(','));
    let structured = policies.filter_map(|policy| {
        let parameter = |name: &str| {
            let mut pairs = policy.split(';').filter_map(|pair| pair.split_once('='));
            amount(pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?.1.trim(), 1.0)
        };
        parameter("t").filter(|_| parameter("r") == Some(Duration::ZERO))
    });
    let pairs = [
        ("x-ratelimit-remaining", "x-ratelimit-reset"),
        ("ratelimit-remaining", "ratelimit-reset"),
    ];
    let paired = pairs.into_iter().filter_map(|(remaining, reset)| {
        values(headers, remaining).find(|it| amount(it, 1.0) == Some(Duration::ZERO))?;
        // Servers differ, but no wait is 30 years long and no epoch time is that far back.
        let reset = amount(values(headers, reset).next()?, 1.0)?;
        let since_epoch = match reset.as_secs() {
            ..1_000_000_000 => return Some(reset),
            1_000_000_000..1_000_000_000_000 => reset,
            _ => reset / 1000,
        };
        Some(UNIX_EPOCH.checked_add(since_epoch).map_or(Duration::MAX, |time| until(time, headers)))
    });
    structured.chain(paired).max()
}

fn amount(text: &str, per_second: f64) -> Option<Duration> {
    // `parse` also reads "inf" and "NaN", which are not numbers here.
    let number =
        text.parse::<f64>().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()))?;
    (number >= 0.0)
        .then(|| Duration::try_from_secs_f64(number / per_second).unwrap_or(Duration::MAX))
}

/// Measured from the response's own `Date` if it has one, which cancels clock skew.
fn until(time: SystemTime, headers: &HeaderMap) -> Duration {
    let sent = values(headers, "date").find_map(parse_date);
    time.duration_since(sent.unwrap_or_else(time::wall_clock)).unwrap_or_default()
}

/// `httpdate` wants each name in title case, and `GMT`.
fn parse_date(text: &str) -> Option<SystemTime> {
    let mut in_word = false;
    let title_case = text.chars().map(|c| {
        let first = !std::mem::replace(&mut in_word, c.is_ascii_alphabetic());
        if first { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }
    });
    httpdate::parse_http_date(&title_case.collect::<String>().replace("Gmt", "GMT")).ok()
}
