//! What a retry would lose: data that one attempt takes out, ahead of a step that can fail.

mod flow;
mod source;
mod streams;
mod takes;
mod variables;
mod walk;

use std::collections::BTreeSet;

use proc_macro2::{Group, TokenTree};
use syn::Expr;

pub use self::variables::Outer;
use self::variables::Variables;
use self::walk::Take;
use crate::input::{Argument, Body};
use crate::options::Options;
use crate::tokens::{any_token, root_of};

#[derive(Default)]
pub struct Losses<'a> {
    pub refused: Vec<Loss<'a>>,
    /// The places that are taken from with the leave of `keep`.
    pub kept: Vec<String>,
    /// The `mut` arguments that are shrunk with the leave of `keep`.
    pub shrunk: Vec<String>,
}

pub struct Loss<'a> {
    pub expr: &'a Expr,
    /// What it takes from, as `keep` names it.
    pub place: String,
    pub message: String,
}

/// Whether `body` could hold a take. It is quicker to ask this than to parse it.
pub fn are_possible(body: &Group, arguments: &[Argument]) -> bool {
    let may_take = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if takes::may_take(&word.to_string()));
    arguments.iter().any(Argument::is_changeable)
        || any_token(body.stream(), &may_take)
        || takes::may_assign_collection(body.stream())
}

pub fn find<'a>(body: &'a Body, outer: Outer<'a>, options: &Options) -> Losses<'a> {
    let mut losses = Losses::default();
    let mut ambiguous_arguments = BTreeSet::new();
    for take in walk::takes(body, Variables::new(outer), options) {
        let Take { expr, place, shrinks_argument, can_be_lost } = take;
        match (shrinks_argument, options.keeps(&place)) {
            (false, true) => losses.kept.push(place),
            (true, true) => losses.shrunk.push(root_of(&place).into()),
            (_, false) if !can_be_lost => {}
            (false, false) => losses.refused.push(Loss { expr, message: taken(&place), place }),
            (true, false) => {
                let name = root_of(&place);
                // One `keep` or one `let` settles them all.
                if ambiguous_arguments.insert(name.to_owned()) {
                    losses.refused.push(Loss { expr, message: ambiguous(&place, name), place });
                }
            }
        }
    }
    losses
}

fn ambiguous(place: &str, argument: &str) -> String {
    let copy = if argument == "self" { "this" } else { argument };
    format!(
        "this shrinks or replaces `{place}` ahead of a step that can fail, so a retry could mean two \
         things; to go on with what is left, add `keep({argument})`; to start again from all of it, \
         remove the `mut` of `{argument}` and open the retried code with `let mut {copy} = {argument};`"
    )
}

fn taken(place: &str) -> String {
    format!(
        "this takes data out of `{place}` ahead of a step that can fail, so a retry would find it \
         gone and could report success; borrow the data and clear it after the last such step, or \
         add `keep({place})` if this is meant"
    )
}
