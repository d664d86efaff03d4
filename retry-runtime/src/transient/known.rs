//! The errors that we know, and how to recognise each: by its type, or failing that by its shape.

use std::error::Error;
use std::io as std_io;
use std::time::Duration;

use super::chain::Link;
use super::io;
use super::services::{self, Answer};
use super::shape::{self, Shape};
use crate::cause::Cause;
use crate::error::{Decision, Interrupted};

/// What one link of a chain says.
#[derive(Clone, Copy)]
pub(super) enum Known {
    /// A `RetryError`, which says nothing but what its cause does.
    Report,
    /// An HTTP client's own wrapper.
    Client,
    /// One that timed out, unless what follows says better.
    #[cfg(feature = "reqwest")]
    SlowClient,
    /// What follows happened before the request was sent.
    Connecting,
    /// The connection broke, unless what follows says better.
    Broken,
    Fault(Cause),
    Answer(Answer),
}

pub(super) fn by_type(link: &Link) -> Option<Known> {
    #[cfg(feature = "http")]
    if let Some(error) = link.downcast_ref::<super::StatusError>() {
        return Some(Known::Answer(error.answer()));
    }
    #[cfg(feature = "reqwest")]
    if let Some(error) = link.downcast_ref::<reqwest::Error>() {
        if error.is_timeout() {
            return Some(Known::SlowClient);
        }
        return Some(reqwest_error(error.status().map(|it| it.as_u16()), error.is_request()));
    }
    #[cfg(feature = "tonic")]
    if let Some(status) = link.downcast_ref::<tonic::Status>() {
        let pushback =
            status.metadata().get(services::PUSHBACK).map(|it| it.to_str().unwrap_or_default());
        return Some(Known::Answer(services::grpc(
            services::GRPC_CODES[status.code() as usize],
            pushback,
        )));
    }
    if let Some(why) = link.downcast_ref() {
        return Some(interrupted(*why));
    }
    let error = link.downcast_ref::<std_io::Error>()?;
    match (error.raw_os_error(), io::of_kind(error.kind())) {
        (Some(code), _) => Some(Known::Fault(io::of_code(code))),
        (None, Cause::Io(_)) if io::is_failed_lookup(error) => Some(Known::Fault(Cause::Lookup)),
        (None, cause) => Some(Known::Fault(cause)),
    }
}

pub(super) fn interrupted(why: Interrupted) -> Known {
    Known::Fault(why.into())
}

fn reqwest_error(status: Option<u16>, is_request: bool) -> Known {
    match status {
        Some(status) => Known::Answer(services::http(status)),
        // `fetch` does not say why a request failed.
        None if is_request && cfg!(all(target_arch = "wasm32", target_os = "unknown")) => {
            Known::Broken
        }
        None => Known::Client,
    }
}

/// The known errors that have strings or lists among their parts.
pub(super) fn may_hold_data(name: &str) -> bool {
    matches!(
        name,
        "Os" | "Custom"
            | "Status"
            | "ConnectError"
            | "Ssl"
            | "GoAway"
            | "reqwest::Error"
            | "hyper::Error"
            | "PgDatabaseError"
            | "MySqlDatabaseError"
            | "SqliteError"
            | "tonic::transport::Error"
    )
}

