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

mod call;
mod decision;
mod error;
mod guard;
mod policy;
mod private;
mod telemetry;
pub mod testing;
mod time;
pub mod transient;

pub use call::attempt::Attempt;
pub use decision::Decision;
pub use error::{Interrupted, Reason, RetryError};
pub use guard::breaker::Breaker;
pub use guard::budget::Budget;
pub use policy::schedule::Waits;
pub use policy::{Jitter, Nested, Policy};
pub use retry_runtime_macro::retry;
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

    pub use crate::call::Call;
    pub use crate::call::attempt::idempotency_key;
    pub use crate::call::options::{Outcome, Rules};
    pub use crate::call::race::{Cancel, Raced, race};
    pub use crate::call::timing::Limits;
    pub use crate::policy::unlimited;
    pub use crate::private::*;
    pub use crate::time::{Clock, wait, wait_blocking};
    pub use crate::{Attempt, Decision, Jitter, Nested, Policy};
}
