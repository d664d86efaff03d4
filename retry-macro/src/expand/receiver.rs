//! `self` under another name, for where it has to be rebound.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};

use crate::tokens::{SELF_ALIAS, is_punct, refill};

/// Renames `self` to its alias.
pub fn rename(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    // A nested function has a `self` of its own, and `use` names a module with it.
    let mut in_item = false;
    for index in 0..tokens.len() {
        let next = tokens.get(index + 1);
        match &tokens[index] {
            TokenTree::Group(group) if in_item => in_item = group.delimiter() != Delimiter::Brace,
            token if in_item => in_item = !is_punct(Some(token), ';'),
            TokenTree::Group(group) => tokens[index] = refill(group, rename(group.stream())),
            TokenTree::Ident(word) if word == "self" && !is_punct(next, ':') => {
                tokens[index] = Ident::new(SELF_ALIAS, word.span()).into();
            }
            TokenTree::Ident(word) => {
                in_item =
                    word == "use" || word == "fn" && matches!(next, Some(TokenTree::Ident(_)));
            }
            _ => {}
        }
    }
    tokens.into_iter().collect()
}
