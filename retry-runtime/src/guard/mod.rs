//! Limits on load that many calls share.

mod breaker;
mod budget;

pub use self::breaker::Breaker;
pub(crate) use self::breaker::{BreakerId, Pass};
pub use self::budget::Budget;

#[cfg(test)]
mod tests;
