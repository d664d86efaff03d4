//! reqwest 0.12 and 0.13.

use std::error::Error;

use super::http;
use crate::cause::Cause;
use crate::transient::clue::{Clue, Reading, fault};
use crate::transient::reader;
use crate::transient::shape::Shape;

pub(super) const NAMES: &[&str] = &["reqwest::Error"];

/// A request that failed with no status. `fetch` does not say why.
const FAILED_REQUEST: Clue = if cfg!(all(target_arch = "wasm32", target_os = "unknown")) {
    Clue::Broken
} else {
    Clue::Client
};

#[cfg(feature = "reqwest")]
pub(super) fn by_type(error: &reqwest::Error) -> Clue {
    match error.status() {
        Some(status) => Clue::Answer(http::answer(status.as_u16())),
        None if error.is_request() => FAILED_REQUEST,
        None => Clue::Sent,
    }
}

pub(super) fn by_shape<'a>(
    shape: &'a Shape,
    link: &dyn Error,
    in_client: bool,
) -> Option<Reading<'a>> {
    match shape.name.as_str() {
        "reqwest::Error" => {
            let kind = shape.field("kind")?;
            let clue = match kind.name.as_str() {
                "Status" => Clue::Answer(http::answer(kind.name_at(0).parse().ok()?)),
                "Request" => FAILED_REQUEST,
                _ => Clue::Sent,
            };
            Some((clue, shape.field("source")))
        }
        // A wrapper may hide the `reqwest::Error` and still give this as its source.
        "TimedOut" if in_client || reader::first_line(link) == "operation timed out" => {
            Some(fault(Cause::Timeout))
        }
        "ProxyError" if in_client => Some((Clue::Wrapper, shape.field("source"))),
        "DnsError" | "SocksLocalResolve" if in_client => Some((Clue::Suspect(Cause::Lookup), None)),
        _ => None,
    }
}

/// As in `HTTP status server error (503 Service Unavailable) for url (...)`.
pub(super) fn by_text(text: &str) -> Option<Clue> {
    let (_, status) = text.strip_prefix("HTTP status ")?.split_once(" error (")?;
    Some(Clue::Answer(http::answer(status.get(..3)?.parse().ok()?)))
}
