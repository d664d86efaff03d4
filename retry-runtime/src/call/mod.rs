//! The decisions of one call. The expansion is a loop over these steps:
//! [`admit`](Call::admit) and [`begin`](Call::begin) where an option needs them, the attempt, then
//! [`succeed`](Call::succeed), or [`fail`](Call::fail) and a [wait](crate::time::wait).
//!
//! Read `state`, `before`, `after` and `ending`, in that order. The other files serve those.

mod after;
mod attempt;
mod before;
mod ending;
mod failure;
mod guards;
mod progress;
mod race;
mod scope;
mod state;
mod terms;
mod timing;

pub use self::attempt::{Attempt, idempotency_key};
pub use self::ending::Earlier;
pub use self::failure::{Failure, NoError};
pub use self::guards::{NamedGuards, Permits};
pub use self::progress::Progress;
pub use self::race::race;
pub use self::state::{Call, Next};
pub use self::terms::Terms;
pub use self::timing::Timing;

#[cfg(test)]
mod tests;
