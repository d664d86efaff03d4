//! The settings of a retry loop as plain data, and the waits that follow from them.

#[cfg(feature = "serde")]
mod config;
mod delays;
mod schedule;
mod settings;

pub use self::delays::{DelayList, Delays};
pub use self::schedule::Waits;
pub(crate) use self::schedule::{Schedule, ZERO_WAIT_COUNTS_AS};
pub use self::settings::{Jitter, Nested, Policy, unlimited};
