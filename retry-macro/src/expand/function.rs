//! A retried function: the loop, in the frame that stands around its attempt.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, Type};

use super::arguments::Supplies;
use super::retry_loop::Loop;
use super::state::OptionState;
use super::{fields, receiver};
use crate::check::Plan;
use crate::input::{Function, Hole};
use crate::options::Options;
use crate::tokens::{SELF_ALIAS, at, braced};

pub fn function(function: Function, plans: &[Plan], options: &Options) -> TokenStream {
    let body = fields::clone_moved(&function.repeated.body, plans);
    let Function { front, mut signature, inner_attributes, frame, mut repeated } = function;
    repeated.body = body;
    let supplies = Supplies::new(plans, &repeated, options);
    if let (true, Some(FnArg::Receiver(receiver))) =
        (supplies.assigns_self, signature.inputs.first_mut())
    {
        receiver.mutability.get_or_insert_default();
    }

    let output_span = at(repeated.output.span());
    EraseImplTrait.visit_type_mut(&mut repeated.output);
    let state = OptionState::new(options, &repeated);
    let steps = Loop {
        options,
        state: &state,
        supplies: &supplies,
        repeated: &repeated,
        output_span,
        may_be_untyped: false,
    };
    let (mut policy, mut retry_loop) = (state.declare_policy(), steps.whole());
    if repeated.arguments.iter().any(|argument| argument.text == SELF_ALIAS) {
        (policy, retry_loop) = (receiver::rename(policy), receiver::rename(retry_loop));
    } else if let Some(alias) = &supplies.self_alias {
        retry_loop = [alias.clone(), receiver::rename(retry_loop)].into_iter().collect();
    }

    let statements =
        Hole::fill_each(frame.stream(), &[(Hole::Policy, &policy), (Hole::Loop, &retry_loop)]);
    let import = state.import_runtime();
    let body = braced(quote!(#inner_attributes #import #statements), frame.span());
    quote!(#front #signature #body)
}

/// `impl Trait` cannot be written inside a body, but `_` can.
struct EraseImplTrait;

impl VisitMut for EraseImplTrait {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = Type::Verbatim(code!(_)),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}
