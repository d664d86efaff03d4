//! The code that one attempt runs.

use proc_macro2::Group;
use syn::Type;

use super::arguments::Argument;

/// The code that is repeated.
pub struct Repeated {
    /// What the user wrote. Left as tokens, so that a body which is still being typed is emitted too.
    pub body: Group,
    /// What another macro has put around that, with holes for the body and its header.
    pub wrapper: Option<Group>,
    /// The declared result.
    pub output: Type,
    pub arguments: Vec<Argument>,
    pub is_async: bool,
}
