//! Which reqwest errors pass, and a status check that keeps `Retry-After`.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use ::http::StatusCode;

use super::chain::{self, AsError, Link};
use super::{http, io};
use crate::error::Decision;

/// Retries timeouts, failed lookups, refused and dropped connections, bodies cut short, and the
/// statuses of [`transient::http`](super::http()). Bad JSON, URLs and certificates are permanent.
///
/// Use it with [`check_status`](CheckStatus::check_status), since `error_for_status` drops
/// `Retry-After`.
///
/// ```
/// use retry_runtime::{CheckStatus, retry, transient};
/// # type BoxError = Box<dyn std::error::Error + Send + Sync>;
///
/// #[retry(attempts = 5, on = transient::reqwest)]
/// async fn get(client: &reqwest::Client, url: &str) -> Result<String, BoxError> {
///     Ok(client.get(url).send().await?.check_status()?.text().await?)
/// }
/// ```
pub fn reqwest<Kind>(error: &(impl AsError<Kind> + ?Sized)) -> Decision {
    chain::classify(error.as_error(), by_type, by_words)
}

fn by_type(link: &Link) -> Option<Decision> {
    if let Some(TransientStatus(decision)) = link.downcast_ref() {
        Some(*decision)
    } else if let Some(error) = link.downcast_ref::<::reqwest::Error>() {
        match error.status() {
            Some(status) => Some(http::decide(status.as_u16(), None)),
            None if error.is_builder() || error.is_redirect() => Some(Decision::Stop),
            // Only the cause tells a refusal from a bad certificate, or a cut body from bad JSON.
            None => (error.is_timeout()
                || cfg!(all(target_arch = "wasm32", target_os = "unknown")) && error.is_request())
            .then_some(Decision::Retry),
        }
    } else if let Some(error) = link.downcast_ref::<hyper::Error>() {
        // TLS objects with `InvalidData`. Whatever else is left is a connection that broke.
        let mut causes = chain::links(link).filter_map(Link::downcast_ref::<std::io::Error>);
        let rejected = causes.any(|cause| cause.kind() == std::io::ErrorKind::InvalidData);
        Some((!error.is_parse() && !error.is_user() && !rejected).into())
    } else {
        io::by_type(link)
    }
}

fn by_words(words: &[&str]) -> Option<Decision> {
    match words {
        ["StatusError", "status", status, "retry_after", "Some", hint, ..] => {
            let hint =
                hint.strip_suffix("ms")?.parse().map_or(Duration::MAX, Duration::from_millis);
            Some(http::decide(status.parse().ok()?, Some(hint)))
        }
        ["StatusError", "status", status, ..]
        | ["kind", "Status", status, ..]
        | ["HTTP", "status", "client" | "server", "error", status, ..] => {
            Some(http::decide(status.parse().ok()?, None))
        }
        ["hyper", "Error", "IncompleteMessage" | "Canceled" | "ChannelClosed" | "Http2", ..]
        | ["operation", "timed", "out", ..]
        | ["DnsError", "inner", ..] => Some(Decision::Retry),
        _ => io::by_words(words),
    }
}

/// Turns a 4xx or 5xx response into an error that keeps its status and its `Retry-After`.
pub trait CheckStatus: Sized {
    /// Like `error_for_status`, for use with [`transient::reqwest`](reqwest()).
    ///
    /// # Errors
    ///
    /// The status is from 400 to 599.
    fn check_status(self) -> Result<Self, StatusError>;
}

impl CheckStatus for ::reqwest::Response {
    fn check_status(self) -> Result<Self, StatusError> {
        StatusError::check(self.status(), self.headers()).map(|()| self)
    }
}

/// The error of [`check_status`](CheckStatus::check_status). It holds no URL, which may hold a key.
#[derive(Clone, PartialEq, Eq)]
pub struct StatusError {
    status: StatusCode,
    retry_after: Option<Duration>,
    cause: TransientStatus,
}

impl StatusError {
    /// [`check_status`](CheckStatus::check_status) for any other response, such as reqwest's
    /// blocking one.
    ///
    /// # Errors
    ///
    /// The status is from 400 to 599.
    pub fn check(status: StatusCode, headers: &::http::HeaderMap) -> Result<(), Self> {
        if !status.is_client_error() && !status.is_server_error() {
            return Ok(());
        }
        let retry_after = http::retry_after(headers);
        let cause = TransientStatus(http::decide(status.as_u16(), retry_after));
        Err(Self { status, retry_after, cause })
    }

    /// The response's status.
    #[must_use]
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// How long the server asked the client to wait, if it did.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

impl fmt::Display for StatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP status {}", self.status)
    }
}

// In the shape that `by_words` reads, for a wrapper that does not name it as its source.
impl fmt::Debug for StatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StatusError {{ status: {:?}", self.status)?;
        if let Some(hint) = self.retry_after {
            write!(f, ", retry_after: Some({}ms)", hint.as_nanos().div_ceil(1_000_000))?;
        }
        f.write_str(" }")
    }
}

impl Error for StatusError {
    fn source(&self) -> Option<&Link> {
        (self.cause.0 != Decision::Stop).then_some(&self.cause)
    }
}

/// A transient status as a source, where `#[error(transparent)]` cannot hide it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct TransientStatus(Decision);

impl fmt::Display for TransientStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Decision::RetryAfter(hint) => write!(f, "the server asks for a retry after {hint:?}"),
            _ => f.write_str("the server may answer a later request"),
        }
    }
}

impl Error for TransientStatus {}
