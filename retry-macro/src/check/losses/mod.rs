//! What a retry would lose: data that one attempt takes out, ahead of a step that can fail.

mod flow;
mod source;
mod takes;
mod variables;
mod walk;

use proc_macro2::{Group, TokenTree};
use syn::Expr;

use self::variables::Variables;
use self::walk::Take;
use crate::input::{Argument, Body};
use crate::options::Options;
use crate::tokens::any_token;

#[derive(Default)]
pub struct Losses<'a> {
    pub refused: Vec<Loss<'a>>,
    /// The places that are taken from with the leave of `keep`.
    pub kept: Vec<String>,
}

pub struct Loss<'a> {
    pub expr: &'a Expr,
    /// What it takes from, as `keep` names it.
    pub place: String,
    pub message: String,
}

/// Whether `body` could hold a take. It is quicker to ask this than to parse it.
pub fn are_possible(body: &Group) -> bool {
    any_token(
        body.stream(),
        &|token| matches!(token, TokenTree::Ident(word) if takes::may_take(&word.to_string())),
    )
}

pub fn find<'a>(body: &'a Body, arguments: &'a [Argument], options: &Options) -> Losses<'a> {
    let mut losses = Losses::default();
    for Take { expr, source, can_be_lost } in walk::takes(body, Variables::new(arguments), options)
    {
        let place = source.place;
        if options.keeps(&place) {
            losses.kept.push(place);
        } else if can_be_lost {
            losses.refused.push(Loss { expr, message: taken(&place), place });
        }
    }
    losses
}

fn taken(place: &str) -> String {
    format!(
        "this takes data out of `{place}` ahead of a step that can fail, so a retry would find it \
         gone and could report success; borrow the data and clear it after the last such step, or \
         add `keep({place})` if this is meant"
    )
}
