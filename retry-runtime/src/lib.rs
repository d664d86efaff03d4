//! Cancellable, jittered retries for any async or blocking function.
//!
//! ```
//! use retry_runtime::{retry, transient};
//! use std::net::TcpStream;
//!
//! #[retry(attempts = 5, base = "200ms", max = "5s", on = transient::io)]
//! fn connect(address: &str) -> std::io::Result<TcpStream> {
//!     TcpStream::connect(address)
//! }
//! ```
//!
//! The body must be safe to repeat. **Start at the [manual]**, which has a page for each job and a
//! [reference of the options](manual::options).
//!
//! The features `tokio` and `tracing` are on by default. `reqwest`, `http`, `tonic`, `sqlx`, `serde`
//! and `metrics` are [opt-in](manual::platforms#features).

#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
mod call;
mod cause;
mod closures;
mod error;
pub mod expects;
mod guard;
// Its snippets need other crates, so the workspace compiles them.
#[cfg(all(doc, not(doctest)))]
pub mod manual;
mod policy;
mod telemetry;
pub mod testing;
mod time;
pub mod transient;

pub use call::Attempt;
pub use error::{Decision, Interrupted, Reason, RetryError};
pub use guard::{Breaker, Budget};
pub use policy::{Jitter, Nested, Policy, Waits};
/// Retries an async or blocking function that returns a `Result`.
///
/// ```
/// use retry_runtime::{retry, transient};
/// use std::net::TcpStream;
///
/// #[retry(attempts = 5, base = "200ms", max = "5s", on = transient::io)]
/// fn connect(address: &str) -> std::io::Result<TcpStream> {
///     TcpStream::connect(address)
/// }
/// ```
///
/// The manual has [all the options](manual::options), and what each attempt gets of
/// [the arguments](manual::arguments).
///
pub use retry_runtime_macro::retry;
/// Retries a block, with the options of [`#[retry]`](retry).
///
/// ```
/// use retry_runtime::{retrying, transient};
/// # async fn ping(host: &str) -> std::io::Result<()> { Ok(()) }
/// # async fn example(host: &str) -> std::io::Result<()> {
/// let mut pings = 0;
/// retrying!(attempts = 5, timeout = "1s", on = transient::io, async {
///     pings += 1;
///     ping(host).await
/// })
/// .await?;
///
/// let stream = retrying!(on = transient::io, || std::net::TcpStream::connect(host))?;
/// # Ok(()) }
/// ```
///
/// With an `async` block it is a future, and with a closure it runs at once and blocks. Either borrows
/// the variables around it. The manual has [a page on blocks](manual::blocks).
///
pub use retry_runtime_macro::retrying;
#[cfg(feature = "reqwest")]
#[doc(inline)]
pub use transient::CheckStatus;
#[cfg(feature = "http")]
#[doc(inline)]
pub use transient::StatusError;
#[doc(no_inline)]
pub use uuid::Uuid;
