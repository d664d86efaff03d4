//! The annotated item.

pub mod arguments;
pub mod closing;
pub mod foreign;
pub mod function;
