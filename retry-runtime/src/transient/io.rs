//! Which I/O errors pass.

use std::io::{Error, ErrorKind};

use super::chain::{self, AsError, Link};
use crate::error::{Decision, NoAnswer};

const TRANSIENT: [ErrorKind; 12] = [
    ErrorKind::BrokenPipe,
    ErrorKind::ConnectionAborted,
    ErrorKind::ConnectionRefused,
    ErrorKind::ConnectionReset,
    ErrorKind::HostUnreachable,
    ErrorKind::Interrupted,
    ErrorKind::NetworkDown,
    ErrorKind::NetworkUnreachable,
    ErrorKind::NotConnected,
    ErrorKind::TimedOut,
    ErrorKind::UnexpectedEof,
    // How Unix reports that a socket's read or write timeout ran out.
    ErrorKind::WouldBlock,
];

/// Retries timeouts, refused and dropped connections, unreachable networks and data cut short.
///
/// The timeouts include [`Interrupted::TimedOut`](crate::Interrupted::TimedOut) and tokio's.
///
/// ```
/// use retry_runtime::{retry, transient};
/// use std::net::TcpStream;
///
/// #[retry(on = transient::io)]
/// fn connect(address: &str) -> std::io::Result<TcpStream> {
///     TcpStream::connect(address)
/// }
/// ```
pub fn io<Kind>(error: &(impl AsError<Kind> + ?Sized)) -> Decision {
    chain::classify(error.as_error(), by_type, by_words)
}

pub(super) fn by_type(link: &Link) -> Option<Decision> {
    let transient = link.downcast_ref::<Error>().is_some_and(|it| TRANSIENT.contains(&it.kind()));
    (transient || link.is::<NoAnswer>()).then_some(Decision::Retry)
}

pub(super) fn by_words(words: &[&str]) -> Option<Decision> {
    let transient = match words {
        ["Kind", kind, ..]
        | ["Os", "code", _, "kind", kind, ..]
        | ["Custom", "kind", kind, "error", ..]
        | ["Error", "kind", kind, "message", ..] => {
            TRANSIENT.iter().any(|it| format!("{it:?}") == *kind)
        }
        // From a `Debug` that prints `Display`.
        ["os", "error", code, ..] => {
            TRANSIENT.contains(&Error::from_raw_os_error(code.parse().ok()?).kind())
        }
        // Our timeout, reqwest's and tokio's. Tokio's has only this test, so that its feature
        // does not change what is retried.
        ["TimedOut" | "Elapsed"]
        // A `RetryError` whose last attempt was cut off by a time limit.
        | ["reason", "Exhausted" | "DeadlineExceeded" | "MaxElapsed", "last_error", "None", ..] => true,
        _ => false,
    };
    transient.then_some(Decision::Retry)
}
