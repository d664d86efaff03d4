//! Finds data that one attempt takes out of shared state, and the next would then miss.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Expr, UnOp};

use crate::errors::Errors;
use crate::tokens::{bare, callee_name, last_segment};

/// The methods that change data behind a shared reference.
pub const LOCKS: &[&str] = &["lock", "write", "borrow_mut"];

/// How the names of methods begin that pass a borrow on.
const PASSING: &[&str] = &[
    "unwrap",
    "expect",
    "ok",
    "map_err",
    "context",
    "with_context",
    "project",
    "entry",
    "or_",
    "get_or_insert",
    "into_iter",
    "enumerate",
    "filter",
    "find",
    "flatten",
    "next",
    "rev",
    "zip",
];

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
}

struct Take {
    expr: TokenStream,
    /// The argument, or the field of it, as `keep` names it.
    place: String,
    is_discarded: bool,
    can_be_lost: bool,
}

impl Hazards {
    pub fn take(&mut self, expr: &Expr, place: String, is_discarded: bool) {
        self.taken.push(self.takes.len());
        let expr = expr.to_token_stream();
        self.takes.push(Take { expr, place, is_discarded, can_be_lost: false });
    }

    /// The attempt can fail here.
    pub fn may_fail(&mut self) {
        self.failures += 1;
        for index in self.taken.drain(..) {
            self.takes[index].can_be_lost = true;
        }
    }

    /// A loop that can fail goes round again. To discard what has just been sent loses nothing.
    pub fn may_fail_next_time(&mut self) {
        for &index in &self.taken {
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

/// The place that `expr` empties, if it is one of the ways to do that, and where the data goes
/// if that is a place too.
pub fn emptied(expr: &Expr, is_discarded: bool) -> Option<(&Expr, Option<&Expr>)> {
    match expr {
        Expr::MethodCall(call) => {
            let empties = match call.method.to_string().as_str() {
                "drain" => true,
                // A bare `self.connection.take();` throws something away on purpose.
                "take" => call.args.is_empty() && !is_discarded,
                "append" if call.args.len() == 1 && may_be_unique(&call.args[0]) => {
                    return Some((&call.args[0], Some(&call.receiver)));
                }
                "split_off" => call.args.to_token_stream().to_string() == "0",
                _ => false,
            };
            empties.then_some((&call.receiver, None))
        }
        Expr::Call(call) => {
            let empties = match (callee_name(&call.func).as_str(), call.args.len()) {
                ("take", 1) => true,
                ("swap", 2) => return Some((&call.args[0], Some(&call.args[1]))),
                ("replace", 2) => is_empty_value(&call.args[1]),
                _ => false,
            };
            empties.then(|| (&call.args[0], None))
        }
        _ => None,
    }
}

/// Tells `Vec::append` from the many methods of that name that only read their argument.
fn may_be_unique(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Reference(reference) => reference.mutability.is_some(),
        other => matches!(other, Expr::Path(_)),
    }
}

fn is_empty_value(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Call(call) => match callee_name(&call.func).as_str() {
            "new" | "default" => call.args.is_empty(),
            name => name == "with_capacity",
        },
        Expr::Macro(invocation) => invocation.mac.tokens.is_empty(),
        Expr::Path(path) => last_segment(&path.path) == "None",
        _ => false,
    }
}

/// The variable that `expr` borrows from, and whether the borrow goes through a lock or a cell.
pub fn lender(expr: &Expr) -> Option<(&syn::Ident, bool)> {
    match bare(expr) {
        Expr::Path(path) => Some((path.path.get_ident()?, false)),
        Expr::Reference(inner) => lender(&inner.expr),
        Expr::Field(inner) => lender(&inner.base),
        Expr::Index(inner) => lender(&inner.expr),
        Expr::Await(inner) => lender(&inner.base),
        Expr::Try(inner) => lender(&inner.expr),
        Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => lender(&inner.expr),
        Expr::MethodCall(call) => {
            let (variable, locked) = lender(&call.receiver)?;
            match call.method.to_string().as_str() {
                method if LOCKS.contains(&method) && call.args.is_empty() => Some((variable, true)),
                method => {
                    let lends =
                        method.ends_with("_mut") || PASSING.iter().any(|it| method.starts_with(it));
                    lends.then_some((variable, locked))
                }
            }
        }
        _ => None,
    }
}

pub fn is_ok(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Call(call) if callee_name(&call.func) == "Ok")
}
