//! The classifiers that take an error. Each is a rule over one diagnosis.

use super::chain::{AsError, Sealed};
#[cfg(any(feature = "http", feature = "tonic"))]
use super::diagnosis::Diagnosis;
use super::walk::diagnose;
#[cfg(any(feature = "http", feature = "sqlx", feature = "tonic"))]
use crate::cause::Cause;
use crate::error::Decision;

/// Retries timeouts, failed lookups, refused and dropped connections, unreachable networks, data
/// cut short, and a machine that is out of ports or file descriptors.
///
/// That includes [`Interrupted`](crate::Interrupted), other than `Cancelled`, tokio's timeout, and
/// a session that a database ends as it shuts down.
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
    diagnose(error.as_error(Sealed)).is_passing().into()
}

/// Retries what [`io`] does, and a [`StatusError`](crate::StatusError) as [`http`](super::http())
/// would. It is for hyper, and for any client whose statuses you check with `StatusError::check`.
#[cfg(feature = "http")]
pub fn hyper<Kind>(error: &(impl AsError<Kind> + ?Sized)) -> Decision {
    let diagnosis = diagnose(error.as_error(Sealed));
    match diagnosis.answer {
        Some(answer) if matches!(answer.cause, Cause::Http(_)) => answer.decision,
        _ => passes_outside_a_database(&diagnosis).into(),
    }
}

/// Retries what [`io`] does, bodies cut short, proxies that fail, and the statuses of
/// [`http`](super::http()). Bad JSON, URLs and certificates are permanent.
///
/// Use it with [`check_status`](crate::CheckStatus::check_status), since `error_for_status` drops
/// `Retry-After`. It gives the same answers for reqwest 0.12 and 0.13.
///
/// ```
/// use retry_runtime::{CheckStatus, retry, transient};
/// type BoxError = Box<dyn std::error::Error + Send + Sync>;
///
/// #[retry(attempts = 5, on = transient::reqwest)]
/// async fn get(client: &reqwest::Client, url: &str) -> Result<String, BoxError> {
///     Ok(client.get(url).send().await?.check_status()?.text().await?)
/// }
/// ```
#[cfg(feature = "reqwest")]
pub fn reqwest<Kind>(error: &(impl AsError<Kind> + ?Sized)) -> Decision {
    hyper(error)
}

/// For a request that must not run twice. It retries only failures which show that the server did
/// not act: a failed lookup, a failed connect of reqwest, hyper or tonic, a refused HTTP/2 stream, an
/// open breaker, 429 and 425. A bare `ConnectionRefused` is none of these, since a connection that
/// has carried the request can fail with it too.
///
/// The body must send nothing else ahead of that request, and the client must follow no redirect:
/// a failure to reach the second address does not show that the first has not acted.
#[cfg(feature = "reqwest")]
pub fn unsent<Kind>(error: &(impl AsError<Kind> + ?Sized)) -> Decision {
    let diagnosis = diagnose(error.as_error(Sealed));
    match diagnosis.answer {
        Some(answer) if matches!(answer.cause, Cause::Database(_)) => Decision::Stop,
        _ => diagnosis.if_unsent(),
    }
}

/// Retries `UNAVAILABLE`, a gateway's 429 or 502 to 504, and a call that timed out or whose
/// connection failed or was lost. It obeys `grpc-retry-pushback-ms` and `google.rpc.RetryInfo`, which
/// also make `RESOURCE_EXHAUSTED` and `ABORTED` worth a retry.
///
/// ```
/// use retry_runtime::{retry, transient};
/// use tonic::Status;
///
/// #[retry(on = transient::tonic, timeout = "2s", interrupted = |why| Status::from_error(why.into()))]
/// async fn check() -> Result<(), Status> {
///     Err(Status::unavailable("starting up"))
/// }
/// ```
#[cfg(feature = "tonic")]
pub fn tonic<Kind>(error: &(impl AsError<Kind> + ?Sized)) -> Decision {
    let diagnosis = diagnose(error.as_error(Sealed));
    match diagnosis.answer.map(|answer| (answer.cause, answer.decision)) {
        // tonic calls every failure to connect unavailable, a bad certificate too.
        _ if diagnosis.fault() == Some(Cause::Tls) => Decision::Stop,
        // These are the codes that it gives to a failure of the transport, which is then the source.
        None
        | Some((
            Cause::Grpc("Unknown" | "Cancelled" | "Internal" | "ResourceExhausted"),
            Decision::Stop,
        )) => passes_outside_a_database(&diagnosis).into(),
        Some((Cause::Grpc(_), decision)) => decision,
        Some(_) => Decision::Stop,
    }
}

/// Retries only what was rolled back or never begun, on PostgreSQL, MySQL and SQLite: conflicts,
/// deadlocks, locks that were not granted, a server that is read-only, starting up or full, and a
/// pool that got no connection. It works with sqlx 0.8 and 0.9.
///
/// A lost connection, a shutdown or a timeout is not retried, since it may have come during `COMMIT`.
/// Nor is a refused connection outside a pool, which sqlx reports in the same way. [`io`] retries
/// those, for the part of a transaction that comes before its `COMMIT`.
///
/// The body must be one whole transaction, or one statement that commits only at its end. A `CALL`
/// or `DO` that commits on the way can fail after it has done so.
#[cfg(feature = "sqlx")]
pub fn sqlx<Kind>(error: &(impl AsError<Kind> + ?Sized)) -> Decision {
    let diagnosis = diagnose(error.as_error(Sealed));
    match diagnosis.answer {
        Some(answer) if matches!(answer.cause, Cause::Http(_)) => Decision::Stop,
        _ => diagnosis.if_unsent(),
    }
}

/// Beside [`sqlx`], another classifier must not retry the lost `COMMIT` that that one declines.
#[cfg(any(feature = "http", feature = "tonic"))]
fn passes_outside_a_database(diagnosis: &Diagnosis) -> bool {
    diagnosis.is_passing() && (!diagnosis.in_database || diagnosis.if_unsent() != Decision::Stop)
}
