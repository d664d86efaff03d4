//! A retried block: the loop, as an expression that borrows what the block does.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote_spanned;
use syn::Type;

use super::arguments::Supplies;
use super::retry_loop::Loop;
use super::state::OptionState;
use crate::input::{Repeated, RetriedBlock};
use crate::options::Options;
use crate::tokens::{any_token, at, is_among, is_punct, is_word};

pub fn block(block: RetriedBlock, options: &Options) -> TokenStream {
    let RetriedBlock { is_async, capture, output, body } = block;
    let may_be_untyped = output.is_none() && may_leave_type_open(&body);
    let output_span = at(body.span());
    let mut output = match output {
        Some(declared) => code!(#declared),
        None if options.report => quote_spanned!(output_span=> ::core::result::Result<_, _>),
        None => quote_spanned!(output_span=> _),
    };
    if options.report {
        output = code!(__retry::ReportOf<#output>);
    }

    let output = Type::Verbatim(output);
    let repeated = Repeated { body, wrapper: None, output, arguments: Vec::new(), is_async };
    let (state, supplies) = (&OptionState::new(options, &repeated), &Supplies::default());
    let steps = Loop { options, state, supplies, repeated: &repeated, output_span, may_be_untyped };
    let (import, policy, retry_loop) =
        (state.import_runtime(), state.declare_policy(), steps.whole());
    match (is_async, capture) {
        (true, capture) => {
            let (hand_over, take_over) = state.move_policy();
            code!(#import #policy #hand_over async #capture { #take_over #retry_loop })
        }
        (false, Some(capture)) => code!(#import __retry::run(#capture || { #policy #retry_loop })),
        (false, None) => code!(#import #policy #retry_loop),
    }
}

/// Whether `body` makes or converts a result, as `Ok(send()?)` does, and writes no type for it.
fn may_leave_type_open(body: &Group) -> bool {
    const OPEN: &str = "Ok Err into try_into from parse collect loop";
    let is_open = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if is_among(&word.to_string(), OPEN));
    // One in brackets may be a closure's result, and not the body's.
    let is_written = |pair: &[TokenTree]| is_word(pair.first(), "Ok") && is_punct(pair.last(), ':');
    let tokens: Vec<_> = body.stream().into_iter().collect();
    any_token(body.stream(), &is_open) && !tokens.windows(2).any(is_written)
}
