//! Ready-made classifiers for `on = ...`.
//!
//! They look through whatever wraps an error: `anyhow::Error` and its context, `Box<dyn Error>`,
//! and your own types, with `#[error(transparent)]` or without. Combine them, and rules of your
//! own, with [`Decision::or`](crate::Decision::or) and [`Decision::and`](crate::Decision::and).

mod chain;
mod classifiers;
mod diagnosis;
#[cfg(feature = "http")]
mod http;
mod io;
mod known;
mod services;
mod shape;
#[cfg(feature = "http")]
mod status;

pub use self::chain::AsError;
pub use self::classifiers::*;
pub(crate) use self::diagnosis::{Subject, find_by_shapes, find_by_types};
#[cfg(feature = "http")]
pub use self::http::http;
#[cfg(feature = "reqwest")]
#[doc(hidden)]
pub use self::status::CheckStatus;
#[cfg(feature = "http")]
#[doc(hidden)]
pub use self::status::StatusError;
