//! `self`, which cannot be shadowed as other arguments are. It is assigned to, or renamed.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::quote;

use super::arguments::{Supplies, clone_function};
use crate::check::{Plan, Supply};
use crate::input::{Argument, SELF_ALIAS};
use crate::options::Options;
use crate::tokens::{any_token, formats, is_punct, refill};

/// Tells the variables that hold `self` from those of other arguments.
const INDEX: usize = usize::MAX;

impl Supplies {
    pub(super) fn supply_self(&mut self, plan: &Plan, body: &Group, options: &Options) {
        let Argument { name, mutability, .. } = &plan.argument;
        // A format string would go on naming the original.
        let is_formatted = || {
            any_token(
                body.stream(),
                &|it| matches!(it, TokenTree::Literal(it) if formats(it, "self")),
            )
        };
        match plan.supply {
            Supply::Cloned | Supply::Copied if options.uses_in_loop("self") => {
                let clone = clone_function(plan);
                self.before.extend(code!(let __saved = #clone(&#name);));
                self.after.extend(code!(#name = __saved;));
                self.assigns_self = true;
            }
            Supply::Cloned | Supply::Copied => {
                let own = self.cloned(plan, INDEX, options);
                self.before.extend(quote!(#name = #own;));
                self.assigns_self = true;
            }
            Supply::Reborrowed if !is_formatted() => {
                let alias = Ident::new(SELF_ALIAS, name.span());
                let used = mutability.map(|_| quote!(let _ = &mut #name;));
                self.self_alias = Some(quote!(#used let #mutability #alias = #name;));
                self.supply(plan, INDEX, options);
            }
            _ => {}
        }
    }
}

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
