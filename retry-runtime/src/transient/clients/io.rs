//! std's I/O errors, and the timeouts of tokio and tower.

use std::io::{Error, ErrorKind};

use crate::cause::Cause;
use crate::transient::clue::{Clue, Reading, fault};
use crate::transient::reader;
use crate::transient::shape::Shape;

pub(super) const NAMES: &[&str] = &["Os", "Kind", "Custom", "Elapsed"];

/// Each kind that matters.
const KINDS: [(ErrorKind, Cause); 15] = [
    (ErrorKind::AddrNotAvailable, Cause::Resources),
    (ErrorKind::BrokenPipe, Cause::Lost),
    (ErrorKind::ConnectionAborted, Cause::Lost),
    (ErrorKind::ConnectionRefused, Cause::Refused),
    (ErrorKind::ConnectionReset, Cause::Lost),
    (ErrorKind::HostUnreachable, Cause::Unreachable),
    (ErrorKind::Interrupted, Cause::Io(ErrorKind::Interrupted)),
    (ErrorKind::InvalidData, Cause::Io(ErrorKind::InvalidData)),
    (ErrorKind::NetworkDown, Cause::Unreachable),
    (ErrorKind::NetworkUnreachable, Cause::Unreachable),
    (ErrorKind::NotConnected, Cause::Lost),
    (ErrorKind::NotFound, Cause::Io(ErrorKind::NotFound)),
    (ErrorKind::TimedOut, Cause::Timeout),
    (ErrorKind::UnexpectedEof, Cause::Lost),
    // How Unix reports that a socket's read or write timeout ran out.
    (ErrorKind::WouldBlock, Cause::Timeout),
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

/// The errors that std makes with a fixed message, and that can pass.
const FIXED_MESSAGES: [&str; 2] = ["failed to fill whole buffer", "connection timed out"];

/// How std words a failed lookup. Its kind is `Uncategorized`, which only std can make.
const FAILED_LOOKUP: &str = "failed to lookup address information";

pub(super) fn by_type(error: &Error) -> Clue {
    if let Some(code) = error.raw_os_error() {
        of_code(code)
    } else if error.kind() == uncategorized() && error.to_string().starts_with(FAILED_LOOKUP) {
        Clue::Fault(Cause::Lookup)
    } else {
        of_kind(error.kind())
    }
}

/// The kind that has no stable name, by way of a code that no system uses.
fn uncategorized() -> ErrorKind {
    Error::from_raw_os_error(-1).kind()
}

pub(super) fn by_shape<'a>(shape: &'a Shape, link: &dyn std::error::Error) -> Option<Reading<'a>> {
    match shape.name.as_str() {
        "Os" => Some((of_code(shape.field("code")?.name.parse().ok()?), None)),
        "Kind" => Some((of_kind_named(shape.name_at(0)), None)),
        "Custom" => {
            let (kind, payload) = (&shape.field("kind")?.name, shape.field("error")?);
            if kind == "Uncategorized" && payload.unquoted().starts_with(FAILED_LOOKUP) {
                return Some(fault(Cause::Lookup));
            }
            Some((of_kind_named(kind), Some(payload)))
        }
        // Many a user's error has this shape, so it also needs the text of one of std's.
        "Error" if shape.field("message").is_some() => {
            let kind = &shape.field("kind")?.name;
            let text = reader::first_line(link);
            let is_std = FIXED_MESSAGES.iter().any(|message| text.ends_with(message));
            is_std.then(|| (of_kind_named(kind), None))
        }
        "Elapsed" if shape.name_at(0) == "()" => Some(fault(Cause::Timeout)),
        _ => None,
    }
}

/// As in `Connection refused (os error 111)`.
pub(super) fn by_text(text: &str) -> Option<Clue> {
    let (_, code) = text.strip_suffix(')')?.rsplit_once("(os error ")?;
    let code = code.parse().ok()?;
    (Error::from_raw_os_error(code).to_string() == text).then(|| of_code(code))
}

fn of_code(code: i32) -> Clue {
    match CODES.iter().find(|(listed, _)| *listed == code) {
        Some((_, cause)) => Clue::Fault(*cause),
        None => of_kind(Error::from_raw_os_error(code).kind()),
    }
}

fn of_kind_named(name: &str) -> Clue {
    let listed = KINDS.iter().find(|(kind, _)| format!("{kind:?}") == name);
    of_kind(listed.map_or(ErrorKind::Other, |(kind, _)| *kind))
}

/// An error of a lasting kind may only be wrapping a better cause.
fn of_kind(kind: ErrorKind) -> Clue {
    match KINDS.iter().find(|(listed, _)| *listed == kind) {
        Some((_, cause)) if cause.is_passing() => Clue::Fault(*cause),
        _ => Clue::Suspect(Cause::Io(kind)),
    }
}
