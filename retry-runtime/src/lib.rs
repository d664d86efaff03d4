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
//! | `http` | | `transient::http` |
//! | `reqwest` | | `transient::reqwest` and `CheckStatus` |
//! | `serde` | | `Policy` in config files |

#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod attempt;
mod breaker;
mod budget;
mod call;
mod clock;
mod closure;
#[cfg(feature = "serde")]
mod config;
mod decision;
mod error;
mod glue;
mod limits;
mod nesting;
mod platform;
mod policy;
mod race;
mod recorder;
mod rules;
mod schedule;
mod telemetry;
pub mod testing;
pub mod transient;

pub use attempt::Attempt;
pub use breaker::Breaker;
pub use budget::Budget;
pub use decision::Decision;
pub use error::{Interrupted, Reason, RetryError};
pub use policy::{Jitter, Nested, Policy};
pub use retry_runtime_macro::retry;
pub use schedule::Waits;
#[cfg(feature = "reqwest")]
pub use transient::reqwest::{CheckStatus, StatusError};
#[doc(no_inline)]
pub use uuid::Uuid;

/// What the expansion calls. It changes with the macro, which is why that is pinned with `=`.
#[doc(hidden)]
pub mod __private {
    pub use std::any::type_name_of_val;
    pub use std::option::Option::{None, Some};
    pub use std::pin::pin;
    pub use std::result::Result::{Err, Ok};
    pub use std::time::Duration;

    pub use crate::attempt::idempotency_key;
    pub use crate::call::Call;
    pub use crate::clock::{Clock, wait, wait_blocking};
    pub use crate::glue::*;
    pub use crate::limits::Limits;
    pub use crate::policy::unlimited;
    pub use crate::race::{Cancel, Raced, race};
    pub use crate::rules::{Outcome, Rules};
    pub use crate::{Attempt, Decision, Jitter, Nested, Policy};
}
