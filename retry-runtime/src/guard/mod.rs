//! Limits on load that many calls share.

mod breaker;
mod budget;
mod identity;

pub use self::breaker::Breaker;
pub(crate) use self::breaker::Pass;
pub use self::budget::Budget;
pub(crate) use self::identity::GuardId;

#[cfg(test)]
mod tests;
