//! Decides what each attempt gets of each argument, and refuses a body whose retry would lose data.
//!
//! `moves` and `losses` each read the body, and know nothing of each other. `signature` reads the
//! arguments' types. This file puts their findings together.

mod losses;
mod moves;
mod scopes;
mod signature;
mod supply;

use proc_macro2::{Group, TokenTree};
use quote::ToTokens;

use self::losses::{Losses, Outer};
use self::moves::Usage;
pub use self::supply::{Plan, Supply};
use crate::errors::{Errors, fail};
use crate::input::{Argument, Body, Function, Kind, Repeated};
use crate::options::Options;
use crate::tokens::{any_token, has_word, label, root_of, text, uses_of};

/// A plan for each argument that the body uses, or `None` if no loop around the body could compile.
pub fn function(function: &Function, options: &Options, errors: &mut Errors) -> Option<Vec<Plan>> {
    let Repeated { body, wrapper, arguments, .. } = &function.repeated;
    let generics = &function.signature.generics;

    // Most functions are spared the time to parse their bodies.
    let (may_move, may_lose) =
        (!arguments.iter().all(is_plain), losses::are_possible(body, arguments));
    let body = (may_move || may_lose).then(|| Body::parse(body));
    let usages = match &body {
        Some(body) if may_move => moves::usages(body, arguments, generics),
        _ => vec![Usage::default(); arguments.len()],
    };
    let mut losses = match &body {
        Some(body) if may_lose => losses::find(body, Outer::Arguments(arguments), options),
        _ => Losses::default(),
    };
    errors.check(check_drops(arguments, &usages))?;

    let mut plans = Vec::new();
    for (argument, usage) in arguments.iter().zip(usages) {
        // The fields of a span use arguments too.
        let is_in_wrapper = |wrapper: &Group| has_word(wrapper.stream(), &argument.text);
        if usage.mentions == 0 && !wrapper.as_ref().is_some_and(is_in_wrapper) {
            continue;
        }
        let is_only_watched = usage.mentions == usage.queries;
        if let Some(message) = signature::refusal(argument, is_only_watched, generics, options) {
            errors.add(&argument.name, message);
            // The same mistake, which one `keep` settles.
            losses.refused.retain(|loss| loss.place != argument.label());
        }
        let is_shrunk = losses.shrunk.iter().any(|name| name == argument.label());
        plans.push(errors.check(Plan::new(argument, usage, is_shrunk, generics, options)));
    }
    let plans: Option<Vec<Plan>> = plans.into_iter().collect();

    let planned = plans.as_deref().unwrap_or_default();
    check_keep(arguments, planned, &losses.kept, options, errors);
    check_progress(planned, options, errors);
    for loss in losses.refused {
        errors.add(loss.expr, loss.message);
    }
    plans
}

/// A block has no arguments to plan for: each attempt borrows the variables around it.
pub fn block(body: &Group, options: &Options, errors: &mut Errors) {
    for kept in &options.keep {
        let name = root_of(&kept.path);
        let is_name = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if label(&text(word)) == name);
        if !any_token(body.stream(), &is_name) {
            errors.add(&kept.expr, format!("the block uses no `{name}` to keep"));
        }
    }
    for loss in losses::find(&Body::parse(body), Outer::Captures, options).refused {
        errors.add(loss.expr, loss.message);
    }
}

/// Whether every attempt can use the argument as it is, whatever the body does with it.
fn is_plain(argument: &Argument) -> bool {
    let is_channel = |ty| signature::is_receiver(ty) || signature::is_sender(ty);
    argument.kind == Kind::Copied
        && argument.mutability.is_none()
        && !argument.ty.as_ref().is_some_and(is_channel)
}

fn check_drops(arguments: &[Argument], usages: &[Usage]) -> syn::Result<()> {
    for (argument, usage) in arguments.iter().zip(usages) {
        if let (true, Some(call)) = (argument.kind.is_by_value(), &usage.dropped_by) {
            let name = argument.label();
            let message = format!(
                "the next attempt needs its own `{name}`, so this `drop` would not release it; take \
                 `{name}` by reference, and drop it in the caller"
            );
            return fail(call, message);
        }
    }
    Ok(())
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
    for kept in &options.keep {
        if kept.is_inherited || taken.iter().any(|place| kept.covers(place)) {
            continue;
        }
        let name = root_of(&kept.path);
        let is_cloned =
            |plan: &Plan| plan.argument.label() == name && matches!(plan.supply, Supply::Cloned);
        let message = if labels.is_empty() {
            "`keep` names arguments, and the function has none".into()
        } else if !labels.contains(&name) {
            format!("the function has no `{name}` to keep; it has `{}`", labels.join("`, `"))
        } else if name != kept.path && plans.iter().any(is_cloned) {
            format!("each attempt gets a clone of all of `{name}`; write `keep({name})`")
        } else {
            continue;
        };
        errors.add(&kept.expr, message);
    }
}

/// `progress` would never see a change that an attempt makes to its own copy.
fn check_progress(plans: &[Plan], options: &Options, errors: &mut Errors) {
    let Some(progress) = &options.progress else { return };
    for Plan { argument, supply, .. } in plans {
        let is_copy = argument.is_changeable() && matches!(supply, Supply::Cloned | Supply::Copied);
        let name = argument.label();
        if is_copy && !uses_of(name, progress.value.to_token_stream()).is_empty() {
            let message = format!(
                "each attempt changes its own copy of `{name}`, so this would never change; add \
                 `keep({name})`"
            );
            errors.add(&progress.value, message);
        }
    }
}
