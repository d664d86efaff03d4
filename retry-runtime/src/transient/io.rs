//! What an I/O error's kind or code says.

use std::io::{Error, ErrorKind};

use crate::cause::Cause;

/// Each kind that matters, with its name in `Debug` output.
const KINDS: [(ErrorKind, &str, Cause); 15] = [
    (ErrorKind::AddrNotAvailable, "AddrNotAvailable", Cause::Resources),
    (ErrorKind::BrokenPipe, "BrokenPipe", Cause::Lost),
    (ErrorKind::ConnectionAborted, "ConnectionAborted", Cause::Lost),
    (ErrorKind::ConnectionRefused, "ConnectionRefused", Cause::Refused),
    (ErrorKind::ConnectionReset, "ConnectionReset", Cause::Lost),
    (ErrorKind::HostUnreachable, "HostUnreachable", Cause::Unreachable),
    (ErrorKind::Interrupted, "Interrupted", Cause::Io(ErrorKind::Interrupted)),
    (ErrorKind::InvalidData, "InvalidData", Cause::Io(ErrorKind::InvalidData)),
    (ErrorKind::NetworkDown, "NetworkDown", Cause::Unreachable),
    (ErrorKind::NetworkUnreachable, "NetworkUnreachable", Cause::Unreachable),
    (ErrorKind::NotConnected, "NotConnected", Cause::Lost),
    (ErrorKind::NotFound, "NotFound", Cause::Io(ErrorKind::NotFound)),
    (ErrorKind::TimedOut, "TimedOut", Cause::Timeout),
    (ErrorKind::UnexpectedEof, "UnexpectedEof", Cause::Lost),
    // How Unix reports that a socket's read or write timeout ran out.
    (ErrorKind::WouldBlock, "WouldBlock", Cause::Timeout),
];

/// The codes that std has no kind for: `ENFILE`, `EMFILE`, `ENOBUFS` and `EHOSTDOWN`, and on
/// Windows a failed lookup.
const CODES: &[(i32, Cause)] = if cfg!(any(target_os = "linux", target_os = "android")) {
    &[
        (23, Cause::Resources),
        (24, Cause::Resources),
        (105, Cause::Resources),
        (112, Cause::Unreachable),
    ]
} else if cfg!(any(
    target_vendor = "apple",
    target_os = "freebsd",
    target_os = "netbsd",
    target_os = "openbsd"
)) {
    &[
        (23, Cause::Resources),
        (24, Cause::Resources),
        (55, Cause::Resources),
        (64, Cause::Unreachable),
    ]
} else if cfg!(windows) {
    &[
        (10024, Cause::Resources),
        (10055, Cause::Resources),
        (10064, Cause::Unreachable),
        (11001, Cause::Lookup),
        (11002, Cause::Lookup),
    ]
} else {
    &[]
};

/// How std words a failed lookup. Its kind is `Uncategorized`, which only std can make.
pub(super) const FAILED_LOOKUP: &str = "failed to lookup address information";

/// The errors that std makes with a fixed message, and that can pass.
pub(super) const FIXED_MESSAGES: [&str; 2] =
    ["failed to fill whole buffer", "connection timed out"];

pub(super) fn is_failed_lookup(error: &Error) -> bool {
    format!("{:?}", error.kind()) == "Uncategorized" && error.to_string().starts_with(FAILED_LOOKUP)
}

pub(super) fn of_kind(kind: ErrorKind) -> Cause {
    KINDS.iter().find(|(it, ..)| *it == kind).map_or(Cause::Io(kind), |(.., cause)| *cause)
}

pub(super) fn of_kind_named(name: &str) -> Cause {
    KINDS
        .iter()
        .find(|(_, it, _)| *it == name)
        .map_or(Cause::Io(ErrorKind::Other), |(.., cause)| *cause)
}

pub(super) fn of_code(code: i32) -> Cause {
    let listed = CODES.iter().find(|(it, _)| *it == code);
    listed.map_or_else(|| of_kind(Error::from_raw_os_error(code).kind()), |(_, cause)| *cause)
}
