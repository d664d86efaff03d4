//! An attempt's code as a syntax tree, what stands inside its macros included.
//!
//! The tokens of each macro are set aside, innermost first, and its number is left in their place.
//! So each token is parsed as part of one macro only, however deep they nest.

use proc_macro2::{Delimiter, Group, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Block, Macro, Stmt};

use super::invocation::Invocation;
use crate::tokens::{is_among, is_punct, is_word, refill};

/// The keywords that can stand ahead of a negation, as in `if !(..)`.
const KEYWORDS: &str = "if while match return break yield in mut";

pub struct Body {
    pub statements: Vec<Stmt>,
    pub invocations: Invocations,
}

/// The contents of all the macros in a [`Body`].
#[derive(Default)]
pub struct Invocations(Vec<Invocation>);

impl Body {
    pub fn parse(body: &Group) -> Self {
        let mut invocations = Invocations::default();
        let tokens = invocations.set_aside(body.stream());
        // A body that does not parse is being typed, or is newer than `syn`. It must still retry.
        let statements = Block::parse_within.parse2(tokens.clone()).unwrap_or_else(|_| {
            let number = invocations.add(String::new(), tokens);
            vec![syn::parse_quote!(__retry_unparsed! { #number })]
        });
        Self { statements, invocations }
    }
}

impl ToTokens for Body {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let statements = &self.statements;
        match statements.first() {
            Some(Stmt::Macro(only)) if only.mac.path.is_ident("__retry_unparsed") => {
                tokens.extend(self.invocations.contents(&only.mac.tokens));
            }
            _ => tokens.extend(self.invocations.put_back(quote!(#(#statements)*))),
        }
    }
}

impl Invocations {
    pub fn get(&self, invocation: &Macro) -> Option<&Invocation> {
        self.0.get(number(&invocation.tokens)?)
    }

    pub fn get_mut(&mut self, invocation: &Macro) -> Option<&mut Invocation> {
        self.0.get_mut(number(&invocation.tokens)?)
    }

    fn add(&mut self, name: String, tokens: TokenStream) -> TokenStream {
        self.0.push(Invocation::read(name, tokens));
        Literal::usize_unsuffixed(self.0.len() - 1).into_token_stream()
    }

    fn set_aside(&mut self, tokens: TokenStream) -> TokenStream {
        let mut output = Vec::new();
        for mut token in tokens {
            if let TokenTree::Group(group) = &token {
                let mut inside = self.set_aside(group.stream());
                if let Some(name) = invoked(&output) {
                    inside = self.add(name, inside);
                }
                token = refill(group, inside);
            }
            output.push(token);
        }
        output.into_iter().collect()
    }

    fn put_back(&self, tokens: TokenStream) -> TokenStream {
        let mut output = Vec::new();
        for mut token in tokens {
            if let TokenTree::Group(group) = &token {
                let inside = match invoked(&output) {
                    Some(_) => self.contents(&group.stream()),
                    None => self.put_back(group.stream()),
                };
                token = refill(group, inside);
            }
            output.push(token);
        }
        output.into_iter().collect()
    }

    fn contents(&self, placeholder: &TokenStream) -> TokenStream {
        let Some(number) = number(placeholder) else { return placeholder.clone() };
        let pieces = &self.0[number].pieces;
        self.put_back(quote!(#(#pieces)*))
    }
}

fn number(placeholder: &TokenStream) -> Option<usize> {
    match placeholder.clone().into_iter().next()? {
        TokenTree::Literal(number) => number.to_string().parse().ok(),
        _ => None,
    }
}

/// The name of the macro whose tokens a group after `before` would hold.
pub fn invoked(before: &[TokenTree]) -> Option<String> {
    match before {
        [.., name, bang] if is_punct(Some(bang), '!') => match name {
            TokenTree::Ident(name) => {
                Some(name.to_string()).filter(|name| !is_among(name, KEYWORDS))
            }
            // `$name:path` in a `macro_rules!`.
            TokenTree::Group(path) if path.delimiter() == Delimiter::None => {
                Some(path.stream().into_iter().last()?.to_string())
            }
            _ => None,
        },
        [.., keyword, bang, TokenTree::Ident(_)] if is_punct(Some(bang), '!') => {
            is_word(Some(keyword), "macro_rules").then(|| keyword.to_string())
        }
        _ => None,
    }
}
