//! Ready-made classifiers for `on = ...`.
//!
//! They look through whatever wraps an error: `anyhow::Error` and its context, `Box<dyn Error>`,
//! and your own types, with `#[error(transparent)]` or without. Combine them, and rules of your
//! own, with [`Decision::or`](crate::Decision::or) and [`Decision::and`](crate::Decision::and).

mod chain;
mod classifiers;
mod clients;
mod clue;
mod diagnosis;
#[cfg(feature = "http")]
mod headers;
mod reader;
mod shape;
#[cfg(feature = "http")]
mod status;
#[cfg(test)]
mod tests;
mod walk;

pub use self::chain::AsError;
pub(crate) use self::chain::{Sealed, Subject};
pub use self::classifiers::*;
#[cfg(feature = "http")]
pub use self::headers::http;
#[cfg(feature = "reqwest")]
#[doc(hidden)]
pub use self::status::CheckStatus;
#[cfg(feature = "http")]
#[doc(hidden)]
pub use self::status::StatusError;
pub(crate) use self::walk::{find_by_shapes, find_by_types};
