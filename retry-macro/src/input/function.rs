//! The annotated function: which part of it is one attempt, and what stands around that.

use proc_macro2::{Group, TokenStream};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, ReturnType, Signature, Token, Visibility};

use super::foreign::Instrumented;
use super::hole::Hole;
use super::repeated::Repeated;
use super::{arguments, closing, foreign};
use crate::errors::fail;
use crate::tokens::{as_block, braced, is_punct};

pub struct Function {
    /// Attributes and visibility.
    pub front: TokenStream,
    pub signature: Signature,
    pub inner_attributes: TokenStream,
    /// The function's body, with a [`Hole::Policy`] and a [`Hole::Loop`].
    pub frame: Group,
    pub repeated: Repeated,
}

impl Function {
    /// `None` for a function that another macro wrote.
    pub fn parse(item: TokenStream) -> syn::Result<Option<Self>> {
        let mut tokens: Vec<_> = item.into_iter().collect();
        let last = tokens.pop();
        let (front, signature) = parse_head.parse2(tokens.into_iter().collect())?;
        if let Some(constness) = signature.constness {
            return fail(constness, "a `const fn` cannot wait between attempts; remove `const`");
        }
        let Some(body) = last.and_then(as_block) else {
            let message =
                "this function has no body to retry; put `#[retry]` on its implementation";
            return fail(signature.ident, message);
        };
        if foreign::is_generated(&body) {
            return Ok(None);
        }
        let ReturnType::Type(_, output) = &signature.output else {
            let message = "`#[retry]` needs a function that returns a `Result`, with `Err` for the failures to retry";
            return fail(signature.ident, message);
        };

        let (inner_attributes, body) = split_inner_attributes(body);
        let (arguments, is_async) =
            (arguments::of_signature(&signature), signature.asyncness.is_some());
        let mut repeated =
            Repeated { body, wrapper: None, output: (**output).clone(), arguments, is_async };
        let frame = closing::split(&mut repeated)?.unwrap_or_else(|| {
            let holes = [Hole::Policy, Hole::Loop];
            braced(quote!(#(#holes)*), repeated.body.span())
        });
        if let Some(Instrumented { body, wrapper }) = foreign::instrumented(&repeated.body) {
            repeated.body = body;
            repeated.wrapper = Some(wrapper);
        }
        Ok(Some(Self { front, signature, inner_attributes, frame, repeated }))
    }
}

fn parse_head(input: ParseStream<'_>) -> syn::Result<(TokenStream, Signature)> {
    let attributes = Attribute::parse_outer(input)?;
    let visibility: Visibility = input.parse()?;
    let default: Option<Token![default]> = input.parse()?;
    let misplaced = input.error("`#[retry]` goes on a function, a method or an `impl` block");
    Ok((quote!(#(#attributes)* #visibility #default), input.parse().or(Err(misplaced))?))
}

fn split_inner_attributes(body: Group) -> (TokenStream, Group) {
    let mut tokens: Vec<_> = body.stream().into_iter().collect();
    let mut length = 0;
    while is_punct(tokens.get(length), '#') && is_punct(tokens.get(length + 1), '!') {
        // With the group in brackets.
        length = tokens.len().min(length + 3);
    }
    if length == 0 {
        return (TokenStream::new(), body);
    }
    let attributes = tokens.drain(..length).collect();
    (attributes, braced(tokens.into_iter().collect(), body.span()))
}
