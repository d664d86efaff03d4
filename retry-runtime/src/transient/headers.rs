//! Which HTTP statuses pass, and how long the server asks for.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ::http::{HeaderMap, StatusCode};

use super::clients;
use crate::error::Decision;
use crate::time;

/// The numbers that are epoch times, in seconds and in milliseconds: from 2001 to 2286. No wait is
/// 30 years long.
const EPOCH_SECONDS: Range<u64> = 1_000_000_000..10_000_000_000;
const EPOCH_MILLIS: Range<u64> = EPOCH_SECONDS.start * 1000..EPOCH_SECONDS.end * 1000;

/// Retries 408, 425, 429, 500, 502 to 504, 520 to 524 and 529, no sooner than the headers ask.
///
/// A 403 or 413 that says when to come back is a rate limit, and is retried too. `x-should-retry`
/// and `Stripe-Should-Retry` have the last word. A wait that is unreadable, negative or past falls
/// back to the schedule.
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
    let should_retry = values(headers, "x-should-retry")
        .chain(values(headers, "stripe-should-retry"))
        .find_map(|text| text.to_lowercase().parse().ok());
    let passes = match should_retry {
        Some(should_retry) if status >= 400 => should_retry,
        _ if matches!(status, 403 | 413) => hint.is_some(),
        _ => clients::http::answer(status).decision != Decision::Stop,
    };
    hint.filter(|hint| passes && !hint.is_zero()).map_or(passes.into(), Decision::RetryAfter)
}

fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    headers.get_all(name).into_iter().filter_map(|value| Some(value.to_str().ok()?.trim()))
}

/// The server's hint, from the most exact header that has one. Of repeated ones, the longest holds.
pub(super) fn retry_after(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let millis = values(headers, "retry-after-ms")
        .chain(values(headers, "x-ms-retry-after-ms"))
        .filter_map(|text| amount(text, 1000.0));
    let seconds = values(headers, "retry-after").filter_map(|text| wait(text, headers));
    let is_limited = matches!(status.as_u16(), 403 | 429);
    let reset = if is_limited { until_quota_resets(headers) } else { None };
    [millis.max(), seconds.max(), reset]
        .into_iter()
        .flatten()
        .reduce(|best, next| if best.is_zero() { next } else { best })
}

/// The time until every quota that is used up is restored.
fn until_quota_resets(headers: &HeaderMap) -> Option<Duration> {
    // Each is what remains of a quota, and when it is restored.
    let mut quotas = Vec::new();
    for value in values(headers, "ratelimit") {
        // As in `limit=100, remaining=0, reset=30`.
        quotas.push((parameter(value, "remaining"), parameter(value, "reset")));
        // As in `"daily";r=0;t=30, "burst";r=5;t=1`.
        quotas.extend(
            value.split(',').map(|policy| (parameter(policy, "r"), parameter(policy, "t"))),
        );
    }
    for (remaining, reset) in
        [("x-ratelimit-remaining", "x-ratelimit-reset"), ("ratelimit-remaining", "ratelimit-reset")]
    {
        quotas.extend(
            values(headers, remaining).map(|left| (Some(left), values(headers, reset).next())),
        );
    }
    let mut longest = None;
    for (remaining, reset) in quotas {
        if remaining.and_then(|text| amount(text, 1.0)) == Some(Duration::ZERO) {
            longest = longest.max(reset.and_then(|text| wait(text, headers)));
        }
    }
    longest
}

fn parameter<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = list.split([',', ';']).filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim())
}

/// A number of seconds, or the time until a date or an epoch time.
fn wait(text: &str, headers: &HeaderMap) -> Option<Duration> {
    let time = match amount(text, 1.0) {
        Some(number) if EPOCH_SECONDS.contains(&number.as_secs()) => UNIX_EPOCH + number,
        Some(number) if EPOCH_MILLIS.contains(&number.as_secs()) => UNIX_EPOCH + number / 1000,
        Some(seconds) => return Some(seconds),
        None => parse_date(text)?,
    };
    Some(until(time, headers))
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
