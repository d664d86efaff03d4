//! tonic, and the codes of gRPC.

use std::time::Duration;

use crate::cause::Cause;
use crate::error::Decision;
use crate::transient::clue::{Answer, Clue, Reading, fault};
use crate::transient::shape::Shape;

pub(super) const NAMES: &[&str] = &["Status", "tonic::transport::Error"];

const PUSHBACK: &str = "grpc-retry-pushback-ms";

/// The codes, in their numerical order.
const CODES: [&str; 17] = [
    "Ok",
    "Cancelled",
    "Unknown",
    "InvalidArgument",
    "DeadlineExceeded",
    "NotFound",
    "AlreadyExists",
    "PermissionDenied",
    "ResourceExhausted",
    "FailedPrecondition",
    "Aborted",
    "OutOfRange",
    "Unimplemented",
    "Internal",
    "Unavailable",
    "DataLoss",
    "Unauthenticated",
];

/// How tonic begins the message for a response that ends early. It gives such a status no source.
const CUT_SHORT: [&str; 3] = [
    "Missing response message.",
    "Unexpected EOF decoding stream.",
    "protocol error: missing grpc-status trailer",
];

#[cfg(feature = "tonic")]
pub(super) fn by_type(status: &tonic::Status) -> Clue {
    let pushback = status.metadata().get(PUSHBACK).map(|value| value.to_str().unwrap_or_default());
    answer(CODES[status.code() as usize], status.message(), pushback, retry_info(status))
}

pub(super) fn by_shape(shape: &Shape, in_client: bool) -> Option<Reading<'_>> {
    match shape.name.as_str() {
        "tonic::transport::Error" => Some((Clue::Client, shape.part(1))),
        "TimeoutExpired" if in_client => Some(fault(Cause::Timeout)),
        "Status" => {
            let name = &shape.field("code")?.name;
            let code = CODES.into_iter().find(|code| code == name)?;
            let message = shape.field("message").map_or("", Shape::unquoted);
            let headers = shape.field("metadata").and_then(|metadata| metadata.field("headers"));
            let pushback = headers.and_then(|headers| headers.field(&format!("{PUSHBACK:?}")));
            #[cfg(feature = "tonic")]
            let delay = shape.field("details").and_then(|details| retry_info_in(&details.name));
            // Only `transient::tonic` has a use for it.
            #[cfg(not(feature = "tonic"))]
            let delay = None;
            let clue = answer(code, message, pushback.map(Shape::unquoted), delay);
            Some((clue, shape.field("source").and_then(|source| source.part(0))))
        }
        _ => None,
    }
}

/// As in `code: 'The operation was cancelled', message: "..."`, and `status: '...'` in older versions.
pub(super) fn by_text(text: &str) -> Option<Clue> {
    (text.starts_with("code: '") || text.starts_with("status: '")).then_some(Clue::Client)
}

/// A pushback that is negative or unreadable means stop. Any other, or the `delay` of a `RetryInfo`,
/// invites a retry, also of the two codes whose meaning depends on the service.
fn answer(
    code: &'static str,
    message: &str,
    pushback: Option<&str>,
    delay: Option<Duration>,
) -> Clue {
    let code = match code {
        "Internal" | "Unknown" if is_no_reply(message) => "Unavailable",
        _ => code,
    };
    let wait = match pushback {
        Some(millis) => Some(millis.trim().parse().map(Duration::from_millis)),
        None => delay.map(Ok),
    };
    let decision = match (code, wait) {
        ("Unavailable", None) => Decision::Retry,
        ("Unavailable" | "ResourceExhausted" | "Aborted", Some(Ok(wait))) => {
            Decision::RetryAfter(wait)
        }
        _ => Decision::Stop,
    };
    Clue::Answer(Answer { cause: Cause::Grpc(code), decision, is_refusal: false })
}

/// Whether tonic made the status itself, for a response that was cut short or is a gateway's page.
fn is_no_reply(message: &str) -> bool {
    if let Some(rest) = message.strip_prefix("protocol error: received message with invalid") {
        // These are the HTTP statuses that gRPC maps to `UNAVAILABLE`.
        let status = rest.split_once("while receiving response with status: ");
        return matches!(
            status.and_then(|(_, status)| status.get(..3)),
            Some("429" | "502" | "503" | "504")
        );
    }
    CUT_SHORT.iter().any(|start| message.starts_with(start))
}

#[cfg(feature = "tonic")]
fn retry_info(status: &tonic::Status) -> Option<Duration> {
    tonic_types::StatusExt::get_details_retry_info(status)?.retry_delay
}

/// The same, from details that are written as a literal: `b"\x08..."`.
#[cfg(feature = "tonic")]
fn retry_info_in(literal: &str) -> Option<Duration> {
    let mut escaped = literal.strip_prefix("b\"")?.strip_suffix('"')?.bytes();
    let mut details = Vec::new();
    while let Some(byte) = escaped.next() {
        if byte != b'\\' {
            details.push(byte);
            continue;
        }
        details.push(match escaped.next()? {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'0' => 0,
            b'x' => {
                let digits = [escaped.next()?, escaped.next()?];
                u8::from_str_radix(std::str::from_utf8(&digits).ok()?, 16).ok()?
            }
            itself => itself,
        });
    }
    retry_info(&tonic::Status::with_details(tonic::Code::Unknown, "", details.into()))
}
