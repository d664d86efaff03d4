//! The statements that give each attempt its arguments.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::{Path, Type};

use crate::check::{Plan, Supply};
use crate::input::{Argument, Kind, Repeated};
use crate::options::Options;
use crate::tokens::{SELF_ALIAS, any_token, at, formats};

#[derive(Default)]
pub struct Supplies {
    /// Runs once, ahead of the loop.
    pub setup: TokenStream,
    /// Runs ahead of each attempt, and may ask `__may_retry` whether a clone is needed.
    pub before: TokenStream,
    pub asks_may_retry: bool,
    /// Never runs. It makes an async attempt borrow these arguments uniquely, since a shared
    /// borrow of one that is not `Sync` would cost the future its `Send`.
    pub captures: TokenStream,
    /// Opens each attempt.
    pub opening: TokenStream,
    /// Runs after each attempt.
    pub after: TokenStream,
    /// Whether the receiver has to be `mut`.
    pub assigns_self: bool,
    /// Declares the name that `self` goes by, if it has to be renamed.
    pub self_alias: Option<TokenStream>,
}

impl Supplies {
    pub fn new(plans: &[Plan], repeated: &Repeated, options: &Options) -> Self {
        let mut supplies = Self::default();
        for (index, plan) in plans.iter().enumerate() {
            let Argument { name, attrs, kind, text, .. } = &plan.argument;
            if repeated.is_async && (plan.supply.borrows() || text == "self") {
                supplies.capture(plan, options);
            }
            if text == "self" {
                supplies.supply_self(plan, index, &repeated.body, options);
                continue;
            }
            // A move that never runs keeps clippy from saying that the function does not consume it.
            if !repeated.is_async && plan.supply.borrows() && kind.is_by_value() && plan.is_consumed
            {
                supplies.setup.extend(
                    quote!(if false && return __retry::never() { #(#attrs)* let _moved = #name; }),
                );
            }
            supplies.supply(plan, index, options);
        }
        supplies
    }

    fn capture(&mut self, Plan { argument, fields, .. }: &Plan, options: &Options) {
        let Argument { name, attrs, kind, .. } = argument;
        if !kind.is_by_value() && *kind != Kind::Unique {
            return;
        }
        // An option may hold all of it for the whole call.
        let Some(held) = options.fields_held_by_options(argument.label()) else { return };
        let places = if !held.is_empty() {
            let free = fields.iter().filter(|field| !held.contains(&quote!(#field).to_string()));
            free.map(|field| quote!(#name.#field)).collect()
        } else if *kind == Kind::Unique {
            vec![quote!(*#name)]
        } else {
            vec![quote!(#name)]
        };
        self.captures.extend(quote!(#(#attrs)* { #(let _ = &mut #places;)* }));
    }

    /// `self` cannot be shadowed as other arguments are. It is assigned to, or renamed.
    fn supply_self(&mut self, plan: &Plan, index: usize, body: &Group, options: &Options) {
        let Argument { name, mutability, .. } = &plan.argument;
        // A format string would go on naming the original.
        let formats_self = |token: &TokenTree| matches!(token, TokenTree::Literal(literal) if formats(literal, "self"));
        match plan.supply {
            Supply::Cloned | Supply::Copied if options.uses_in_loop("self") => {
                let clone = clone_function(plan);
                self.before.extend(code!(let __saved = #clone(&#name);));
                self.after.extend(code!(#name = __saved;));
                self.assigns_self = true;
            }
            Supply::Cloned | Supply::Copied => {
                let own = self.cloned(plan, index, options);
                self.before.extend(quote!(#name = #own;));
                self.assigns_self = true;
            }
            Supply::Reborrowed if !any_token(body.stream(), &formats_self) => {
                let alias = Ident::new(SELF_ALIAS, name.span());
                let used = mutability.map(|_| quote!(let _ = &mut #name;));
                self.self_alias = Some(quote!(#used let #mutability #alias = #name;));
                self.supply(plan, index, options);
            }
            _ => {}
        }
    }

    fn supply(
        &mut self,
        plan @ Plan { argument, supply, .. }: &Plan,
        index: usize,
        options: &Options,
    ) {
        let Argument { name, mutability, attrs, kind, .. } = argument;
        if matches!(supply, Supply::InPlace | Supply::ClonedAtMoves { .. }) {
            return;
        }
        if mutability.is_some() {
            // The original's `mut` counts as used, which leaves any warning to the attempt's.
            self.setup.extend(quote!(#(#attrs)* let _ = &mut #name;));
        } else if matches!(kind, Kind::Pinned | Kind::OptionalUnique) {
            self.setup.extend(quote!(#(#attrs)* let mut #name = #name;));
        }
        let value = match (supply, kind) {
            (Supply::Reborrowed, Kind::Pinned) => quote!(#name.as_mut()),
            (Supply::Reborrowed, Kind::OptionalUnique) => {
                // The cast shortens a trait object's lifetime along with the borrow's.
                let cast = argument
                    .trait_object()
                    .map(|object| quote!(.map(|__object| __object as &mut #object)));
                quote!(#name.as_deref_mut() #cast)
            }
            (Supply::Reborrowed, _) => quote!(&mut *#name),
            (Supply::Cloned, Kind::RefMut) => {
                let clone = clone_function(plan);
                quote!(&mut #clone(&*#name))
            }
            (Supply::Cloned, _) => self.cloned(plan, index, options),
            (Supply::Converted { target }, _) => self.converted(plan, target, index, options),
            (Supply::Referred { target }, _) => code!({
                fn opaque<__T: ?::core::marker::Sized>(__value: &__T) -> impl ::core::convert::AsRef<__T>
                where __T: ::core::convert::AsRef<__T> { __value }
                opaque(::core::convert::AsRef::<#target>::as_ref(&#name))
            }),
            (Supply::Text, _) => quote!(::std::string::ToString::to_string(&#name)),
            (Supply::Lent { sole_trait }, _) => lent(argument, sole_trait.as_ref()),
            _ => quote!(#name),
        };
        // The `mut` may be there for an option, or for the statements ahead of an async block.
        let is_used_outside = argument.is_local || options.uses_in_loop(argument.label());
        let allow = (mutability.is_some() && is_used_outside).then(|| quote!(#[allow(unused_mut)]));
        self.opening.extend(quote!(#(#attrs)* #allow let #mutability #name = #value;));
    }

    /// The caller's value for the first attempt, and clones for the later ones.
    fn cloned(&mut self, plan: &Plan, index: usize, options: &Options) -> TokenStream {
        let Argument { name, mutability, attrs, .. } = &plan.argument;
        let clone = clone_function(plan);
        let [next, own] =
            ["next", "own"].map(|role| Ident::new(&format!("__{role}_{index}"), at(name.span())));
        if options.uses_in_loop(plan.argument.label()) {
            // The name stays with a clone for the options, whose changes later attempts then see.
            self.setup.extend(code! {
                #(#attrs)* #[allow(unused_mut, unused_variables)]
                let (#mutability #name, mut #next) = (#clone(&#name), __retry::Some(#name));
            });
            self.before.extend(
                code!(#(#attrs)* let #own = #next.take().unwrap_or_else(|| #clone(&#name));),
            );
        } else {
            self.asks_may_retry = true;
            self.setup.extend(code!(#(#attrs)* let mut #next = __retry::Some(#name);));
            self.before.extend(
                code!(#(#attrs)* let #own = __retry::hand_out(&mut #next, __may_retry, #clone);),
            );
        }
        quote!(#own)
    }

    fn converted(
        &mut self,
        plan: &Plan,
        target: &Type,
        index: usize,
        options: &Options,
    ) -> TokenStream {
        let Argument { name, attrs, kind, .. } = &plan.argument;
        let apply = |function: TokenStream, value: TokenStream| {
            if *kind == Kind::Wrapper {
                quote!(#value.map(#function))
            } else {
                quote!(#function(#value))
            }
        };
        let converted = apply(quote!(::core::convert::Into::<#target>::into), quote!(#name));
        self.setup.extend(quote!(#(#attrs)* let #name = #converted;));
        // The body gets an `impl Into` again, so that its own `.into()` still infers its type.
        let value = apply(code!(opaque), self.cloned(plan, index, options));
        code!({
            fn opaque<__T>(__value: __T) -> impl ::core::convert::Into<__T> { __value }
            #value
        })
    }
}

/// Each of these gives its own advice for a type with no clone. The compiler's suits a generic best.
fn clone_function(Plan { argument, is_generic, .. }: &Plan) -> TokenStream {
    let span = at(argument.name.span());
    match (argument.is_changeable(), is_generic) {
        (true, _) => {
            quote_spanned!(span=> <__retry::EachAttempt as __retry::CloneChanged<_>>::clone)
        }
        (false, true) => quote_spanned!(span=> ::core::clone::Clone::clone),
        (false, false) => {
            quote_spanned!(span=> <__retry::EachAttempt as __retry::CloneMoved<_>>::clone)
        }
    }
}

fn lent(Argument { name, kind, text, .. }: &Argument, sole_trait: Option<&Path>) -> TokenStream {
    let borrow =
        |value: TokenStream| code!(__retry::Generic(__retry::Lent(#value)).clone_or_lend());
    if *kind == Kind::Wrapper {
        let lent = borrow(code!(__value));
        return code!(#name.as_ref().map(|__value| #lent));
    }
    let lent = borrow(quote!(&#name));
    let Some(bound) = sole_trait else { return lent };
    // If a reference will not do, the compiler's error names this function, and so gives the fix.
    let advice =
        format_ident!("{text}_needs_a_clone_bound_or_to_be_a_reference", span = at(name.span()));
    quote_spanned! {at(name.span())=> {
        #[allow(non_snake_case)]
        fn #advice<__T: #bound>(__value: __T) -> __T { __value }
        #advice(#lent)
    }}
}
