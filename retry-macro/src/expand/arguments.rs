//! The statements that give each attempt its arguments as the caller passed them.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use crate::errors::Errors;
use crate::input::arguments::{Argument, Kind};
use crate::options::Options;
use crate::tokens::{any_token, at, formats, has_word};

#[derive(Default)]
pub struct Prologue {
    /// Runs once, ahead of the loop.
    pub setup: TokenStream,
    /// Never runs. It makes an async attempt borrow these arguments uniquely, since a shared
    /// borrow of one that is not `Sync` would cost the future its `Send`.
    pub captures: TokenStream,
    /// Opens each attempt.
    pub renewals: TokenStream,
    /// `self` cannot be shadowed, so a fresh one takes a clone before the attempt, which is
    /// assigned back after it.
    pub saved_self: Option<(TokenStream, TokenStream)>,
    /// A borrowed `self` that has to be reborrowed goes by the name `__self`. This declares it.
    pub self_alias: Option<TokenStream>,
}

impl Prologue {
    pub fn new(arguments: &[Argument], body: &Group, options: &Options, is_async: bool) -> Self {
        let mut prologue = Self::default();
        for argument in arguments.iter().filter(|argument| argument.usage.mentioned) {
            if is_async {
                prologue.capture(argument, options);
            }
            if argument.text == "self" {
                prologue.renew_self(argument, body, options);
            } else {
                prologue.renew(argument, options);
            }
            // A move that never runs keeps clippy from saying that the function does not consume it.
            let Argument { name, attrs, usage, .. } = argument;
            let is_consumed = argument.kind.is_by_value() && (usage.moved || usage.field_moved);
            if !is_async && is_consumed && argument.text != "self" && !is_kept(argument, options) {
                let consume =
                    quote!(if false && return __retry::never() { #(#attrs)* let _moved = #name; });
                prologue.setup.extend(consume);
            }
        }
        prologue
    }

    fn capture(&mut self, argument: &Argument, options: &Options) {
        let Argument { name, attrs, .. } = argument;
        // These options may hold a shared borrow of it for the whole call.
        let is_lent = [&options.cancel, &options.delays].into_iter().flatten().any(|option| {
            let has = |word: &str| has_word(option.value.to_token_stream(), word);
            has(argument.label())
                && !["clone", "to_owned", "to_vec", "cancelled_owned"].into_iter().any(has)
        });
        self.captures.extend(match argument.kind {
            Kind::Owned | Kind::Wrapper if !is_lent => quote!(#(#attrs)* let _ = &mut #name;),
            Kind::Unique if !is_lent => quote!(#(#attrs)* let _ = &mut *#name;),
            _ => return,
        });
    }

    fn renew(&mut self, argument: &Argument, options: &Options) {
        let Argument { name, mutability, attrs, .. } = argument;
        let is_mut = mutability.is_some();
        let renewed = match argument.kind {
            Kind::Pinned => quote!(#name.as_mut()),
            _ if is_kept(argument, options) && (is_mut || !argument.kind.is_unique_borrow()) => {
                return;
            }
            Kind::OptionalUnique => {
                // The cast shortens a trait object's lifetime along with the borrow's.
                let cast =
                    argument.trait_object().map(|object| quote!(.map(|it| it as &mut #object)));
                quote!(#name.as_deref_mut() #cast)
            }
            Kind::Unique if is_mut || argument.usage.moved => quote!(&mut *#name),
            Kind::Copied if is_mut => quote!(#name),
            Kind::RefMut => {
                let clone = fresh(&quote!(*#name), argument);
                quote!(&mut #clone)
            }
            _ if is_cloned(argument, options) => fresh(name, argument),
            _ => return,
        };
        if is_mut {
            // The original's `mut` counts as used, which leaves any warning to the attempt's.
            self.setup.extend(quote!(#(#attrs)* let _ = &mut #name;));
        } else if matches!(argument.kind, Kind::Pinned | Kind::OptionalUnique) {
            self.setup.extend(quote!(#(#attrs)* let mut #name = #name;));
        }
        // A local's `mut` may be there for the statements ahead of the async block.
        let allow = (is_mut && argument.is_local).then(|| quote!(#[allow(unused_mut)]));
        self.renewals.extend(quote!(#(#attrs)* #allow let #mutability #name = #renewed;));
    }

    fn renew_self(&mut self, argument: &Argument, body: &Group, options: &Options) {
        let Argument { name, mutability, .. } = argument;
        let is_reassigned = mutability.is_some() && !is_kept(argument, options);
        if is_cloned(argument, options) || argument.kind == Kind::Copied && is_reassigned {
            let clone = fresh(name, argument);
            let saved = quote_spanned!(at(name.span())=> __saved);
            self.saved_self = Some((quote!(let #saved = #clone;), quote!(#name = #saved;)));
            return;
        }
        // A format string would go on naming the original.
        let is_formatted = || {
            any_token(
                body.stream(),
                &|token| matches!(token, TokenTree::Literal(it) if formats(it, "self")),
            )
        };
        let is_reborrowed = argument.kind == Kind::Pinned
            || argument.kind == Kind::Unique && (argument.usage.moved || is_reassigned);
        if is_reborrowed && !is_formatted() {
            let alias = proc_macro2::Ident::new("__self", name.span());
            let used = mutability.map(|_| quote!(let _ = &mut #name;));
            self.self_alias = Some(quote!(#used let #mutability #alias = #name;));
            self.renew(argument, options);
        }
    }
}

pub fn is_kept(argument: &Argument, options: &Options) -> bool {
    options.keeps(argument.label())
}

fn is_cloned(argument: &Argument, options: &Options) -> bool {
    argument.kind.is_by_value()
        && (argument.mutability.is_some() || argument.usage.moved)
        && !is_kept(argument, options)
}

pub fn clones_fields(argument: &Argument, options: &Options) -> bool {
    argument.kind.is_by_value()
        && argument.usage.field_moved
        && !is_cloned(argument, options)
        && !is_kept(argument, options)
}

pub fn check_keep(arguments: &[Argument], options: &Options, errors: &mut Errors) {
    let labels: Vec<_> = arguments.iter().map(Argument::label).collect();
    for kept in &options.keep {
        let name = kept.path.split('.').next().unwrap_or_default();
        let message = match arguments.iter().find(|argument| argument.label() == name) {
            None if labels.is_empty() => {
                "`keep` names arguments, and the function has none".to_owned()
            }
            None => {
                format!("the function has no `{name}` to keep; it has `{}`", labels.join("`, `"))
            }
            Some(argument) if name != kept.path && is_cloned(argument, options) => {
                format!("each attempt gets a clone of all of `{name}`; write `keep({name})`")
            }
            Some(_) => continue,
        };
        errors.add(&kept.expr, message);
    }
}

/// A clone of `place`. The trait's name selects the advice for a type that has no clone.
fn fresh(place: &impl ToTokens, argument: &Argument) -> TokenStream {
    let is_mutable = argument.mutability.is_some() || argument.kind == Kind::RefMut;
    let why = if is_mutable { quote!(CloneMutable) } else { quote!(CloneMoved) };
    quote_spanned!(at(argument.name.span())=> __retry::#why::fresh(&#place))
}

pub fn fresh_field(field: &Expr) -> TokenStream {
    quote_spanned!(at(field.span())=> __retry::CloneMoved::fresh(&#field))
}
