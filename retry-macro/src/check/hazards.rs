//! Data that one attempt takes out of shared state, and the next would then miss.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Expr;

use super::takes;
use crate::errors::Errors;

/// Follows the body in the order in which it runs.
#[derive(Default)]
pub struct Hazards {
    takes: Vec<Take>,
    /// The `takes` that have happened on the way to here.
    pub taken: Vec<usize>,
    /// Those that a `break` has carried off, which do not go round their loop again.
    pub leaving: Vec<usize>,
    /// How many steps that can fail have been passed.
    pub failures: usize,
    /// The variable whose `is_ok()` is true here.
    pub known_ok: Option<String>,
    /// The places that are taken from with the leave of `keep`.
    pub kept: Vec<String>,
}

struct Take {
    expr: TokenStream,
    /// Identifies the expression for as long as the walk lasts.
    address: *const Expr,
    /// What it takes from, as `keep` names it.
    place: String,
    is_discarded: bool,
    /// The variable whose `is_ok()` it happens under.
    needs_ok: Option<String>,
    can_be_lost: bool,
}

impl Hazards {
    pub fn take(&mut self, address: &Expr, place: String, is_discarded: bool) {
        self.taken.push(self.takes.len());
        let expr = address.to_token_stream();
        self.takes.push(Take {
            expr,
            address,
            place,
            is_discarded,
            needs_ok: self.known_ok.clone(),
            can_be_lost: false,
        });
    }

    /// The take that `expr` merely passes on. If that turns out `None` or `Err`, nothing was taken.
    pub fn passed_on_by(&self, expr: &Expr) -> Option<usize> {
        let address = std::ptr::from_ref(takes::without_adapters(expr));
        self.taken.iter().copied().find(|index| self.takes[*index].address == address)
    }

    /// Follows a branch on which `take` found nothing.
    pub fn found_nothing(&mut self, take: Option<usize>) {
        self.taken.retain(|index| Some(*index) != take);
    }

    /// Follows a branch on which `variable` is not `Ok`.
    pub fn found_failed(&mut self, variable: &str) {
        self.taken.retain(|index| self.takes[*index].needs_ok.as_deref() != Some(variable));
    }

    /// The attempt can fail here, though not with the data of `except` in hand.
    pub fn may_fail(&mut self, except: Option<usize>) {
        self.failures += 1;
        self.found_nothing(except);
        for index in std::mem::replace(&mut self.taken, except.into_iter().collect()) {
            self.takes[index].can_be_lost = true;
        }
    }

    /// A loop that can fail goes round again. To discard what has just been sent loses nothing.
    pub fn may_fail_next_time(&mut self) {
        for index in self.taken.drain(..) {
            let take = &mut self.takes[index];
            take.can_be_lost |= !take.is_discarded;
        }
    }

    /// Merges in what another branch has taken.
    pub fn join(&mut self, other: Vec<usize>) {
        self.taken.extend(other);
        self.taken.sort_unstable();
        self.taken.dedup();
    }

    pub fn forget(&mut self, place: &str) {
        self.takes.retain(|take| take.place != place);
    }

    pub fn report(self, errors: &mut Errors) {
        for Take { expr, place, .. } in self.takes.into_iter().filter(|take| take.can_be_lost) {
            let message = format!(
                "this takes data out of `{place}` ahead of a step that can fail, so a retry would \
                 find it gone and could report success; borrow the data and clear it after the last \
                 such step, or add `keep({place})` if this is meant"
            );
            errors.add(expr, message);
        }
    }
}
