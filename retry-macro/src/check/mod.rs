//! Decides what each attempt gets of each argument, and refuses a body whose retry would lose data.
//!
//! Syntax cannot see every move. A wrong guess costs a clone or a compile error, never a result.

mod flow;
mod hazards;
mod macros;
mod sharing;
mod signature;
mod supply;
mod takes;
mod walk;

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;

pub use self::supply::{Plan, Supply};
use self::walk::Walk;
use crate::errors::Errors;
use crate::input::{Argument, Attempt, Function, Kind};
use crate::options::Options;
use crate::tokens::{any_token, group_of, has_word, parse_block, uses_of};

/// A plan for each argument that the body uses, or `None` if no loop around the body could compile.
pub fn check(function: &Function, options: &Options, errors: &mut Errors) -> Option<Vec<Plan>> {
    let Attempt { body, wrapper, arguments, .. } = &function.attempt;
    let generics = &function.signature.generics;
    let mut walk = Walk::new(arguments, generics, options);
    if needs_walk(body, arguments) {
        walk.body(&mut parse_block(body));
    }
    if let Some((call, name)) = walk.dropped {
        let message = format!(
            "the next attempt needs its own `{name}`, so this `drop` would not release it; take \
             `{name}` by reference, and drop it in the caller"
        );
        errors.add(call, message);
        return None;
    }

    let mut plans = Vec::new();
    for (argument, usage) in arguments.iter().zip(std::mem::take(&mut walk.usages)) {
        // The fields of a span use arguments too.
        let in_wrapper = wrapper.as_ref().is_some_and(|it| has_word(it.stream(), &argument.text));
        if usage.mentions > 0 || in_wrapper {
            if let Some(message) = signature::refusal(argument, generics, options) {
                errors.add(&argument.name, message);
                // The same mistake, which one `keep` settles.
                walk.hazards.forget(argument.label());
            }
            plans.push(errors.check(Plan::new(argument, usage, generics, options)));
        }
    }
    let plans: Option<Vec<_>> = plans.into_iter().collect();
    check_keep(
        arguments,
        plans.as_deref().unwrap_or_default(),
        &walk.hazards.kept,
        options,
        errors,
    );
    check_progress(plans.as_deref().unwrap_or_default(), options, errors);
    walk.hazards.report(errors);
    plans
}

/// Most functions are spared the time to parse their bodies.
fn needs_walk(body: &Group, arguments: &[Argument]) -> bool {
    let is_plain = |it: &Argument| {
        it.kind == Kind::Copied
            && it.mutability.is_none()
            && !it.ty.as_ref().is_some_and(signature::is_receiver)
    };
    let may_take =
        |it: &TokenTree| matches!(it, TokenTree::Ident(it) if takes::may_take(&it.to_string()));
    !arguments.iter().all(is_plain) || any_token(body.stream(), &may_take)
}

/// The body, with `replace` applied to each field that it moves out of an argument.
pub fn replace_moved_fields(
    function: &Function,
    plans: &[Plan],
    options: &Options,
    replace: fn(&Expr) -> TokenStream,
) -> Group {
    let Attempt { body, arguments, .. } = &function.attempt;
    let owners = plans.iter().filter(|plan| matches!(plan.supply, Supply::Fields));
    let owners: Vec<_> = owners.map(|plan| plan.argument.text.clone()).collect();
    if owners.is_empty() {
        return body.clone();
    }
    let mut block = parse_block(body);
    let mut walk = Walk::new(arguments, &function.signature.generics, options);
    walk.replacing = Some((owners, replace));
    walk.body(&mut block);
    group_of(&block)
}

/// Each entry of `keep` has to name an argument, or shared data that the body takes from.
fn check_keep(
    arguments: &[Argument],
    plans: &[Plan],
    taken: &[String],
    options: &Options,
    errors: &mut Errors,
) {
    let labels: Vec<_> = arguments.iter().map(Argument::label).collect();
    for kept in options.keep.iter().filter(|kept| !kept.is_inherited) {
        let name = kept.path.split('.').next().unwrap_or_default();
        let is_cloned =
            |plan: &Plan| plan.argument.label() == name && matches!(plan.supply, Supply::Cloned);
        let message = match labels.contains(&name) {
            _ if taken.iter().any(|place| kept.covers(place)) => continue,
            true if name != kept.path && plans.iter().any(is_cloned) => {
                format!("each attempt gets a clone of all of `{name}`; write `keep({name})`")
            }
            true => continue,
            false if labels.is_empty() => {
                "`keep` names arguments, and the function has none".into()
            }
            false => {
                format!("the function has no `{name}` to keep; it has `{}`", labels.join("`, `"))
            }
        };
        errors.add(&kept.expr, message);
    }
}

/// `progress` would never see a change that an attempt makes to its own copy.
fn check_progress(plans: &[Plan], options: &Options, errors: &mut Errors) {
    let Some(progress) = options.progress.as_ref().map(|it| &it.value) else { return };
    for Plan { argument, supply, .. } in plans {
        let is_copy = argument.is_changeable() && matches!(supply, Supply::Cloned | Supply::Copied);
        let name = argument.label();
        if is_copy && !uses_of(name, progress.to_token_stream()).is_empty() {
            errors.add(progress, format!("each attempt changes its own copy of `{name}`, so this would never change; add `keep({name})`"));
        }
    }
}
