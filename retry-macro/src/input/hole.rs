//! Marks that parsing leaves in the user's code, for the expansion to fill.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Stmt;

use crate::tokens::{is_word, refill};

/// A place in the user's code that the expansion fills.
#[derive(Clone, Copy)]
pub enum Hole {
    Policy,
    Loop,
    Header,
    Body,
}

impl Hole {
    fn name(self) -> &'static str {
        match self {
            Self::Policy => "__retry_policy",
            Self::Loop => "__retry_loop",
            Self::Header => "__retry_header",
            Self::Body => "__retry_body",
        }
    }

    pub fn statement(self) -> Stmt {
        Stmt::Expr(syn::Expr::Verbatim(self.to_token_stream()), None)
    }

    pub fn fill(self, tokens: TokenStream, filling: &TokenStream) -> TokenStream {
        Self::fill_each(tokens, &[(self, filling)])
    }

    /// Fills several holes at once, so that no filling is searched for the next hole.
    pub fn fill_each(tokens: TokenStream, fillings: &[(Self, &TokenStream)]) -> TokenStream {
        let fill = |token: TokenTree| {
            if let TokenTree::Group(group) = &token {
                return refill(group, Self::fill_each(group.stream(), fillings)).into();
            }
            match fillings.iter().find(|(hole, _)| is_word(Some(&token), hole.name())) {
                Some(&(_, filling)) => filling.clone(),
                None => token.into(),
            }
        };
        tokens.into_iter().map(fill).collect()
    }
}

impl ToTokens for Hole {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        Ident::new(self.name(), Span::call_site()).to_tokens(tokens);
    }
}
