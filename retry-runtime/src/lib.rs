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
//! The body must be safe to repeat. Start at [`macro@retry`] for the options, [`transient`] for
//! classifiers, [`Policy`] for shared settings and closures, and [`testing`] for tests.
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `tokio` | yes | tokio's timers and clock inside a tokio runtime; waits work without it too |
//! | `tracing` | yes | log events |
//! | `metrics` | | counters and a histogram |
//! | `http` | | `transient::http`, `transient::hyper` and `StatusError` |
//! | `reqwest` | | those, and `transient::reqwest`, `transient::unsent` and `CheckStatus` |
//! | `sqlx`, `tonic` | | `transient::sqlx`, `transient::tonic` |
//! | `serde` | | `Policy` in config files |

#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
mod call;
mod error;
pub mod expects;
mod guard;
mod policy;
mod telemetry;
pub mod testing;
mod time;
pub mod transient;

pub use call::Attempt;
pub use error::{Decision, Interrupted, Reason, RetryError};
pub use guard::{Breaker, Budget};
pub use policy::{Jitter, Nested, Policy, Waits};
pub use retry_runtime_macro::retry;
#[cfg(feature = "reqwest")]
#[doc(inline)]
pub use transient::CheckStatus;
#[cfg(feature = "http")]
#[doc(inline)]
pub use transient::StatusError;
#[doc(no_inline)]
pub use uuid::Uuid;
