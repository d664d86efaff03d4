//! The `#[retry]` attribute. Depend on `retry-runtime`, which re-exports it.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod blocks;
mod check;
mod errors;
mod expand;
mod input;
mod options;
mod tokens;

use proc_macro::TokenStream;

use crate::errors::Errors;
use crate::input::function::Function;
use crate::options::Options;

// The snippets need the runtime, so the workspace compiles them with the rest of the manual.
#[cfg_attr(not(doctest), doc = include_str!("../options.md"))]
#[proc_macro_attribute]
pub fn retry(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(options.into(), &mut errors);
    let rewritten = Function::parse(item.clone().into())
        .and_then(|function| function.rewrite(options, &mut errors));
    // The item is emitted whatever went wrong, so that its callers and the editor keep working.
    let mut output = errors.check(rewritten).map_or(item, TokenStream::from);
    output.extend(errors.into_tokens().map(TokenStream::from));
    output
}
