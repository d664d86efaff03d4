//! `#[retry(..)]` on an `impl` block, which hands its options to the methods that carry `#[retry]`.
//!
//! A `#[retry]` in the definition of a macro that the block invokes is out of the block's sight, and
//! lint levels are all that passes from one to the other. So such a block forbids a lint, and each
//! function that was handed no defaults allows it. Inside that block, this does not compile.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

use super::body::invoked;
use crate::errors::fail;
use crate::tokens::{as_block, has_word, is_punct, is_word, refill};

pub struct Methods {
    keyword: TokenTree,
    head: Vec<TokenTree>,
    items: Group,
}

impl Methods {
    pub fn parse(item: &TokenStream) -> Option<Self> {
        let mut head: Vec<_> = item.clone().into_iter().collect();
        let Some(TokenTree::Group(items)) = head.pop() else { return None };
        let keyword =
            head.iter().find(|token| is_any_word(token, &["fn", "impl", "trait"]))?.clone();
        if is_word(Some(&keyword), "fn") {
            return None;
        }
        Some(Self { keyword, head, items })
    }

    /// Rewrites each method's `#[retry(own)]` as `#[retry(own; defaults)]`, to be expanded next.
    pub fn with_defaults(self, defaults: &TokenStream) -> syn::Result<TokenStream> {
        let Self { keyword, head, items } = self;
        let mut handout = Handout::new(own_options(defaults));
        let items = refill(&items, handout.items(&items));
        match (handout.methods, handout.invokes_macro) {
            (0, false) => fail(
                keyword,
                "`#[retry]` here only gives defaults, and nothing would be retried; put `#[retry]` on \
                 each method that is safe to repeat",
            ),
            (0, true) => fail(
                keyword,
                "`#[retry]` here only gives defaults, and no method would get them; put `#[retry]` on \
                 each method that is safe to repeat, in a macro's invocation and not in its definition",
            ),
            (_, false) => Ok(quote!(#(#head)* #items)),
            (_, true) => {
                let lint = tripwire();
                let reason = "a `#[retry]` in a macro's definition would not get this block's \
                              defaults; pass it to the macro with the method, or invoke the macro \
                              in an `impl` block that has no defaults";
                Ok(quote!(#[forbid(#lint, reason = #reason)] #(#head)* #items))
            }
        }
    }
}

/// An attribute for a function with these `options`, which does not compile if the function has
/// missed the defaults of its block.
pub fn refuse_missed_defaults(options: &TokenStream) -> Option<TokenStream> {
    let has_defaults = options.clone().into_iter().any(|token| is_punct(Some(&token), ';'));
    let lint = tripwire();
    (!has_defaults).then(|| quote!(#[allow(#lint)]))
}

/// A lint whose level does not matter: it is in no group, and concerns only a crate's build flags.
fn tripwire() -> TokenStream {
    quote!(explicit_builtin_cfgs_in_flags)
}

/// `options` without what an outer block has added.
fn own_options(options: &TokenStream) -> TokenStream {
    options.clone().into_iter().take_while(|token| !is_punct(Some(token), ';')).collect()
}

fn is_any_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(word) if words.contains(&word.to_string().as_str()))
}

/// Hands the defaults to each `#[retry]` among a block's items.
struct Handout {
    defaults: TokenStream,
    /// How many have got them.
    methods: usize,
    invokes_macro: bool,
}

impl Handout {
    fn new(defaults: TokenStream) -> Self {
        Self { defaults, methods: 0, invokes_macro: false }
    }

    fn items(&mut self, items: &Group) -> TokenStream {
        let mut output = Vec::new();
        // What follows an `fn`, a `const` or a `type` holds no methods of the block.
        let mut is_in_item = false;
        for mut token in items.stream() {
            match &token {
                TokenTree::Group(group) if is_punct(output.last(), '#') => {
                    token = refill(group, self.attribute(group));
                }
                TokenTree::Group(group) if is_in_item => {
                    is_in_item = as_block(token.clone()).is_none();
                    // A nested function has no defaults, and must not seem to have missed them.
                    if has_word(group.stream(), "retry") {
                        token = refill(group, Self::new(TokenStream::new()).items(group));
                    }
                }
                TokenTree::Group(group) => {
                    self.invokes_macro |= invoked(&output).is_some();
                    token = refill(group, self.items(group));
                }
                _ if is_punct(Some(&token), ';') => is_in_item = false,
                _ => is_in_item |= is_any_word(&token, &["fn", "const", "type"]),
            }
            output.push(token);
        }
        output.into_iter().collect()
    }

    /// Rewrites the inside of a `#[..]` or of a `cfg_attr(..)`.
    fn attribute(&mut self, attribute: &Group) -> TokenStream {
        let mut tokens = attribute.stream().into_iter().peekable();
        let mut output = Vec::new();
        while let Some(mut token) = tokens.next() {
            if let TokenTree::Group(inner) = &token {
                if is_word(output.last(), "cfg_attr") || inner.delimiter() == Delimiter::None {
                    token = refill(inner, self.attribute(inner));
                }
            }
            // The first item of a `cfg_attr` is its condition.
            let is_condition = attribute.delimiter() == Delimiter::Parenthesis && output.is_empty();
            let is_retry =
                !is_condition && is_word(Some(&token), "retry") && !is_punct(tokens.peek(), ':');
            output.push(token);
            if is_retry {
                let own = match tokens.next_if(|next| matches!(next, TokenTree::Group(_))) {
                    Some(TokenTree::Group(own)) => own_options(&own.stream()),
                    _ => TokenStream::new(),
                };
                let defaults = &self.defaults;
                output.extend(quote!((#own; #defaults)));
                self.methods += 1;
            }
        }
        output.into_iter().collect()
    }
}
