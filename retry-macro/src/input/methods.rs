//! `#[retry(..)]` on an `impl` block, which hands its options to the methods that carry `#[retry]`.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

use crate::errors::fail;
use crate::tokens::{is_punct, is_word, refill};

pub struct Methods {
    keyword: TokenTree,
    head: Vec<TokenTree>,
    items: Group,
}

impl Methods {
    pub fn parse(item: &TokenStream) -> Option<Self> {
        let mut head: Vec<_> = item.clone().into_iter().collect();
        let Some(TokenTree::Group(items)) = head.pop() else { return None };
        let is_keyword =
            |it: &&TokenTree| ["fn", "impl", "trait"].iter().any(|word| is_word(Some(it), word));
        let keyword = head.iter().find(is_keyword).filter(|it| !is_word(Some(it), "fn"))?.clone();
        Some(Self { keyword, head, items })
    }

    /// Rewrites each method's `#[retry(own)]` as `#[retry(own; defaults)]`, to be expanded next.
    pub fn with_defaults(self, defaults: &TokenStream) -> syn::Result<TokenStream> {
        let mut marked = 0;
        let items = refill(&self.items, add_defaults(&self.items, false, defaults, &mut marked));
        if marked == 0 {
            let message = "`#[retry]` here only gives defaults, and nothing would be retried; put \
                           `#[retry]` on each method that is safe to repeat";
            return fail(self.keyword, message);
        }
        let head = self.head;
        Ok(quote!(#(#head)* #items))
    }
}

fn add_defaults(
    group: &Group,
    in_attribute: bool,
    defaults: &TokenStream,
    marked: &mut usize,
) -> TokenStream {
    let mut tokens = group.stream().into_iter().peekable();
    let mut output = Vec::new();
    while let Some(mut token) = tokens.next() {
        if let TokenTree::Group(inner) = &token {
            let opens_attribute =
                is_punct(output.last(), '#') || is_word(output.last(), "cfg_attr");
            if opens_attribute || inner.delimiter() == Delimiter::None {
                let in_attribute = in_attribute || opens_attribute;
                token = refill(inner, add_defaults(inner, in_attribute, defaults, marked));
            }
        }
        // The first item of a `cfg_attr` is its condition.
        let is_condition = group.delimiter() == Delimiter::Parenthesis && output.is_empty();
        let is_retry = in_attribute && !is_condition && is_word(Some(&token), "retry");
        output.push(token);
        if is_retry && !is_punct(tokens.peek(), ':') {
            let own = match tokens.next_if(|next| matches!(next, TokenTree::Group(_))) {
                Some(TokenTree::Group(own)) => own.stream(),
                _ => TokenStream::new(),
            };
            output.extend(quote!((#own; #defaults)));
            *marked += 1;
        }
    }
    output.into_iter().collect()
}
