//! Writes the function.

pub mod arguments;
pub mod retry_loop;
