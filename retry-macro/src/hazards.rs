//! Finds data that one attempt takes out of shared state, and the next would then miss.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Expr, UnOp};

use crate::errors::Errors;
use crate::tokens::{bare, callee_name, last_segment};

/// The methods that change data behind a shared reference.
pub const LOCKS: &[&str] = &["lock", "write", "borrow_mut"];

/// Follows the body in the order in which it runs.
#[derive(Default)]
pub struct Hazards {
    takes: Vec<Take>,
    /// The `takes` that have happened on the way to here.
    pub taken: Vec<usize>,
}

struct Take {
    expr: TokenStream,
    argument: String,
    can_be_lost: bool,
}

impl Hazards {
    pub fn take(&mut self, expr: &Expr, argument: &str) {
        self.taken.push(self.takes.len());
        let (expr, argument) = (expr.to_token_stream(), argument.to_owned());
        self.takes.push(Take { expr, argument, can_be_lost: false });
    }

    /// The attempt can fail here.
    pub fn may_fail(&mut self) {
        for index in self.taken.drain(..) {
            self.takes[index].can_be_lost = true;
        }
    }

    /// Merges in what another branch has taken.
    pub fn join(&mut self, other: Vec<usize>) {
        self.taken.extend(other);
        self.taken.sort_unstable();
        self.taken.dedup();
    }

    pub fn report(self, errors: &mut Errors) {
        for Take { expr, argument, .. } in self.takes.into_iter().filter(|take| take.can_be_lost) {
            let message = format!(
                "this takes data out of `{argument}` ahead of a step that can fail, so a retry would \
                 find it gone and could report success; borrow the data and clear it after the last \
                 such step, or add `keep({argument})` if this is meant"
            );
            errors.add(expr, message);
        }
    }
}

/// The place that `expr` empties, if it is one of the ways to do that.
pub fn emptied(expr: &Expr, is_discarded: bool) -> Option<&Expr> {
    match expr {
        Expr::MethodCall(call) => {
            let empties = match call.method.to_string().as_str() {
                "drain" => true,
                // A bare `self.connection.take();` throws something away on purpose.
                "take" => call.args.is_empty() && !is_discarded,
                "split_off" => call.args.to_token_stream().to_string() == "0",
                _ => false,
            };
            empties.then_some(&call.receiver)
        }
        Expr::Call(call) => {
            let empties = match (callee_name(&call.func).as_str(), call.args.len()) {
                ("take", 1) => true,
                ("replace", 2) => is_empty_value(&call.args[1]),
                _ => false,
            };
            call.args.first().filter(|_| empties)
        }
        _ => None,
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
                "unwrap" | "expect" | "ok_or" | "project" | "entry" | "or_default" => {
                    Some((variable, locked))
                }
                method => method.ends_with("_mut").then_some((variable, locked)),
            }
        }
        _ => None,
    }
}

pub fn is_ok(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Call(call) if callee_name(&call.func) == "Ok")
}
