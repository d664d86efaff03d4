//! Limits on load that many calls share.

pub(crate) mod breaker;
pub(crate) mod budget;
