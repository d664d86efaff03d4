//! The operands of `retrying!`: the options, and then the block.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Expr, ReturnType, Token, Type};

use crate::errors::fail;
use crate::tokens::{as_block, braced, is_punct, is_word};

const FORMS: &str = "write `retrying!(options.., async { .. })`, or `retrying!(options.., || { .. })` \
                     for a blocking body";

/// An `async` block or a closure.
pub struct RetriedBlock {
    pub is_async: bool,
    pub capture: Option<Token![move]>,
    /// The result that a closure declares.
    pub output: Option<Type>,
    /// Left as tokens, so that a body which is still being typed is emitted too.
    pub body: Group,
}

impl RetriedBlock {
    /// The tokens of the options, and the block.
    pub fn parse(operands: TokenStream) -> syn::Result<(TokenStream, Self)> {
        let mut options: Vec<_> = operands.into_iter().collect();
        if is_punct(options.last(), ',') {
            options.pop();
        }
        let follows_comma = |index: usize| index == 0 || is_punct(options.get(index - 1), ',');
        let is_start = |&index: &usize| follows_comma(index) && opens_block(&options[index..]);
        let Some(start) = (0..options.len()).find(is_start) else {
            let opens_closure =
                |&index: &usize| follows_comma(index) && is_punct(options.get(index), '|');
            if let Some(bar) = (0..options.len()).find(opens_closure) {
                let message = "the closure takes no parameters; for the attempt's number, add `bind = attempt`";
                return fail(&options[bar], message);
            }
            let culprit = options.last().map_or_else(Span::call_site, TokenTree::span);
            return Err(syn::Error::new(culprit, format!("there is no block to retry; {FORMS}")));
        };
        let block = unwrapped(options.split_off(start));
        Ok((options.into_iter().collect(), parse_block.parse2(block.into_iter().collect())?))
    }
}

fn opens_block(tokens: &[TokenTree]) -> bool {
    let opening = unwrapped(tokens.iter().take(2).cloned().collect());
    let (first, second) = (opening.first(), opening.get(1));
    is_word(first, "async")
        || is_word(first, "move")
        || is_punct(first, '|') && is_punct(second, '|')
}

/// `tokens` without the invisible group that a `macro_rules!` has put around an `$expr` at their start.
fn unwrapped(tokens: Vec<TokenTree>) -> Vec<TokenTree> {
    match &tokens[..] {
        [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::None => {
            unwrapped(group.stream().into_iter().chain(rest.iter().cloned()).collect())
        }
        _ => tokens,
    }
}

fn parse_block(input: ParseStream<'_>) -> syn::Result<RetriedBlock> {
    let is_async = input.parse::<Option<Token![async]>>()?.is_some();
    let capture = input.parse()?;
    let mut output = None;
    if !is_async {
        input.parse::<Token![||]>().map_err(|error| syn::Error::new(error.span(), FORMS))?;
        if let ReturnType::Type(_, declared) = input.parse()? {
            output = Some(*declared);
        }
    }

    let body = parse_body(input, is_async)?;
    if let Some(comma) = input.parse::<Option<Token![,]>>()? {
        return fail(comma, "the block comes last, after all the options");
    }
    Ok(RetriedBlock { is_async, capture, output, body })
}

fn parse_body(input: ParseStream<'_>, is_async: bool) -> syn::Result<Group> {
    let ahead = input.fork();
    let braces = ahead.parse().ok().and_then(as_block);
    if let Some(body) = braces.filter(|_| ahead.is_empty() || ahead.peek(Token![,])) {
        input.advance_to(&ahead);
        return Ok(body);
    }
    if is_async {
        return Err(input.error(FORMS));
    }
    if input.peek(Token![async]) {
        return Err(input.error("an async block needs no closure around it; remove the `||`"));
    }
    // rustfmt takes the braces off a closure that is one expression.
    let expression: Expr = input.parse()?;
    Ok(braced(expression.to_token_stream(), expression.span()))
}
