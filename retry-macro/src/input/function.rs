//! The annotated function: its parts, and which of them is one attempt.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, FnArg, ReturnType, Signature, Token, Visibility};

use crate::errors::{Errors, fail};
use crate::expand::retry_loop::{self as expand, Retried};
use crate::input::arguments;
use crate::input::closing as future;
use crate::options::Options;
use crate::tokens::{braced, is_punct};

pub struct Function {
    /// Attributes and visibility.
    front: TokenStream,
    signature: Signature,
    inner_attributes: TokenStream,
    /// Left as tokens, so that a body which is still being typed is emitted all the same.
    body: Group,
}

impl Function {
    pub fn parse(item: TokenStream) -> syn::Result<Self> {
        let mut tokens: Vec<_> = item.into_iter().collect();
        let last = tokens.pop();
        let head = |input: ParseStream<'_>| {
            let attributes = Attribute::parse_outer(input)?;
            let visibility: Visibility = input.parse()?;
            let default: Option<Token![default]> = input.parse()?;
            let keyword = input.span();
            let signature: Signature = input.parse().map_err(|_| {
                syn::Error::new(
                    keyword,
                    "`#[retry]` goes on a function or method; put it on each one to retry",
                )
            })?;
            Ok((quote!(#(#attributes)* #visibility #default), signature))
        };
        let (front, signature) = head.parse2(tokens.into_iter().collect())?;
        if let Some(constness) = signature.constness {
            return fail(constness, "a `const fn` cannot wait between attempts; remove `const`");
        }
        let Some(body) = last.and_then(as_block) else {
            let message =
                "this function has no body to retry; put `#[retry]` on its implementation";
            return fail(signature.ident, message);
        };

        let mut statements: Vec<_> = body.stream().into_iter().collect();
        let is_attribute =
            |tokens: &&[TokenTree]| is_punct(tokens.first(), '#') && is_punct(tokens.get(1), '!');
        let attribute_count = statements.chunks_exact(3).take_while(is_attribute).count();
        let inner_attributes = statements.drain(..3 * attribute_count).collect();
        let body = if attribute_count == 0 {
            body
        } else {
            braced(statements.into_iter().collect(), body.span())
        };
        Ok(Self { front, signature, inner_attributes, body })
    }

    pub fn rewrite(
        mut self,
        mut options: Options,
        errors: &mut Errors,
    ) -> syn::Result<TokenStream> {
        let ReturnType::Type(_, output) = &self.signature.output else {
            let message = "`#[retry]` needs a function that returns a `Result`, with `Err` for the failures to retry";
            return fail(&self.signature.ident, message);
        };
        let span = self.body.span();
        let arguments = arguments::of_signature(&self.signature);
        let is_async = self.signature.asyncness.is_some();
        let closing = if is_async { None } else { future::parse_closing(&self.body, output)? };
        let expansion = if let Some(block) = closing {
            future::rewrite(block, output, arguments, &options, errors)?
        } else {
            if !is_async {
                options.check_blocking(errors);
            }
            let retried =
                Retried { body: self.body, output: (**output).clone(), arguments, is_async };
            expand::expand(retried, &options, errors)?
        };

        if let (true, Some(FnArg::Receiver(receiver))) =
            (expansion.assigns_self, self.signature.inputs.first_mut())
        {
            receiver.mutability.get_or_insert_default();
        }
        let runtime =
            options.runtime.map_or_else(|| quote!(::retry_runtime), ToTokens::into_token_stream);
        let Self { front, signature, inner_attributes, .. } = self;
        let expand::Expansion { policy, retry_loop, .. } = expansion;
        let body =
            quote!(#inner_attributes use #runtime::__private as __retry; #policy #retry_loop);
        let body = braced(body, span);
        Ok(quote!(#front #signature #body))
    }
}

fn as_block(token: TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else { return None };
    match group.delimiter() {
        Delimiter::Brace => Some(group),
        // `$body:block` in a `macro_rules!`.
        Delimiter::None => as_block(group.stream().into_iter().next()?),
        _ => None,
    }
}
