//! Ready-made classifiers for `on = ...`.
//!
//! Those that take an error look through whatever wraps it: `anyhow::Error` and its context,
//! `Box<dyn Error>`, and your own types, with `#[error(transparent)]` or without.

mod chain;
#[cfg(feature = "http")]
mod http;
mod io;
#[cfg(feature = "reqwest")]
pub(crate) mod reqwest;

pub use self::chain::AsError;
#[cfg(feature = "http")]
pub use self::http::http;
pub use self::io::io;
#[cfg(feature = "reqwest")]
pub use self::reqwest::reqwest;
