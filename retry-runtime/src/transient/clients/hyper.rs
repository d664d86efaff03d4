//! hyper 1, with hyper-util's client and proxies, and h2.

use crate::cause::Cause;
use crate::transient::clue::{Clue, Reading, fault};
use crate::transient::shape::Shape;

pub(super) const NAMES: &[&str] =
    &["hyper_util::client::legacy::Error", "hyper::Error", "ConnectError", "Reset", "GoAway"];

pub(super) fn by_shape(shape: &Shape, in_client: bool) -> Option<Reading<'_>> {
    let first = shape.name_at(0);
    match shape.name.as_str() {
        "hyper_util::client::legacy::Error" => {
            let clue = match first {
                "Connect" => Clue::Connecting,
                "Canceled" | "ChannelClosed" => Clue::Broken,
                _ => Clue::Client,
            };
            Some((clue, shape.part(1)))
        }
        "hyper::Error" => Some((connection(shape.part(0)?, shape.part(1)), shape.part(1))),
        _ if !in_client => None,
        "ConnectError" if !shape.parts.is_empty() => Some((Clue::Connecting, connect_cause(shape))),
        "\"dns error\"" | "DnsFailure" => Some((Clue::Suspect(Cause::Lookup), None)),
        "KeepAliveTimedOut" => Some(fault(Cause::Timeout)),
        "TunnelUnexpectedEof" | "TunnelUnsuccessful" => Some(fault(Cause::Proxy)),
        "Command" => socks(first).map(fault),
        "Error" => http2(shape).map(fault),
        _ => None,
    }
}

/// What the kind of a `hyper::Error` says, given its cause.
fn connection(kind: &Shape, cause: Option<&Shape>) -> Clue {
    match kind.name.as_str() {
        "Parse" => Clue::Fault(Cause::Protocol),
        // Only this kind comes ahead of the response. A refusal during its body proves nothing.
        "Http2" if cause.and_then(http2) == Some(Cause::StreamRefused) => Clue::Client,
        "IncompleteMessage" | "UnexpectedMessage" | "Canceled" | "ChannelClosed" | "Io"
        | "Body" | "BodyWrite" | "Shutdown" | "Http2" => Clue::Broken,
        // The task that drove the connection has ended.
        "User" if kind.name_at(0) == "DispatchGone" => Clue::Broken,
        _ => Clue::Sent,
    }
}

/// A resolver's error can be of any type, so there the message stands for it.
fn connect_cause(error: &Shape) -> Option<&Shape> {
    if error.name_at(0) == "\"dns error\"" { error.part(0) } else { error.parts.last() }
}

/// The reply of a SOCKS proxy that did not connect.
fn socks(reply: &str) -> Option<Cause> {
    match reply {
        "ConnectionRefused" => Some(Cause::Refused),
        "HostUnreachable" | "NetworkUnreachable" => Some(Cause::Unreachable),
        "TtlExpired" => Some(Cause::Timeout),
        "GeneralServerFailure" | "Failed" => Some(Cause::Proxy),
        _ => None,
    }
}

/// An `h2::Error`.
fn http2(error: &Shape) -> Option<Cause> {
    let kind = error.field("kind")?;
    let (reason, initiator) = (kind.name_at(1), kind.name_at(2));
    Some(match (kind.name.as_str(), reason, initiator) {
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
