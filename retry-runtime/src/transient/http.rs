//! Which HTTP statuses pass, and how long the server asks for.

use std::time::Duration;

use ::http::header::{DATE, RETRY_AFTER};
use ::http::{HeaderMap, StatusCode};

use crate::error::Decision;
use crate::time;

/// Retries 408, 429, 500, 502, 503 and 504, no sooner than the headers ask.
///
/// It reads `retry-after-ms`, and `Retry-After` in seconds, fractions or any HTTP date form.
/// An unreadable, negative or past value falls back to the schedule.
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
    decide(status.as_u16(), retry_after(headers))
}

pub(super) fn decide(status: u16, hint: Option<Duration>) -> Decision {
    match status {
        408 | 429 | 500 | 502 | 503 | 504 => hint.map_or(Decision::Retry, Decision::RetryAfter),
        _ => Decision::Stop,
    }
}

/// The server's hint. `retry-after-ms` is the more exact; of repeated headers, the longest holds.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let longest = |name: &str, read: &dyn Fn(&str) -> Option<Duration>| {
        let values = headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
        values.filter_map(|text| read(text.trim())).max().filter(|hint| !hint.is_zero())
    };
    longest("retry-after-ms", &|text| amount(text, 1000.0)).or_else(|| {
        longest(RETRY_AFTER.as_str(), &|text| {
            amount(text, 1.0).or_else(|| until_date(text, headers))
        })
    })
}

fn amount(text: &str, per_second: f64) -> Option<Duration> {
    // `parse` also reads "inf" and "NaN", which are not numbers here.
    let number =
        text.parse::<f64>().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()))?;
    (number > 0.0)
        .then(|| Duration::try_from_secs_f64(number / per_second).unwrap_or(Duration::MAX))
}

/// Measured from the response's own `Date` if it has one, which cancels clock skew.
fn until_date(text: &str, headers: &HeaderMap) -> Option<Duration> {
    let sent = headers.get(DATE).and_then(|date| parse_date(date.to_str().ok()?));
    parse_date(text)?.duration_since(sent.unwrap_or_else(time::wall_clock)).ok()
}

/// `httpdate` wants each name in title case, and `GMT`.
fn parse_date(text: &str) -> Option<std::time::SystemTime> {
    let mut in_word = false;
    let title_case = text.chars().map(|c| {
        let first = !std::mem::replace(&mut in_word, c.is_ascii_alphabetic());
        if first { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }
    });
    httpdate::parse_http_date(&title_case.collect::<String>().replace("Gmt", "GMT")).ok()
}
