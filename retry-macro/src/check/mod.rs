//! What the body does with its arguments.

mod flow;
pub mod hazards;
mod macros;
pub mod walk;
