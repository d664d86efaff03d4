//! The `#[retry]` attribute and `retrying!`. Depend on `retry-runtime`, which re-exports them.
//!
//! Each works in three steps: `options` and `input` parse, `check` decides what each attempt gets and
//! refuses what would lose data, and `expand`, which cannot fail, writes the loop.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod check;
mod errors;
mod expand;
mod input;
mod options;
mod tokens;

use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;
use crate::input::{Function, RetriedBlock, Target};
use crate::options::Options;

/// The body is one attempt, and must be safe to repeat. On an `impl` block, the options are the
/// defaults of the methods that carry `#[retry]`.
#[proc_macro_attribute]
pub fn retry(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let (options, mut errors) = (TokenStream::from(options), Errors::default());
    let rewritten = match errors.check(Target::parse(item.clone().into())) {
        Some(Target::Function(function)) => retried(*function, options, &mut errors),
        Some(Target::Methods(methods)) => errors.check(methods.with_defaults(&options)),
        Some(Target::Generated) | None => None,
    };
    // The item is emitted whatever went wrong, so that its callers and the editor keep working.
    let mut output = rewritten.map_or(item, Into::into);
    output.extend(errors.into_tokens().map(proc_macro::TokenStream::from));
    output
}

fn retried(
    mut function: Function,
    options: TokenStream,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let (refusal, front) = (input::refuse_missed_defaults(&options), function.front);
    function.front = quote!(#refusal #front);
    let options = Options::parse(options, function.repeated.is_async, errors);
    let plans = check::function(&function, &options, errors)?;
    Some(expand::function(function, &plans, &options))
}

/// The block is one attempt, and must be safe to repeat.
#[proc_macro]
pub fn retrying(operands: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut errors = Errors::default();
    let retried = errors.check(RetriedBlock::parse(operands.into())).map(|(options, block)| {
        let options = Options::parse(options, block.is_async, &mut errors);
        check::block(&block.body, &options, &mut errors);
        expand::block(block, &options)
    });
    let errors = errors.into_tokens();
    quote!({ #(#errors)* #retried }).into()
}