/// The error that `shape`, a part of `link`, is, if we know it, and the shape of that one's own cause.
/// `in_client` says that an HTTP client gave it as its cause.
pub(super) fn by_shape<'a>(
    shape: Shape<'a>,
    link: &dyn Error,
    in_client: bool,
) -> Option<(Known, Option<Shape<'a>>)> {
    let field = |label| shape.field(label).map(Shape::name);
    let first = shape.part(0).map(Shape::name).unwrap_or_default();
    let fault = |cause| Some((Known::Fault(cause), None));
    let answer = |answer| Some((Known::Answer(answer), None));
    match shape.name() {
        // std
        "Os" => fault(io::of_code(field("code")?.parse().ok()?)),
        "Kind" => fault(io::of_kind_named(first)),
        // Many a user's error has this shape, so it also needs the text of one of std's.
        "Error" if shape.field("message").is_some() => {
            let (text, kind) = (shape::text(&link), field("kind")?);
            fault(
                io::FIXED_MESSAGES
                    .iter()
                    .any(|it| text.ends_with(it))
                    .then(|| io::of_kind_named(kind))?,
            )
        }
        "Custom"
            if first == "Uncategorized"
                && field("error")?.get(1..)?.starts_with(io::FAILED_LOOKUP) =>
        {
            fault(Cause::Lookup)
        }
        "Custom" => {
            Some((Known::Fault(io::of_kind_named(field("kind")?)), Some(shape.field("error")?)))
        }
        // tokio and tower
        "Elapsed" if first == "()" => fault(Cause::Timeout),
        "RetryError" if field("reason")? == "Cancelled" => fault(Cause::Cancelled),
        "RetryError" => Some((
            Known::Report,
            shape.field("interrupted")?.part(0).or(shape.field("last_error")?.part(0)),
        )),

        "reqwest::Error" => {
            let status = shape.field("kind")?.part(0).and_then(|status| status.name().parse().ok());
            Some((reqwest_error(status, first == "Request"), shape.field("source")))
        }
        "TimedOut" | "KeepAliveTimedOut" if in_client => fault(Cause::Timeout),
        "hyper_util::client::legacy::Error" | "hyper::Error" => {
            let known = match first {
                "Connect" => Known::Connecting,
                "Parse" => Known::Fault(Cause::Protocol),
                "IncompleteMessage" | "UnexpectedMessage" | "Canceled" | "ChannelClosed" | "Io"
                | "Body" | "BodyWrite" | "Shutdown" | "Http2" => Known::Broken,
                _ => Known::Client,
            };
            Some((known, shape.part(1)))
        }
        "ConnectError" if first == "\"dns error\"" => fault(Cause::Lookup),
        "ConnectError" if in_client => Some((Known::Connecting, shape.parts().last())),
        "DnsError" if in_client => fault(Cause::Lookup),
        "TunnelUnexpectedEof" | "TunnelUnsuccessful" if in_client => fault(Cause::Proxy),
        "Error" if in_client => fault(http2(shape.field("kind")?)?),

        // rustls
        "DecryptError" if in_client => fault(Cause::Lost),
        "InvalidCertificate" if in_client => fault(Cause::Tls),
        "AlertReceived" if in_client => {
            fault(if ["BadRecordMac", "InternalError"].contains(&first) {
                Cause::Lost
            } else {
                Cause::Tls
            })
        }
        "Ssl" if in_client => fault(openssl(shape)?),

        "tonic::transport::Error" => Some((Known::Client, shape.part(1))),
        "Status" => {
            let code =
                services::GRPC_CODES.into_iter().find(|code| Some(*code) == field("code"))?;
            let mut metadata = shape.field("metadata").into_iter().flat_map(Shape::lines);
            let pushback = metadata.find(|it| it.label().trim_matches('"') == services::PUSHBACK);
            let answer = services::grpc(code, pushback.map(|it| it.name().trim_matches('"')));
            Some((Known::Answer(answer), shape.field("source")?.part(0)))
        }

        // sqlx
        "PoolTimedOut" => answer(services::database(Some("unavailable"))),
        // A server that shuts down can send this after it has committed.
        "PgDatabaseError" if field("code")? == "\"57P01\"" => fault(Cause::Lost),
        "PgDatabaseError" => answer(services::postgres(field("code")?.trim_matches('"'))),
        "MySqlDatabaseError" => answer(services::mysql(field("number")?.parse().ok()?)),
        "SqliteError" => answer(services::sqlite(field("code")?.parse().ok()?)),

        name => Some((by_text(name)?, None)),
    }
}

/// The `kind` of an `h2::Error`.
fn http2(kind: Shape<'_>) -> Option<Cause> {
    let [reason, initiator] = [1, 2].map(|index| kind.part(index).map_or("", Shape::name));
    Some(match (kind.name(), reason, initiator) {
        // A server that goes away in good order has not looked at the streams that it fails.
        ("Reset", "REFUSED_STREAM", "Remote") | ("GoAway", "NO_ERROR", "Remote") => {
            Cause::StreamRefused
        }
        (
            "Reset" | "GoAway",
            "NO_ERROR" | "INTERNAL_ERROR" | "CANCEL" | "ENHANCE_YOUR_CALM" | "CONNECT_ERROR",
            "Remote",
        ) => Cause::StreamReset,
        ("Reset" | "GoAway" | "User", ..) => Cause::Protocol,
        _ => return None,
    })
}

/// A failed handshake of native-tls on OpenSSL, which has two ways to report a hang-up.
fn openssl(error: Shape<'_>) -> Option<Cause> {
    const SYSCALL: &str = "5";
    let hung_up = error.part(0)?.field("code")?.part(0)?.name() == SYSCALL
        || error
            .lines()
            .any(|it| it.label() == "reason" && it.name() == "\"unexpected eof while reading\"");
    Some(if hung_up { Cause::Lost } else { Cause::Tls })
}

/// The error whose whole text this is. A `Debug` that is written by hand often prints `Display`.
pub(super) fn by_text(text: &str) -> Option<Known> {
    let number = |text: &str| text.get(..3)?.parse().ok();
    if let Some(why) = Interrupted::ALL.into_iter().find(|why| why.spellings().contains(&text)) {
        Some(interrupted(why))
    } else if let Some(rest) = text.strip_prefix("HTTP status ") {
        // reqwest's own has the status in brackets.
        let answer =
            services::http(number(rest).or_else(|| number(rest.split_once(" error (")?.1))?);
        let decision = match rest.rsplit_once("; ").map_or("", |(_, advice)| advice) {
            "retry" => Decision::Retry,
            "do not retry" => Decision::Stop,
            advice => hint(advice).map_or(answer.decision, Decision::RetryAfter),
        };
        Some(Known::Answer(Answer { decision, ..answer }))
    } else {
        let code = text.strip_suffix(')')?.rsplit_once("(os error ")?.1.parse().ok()?;
        (shape::text(&std_io::Error::from_raw_os_error(code)) == text)
            .then(|| Known::Fault(io::of_code(code)))
    }
}

fn hint(advice: &str) -> Option<Duration> {
    let millis = advice.strip_prefix("retry after ")?.strip_suffix(" ms")?;
    Some(millis.parse().map_or(Duration::MAX, Duration::from_millis))
}
