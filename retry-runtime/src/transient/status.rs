//! A status check that keeps what the headers said.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use ::http::StatusCode;

use super::{clients, headers};
use crate::error::{Decision, Own};

/// Turns a 4xx or 5xx response into an error that keeps its status and its `Retry-After`.
#[cfg(feature = "reqwest")]
pub trait CheckStatus: Sized {
    /// Like `error_for_status`, for use with [`transient::reqwest`](super::reqwest()).
    ///
    /// # Errors
    ///
    /// The status is from 400 to 599.
    fn check_status(self) -> Result<Self, StatusError>;
}

#[cfg(feature = "reqwest")]
impl CheckStatus for ::reqwest::Response {
    fn check_status(self) -> Result<Self, StatusError> {
        StatusError::check(self.status(), self.headers()).map(|()| self)
    }
}

/// A 4xx or 5xx status, and the wait that came with it. It holds no URL, which may hold a key.
#[derive(Clone, PartialEq, Eq)]
pub struct StatusError {
    status: StatusCode,
    retry_after: Option<Duration>,
    decision: Decision,
}

impl StatusError {
    /// `check_status` for any response: reqwest's blocking one, that of reqwest 0.12, or hyper's.
    ///
    /// # Errors
    ///
    /// The status is from 400 to 599.
    pub fn check(status: StatusCode, headers: &::http::HeaderMap) -> Result<(), Self> {
        if !status.is_client_error() && !status.is_server_error() {
            return Ok(());
        }
        let retry_after = headers::retry_after(status, headers).filter(|hint| !hint.is_zero());
        Err(Self { status, retry_after, decision: headers::http(status, headers) })
    }

    fn announce(&self) {
        Own::Status(self.status.as_u16(), self.decision).announce();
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
        write!(f, "HTTP status {}", self.status)?;
        match self.decision {
            usual if usual == clients::http::answer(self.status.as_u16()).decision => Ok(()),
            Decision::Retry => f.write_str("; retry"),
            Decision::RetryAfter(hint) => {
                write!(f, "; retry after {} ms", hint.as_nanos().div_ceil(1_000_000))
            }
            Decision::Stop => f.write_str("; do not retry"),
        }
    }
}

impl fmt::Debug for StatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.announce();
        f.debug_tuple("StatusError").field(&format_args!("{self}")).finish()
    }
}

impl Error for StatusError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.announce();
        None
    }
}
