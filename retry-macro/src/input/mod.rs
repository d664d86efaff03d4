//! The annotated item or the retried block, parsed.

mod arguments;
mod block;
mod body;
mod closing;
mod foreign;
mod function;
mod hole;
mod invocation;
mod methods;
mod repeated;
mod types;

use proc_macro2::TokenStream;

pub use self::arguments::{Argument, Kind, bindings};
pub use self::block::RetriedBlock;
pub use self::body::{Body, Invocations};
pub use self::function::Function;
pub use self::hole::Hole;
pub use self::invocation::{Branch, Invocation, Piece, ends_in_dot};
use self::methods::Methods;
pub use self::methods::refuse_missed_defaults;
pub use self::repeated::Repeated;
pub use self::types::{Bounds, bare_type, type_arguments, type_name};

/// What the attribute stands on.
pub enum Target {
    Function(Box<Function>),
    /// An `impl` block or a trait.
    Methods(Methods),
    /// A function that another macro wrote, and copied the attribute to. It has nothing to retry.
    Generated,
}

impl Target {
    pub fn parse(item: TokenStream) -> syn::Result<Self> {
        if let Some(methods) = Methods::parse(&item) {
            return Ok(Self::Methods(methods));
        }
        Ok(match Function::parse(item)? {
            Some(function) => Self::Function(Box::new(function)),
            None => Self::Generated,
        })
    }
}
