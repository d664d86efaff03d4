//! The ways in which an expression takes data out of something.

use syn::{Expr, ExprMethodCall};

use super::walk::Position;
use crate::tokens::{bare, callee_name, is_among};

pub struct Taking<'a> {
    pub from: &'a Expr,
    /// Where the data goes, if that is a place too.
    pub to: Option<&'a Expr>,
    pub way: Way,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Removes,
    /// Takes from an operand, which has to be a unique borrow.
    Empties,
    /// Empties it or removes a key, which is the same however often it is done.
    Resets,
    /// `mem::swap`, which works in both directions.
    Swaps,
    Receives,
    /// `next`, which is a take only on an iterator that outlives the attempt.
    Advances,
    /// `drain()` with no range, which is a map's, or else a method of the user's.
    DrainsAll,
}

/// Whether a method or function of this name can be a take.
pub fn may_take(name: &str) -> bool {
    const NAMES: &str = "take take_if swap replace append drain extract_if split_off split_to \
                         clear truncate next try_next try_iter";
    is_among(name, NAMES) || name.split('_').any(|it| ["pop", "remove", "recv"].contains(&it))
}

pub fn taking(expr: &Expr, position: Position) -> Option<Taking<'_>> {
    match expr {
        Expr::MethodCall(call) if call.method == "append" => {
            let from = call.args.first().filter(|_| call.args.len() == 1)?;
            Some(Taking { from, to: Some(&call.receiver), way: Way::Empties })
        }
        Expr::MethodCall(call) => {
            Some(Taking { from: &call.receiver, to: None, way: way(call, position)? })
        }
        Expr::Call(call) => match (callee_name(&call.func).as_str(), call.args.len()) {
            ("take", 1) | ("replace", 2) => {
                Some(Taking { from: &call.args[0], to: None, way: Way::Empties })
            }
            ("swap", 2) => {
                Some(Taking { from: &call.args[0], to: Some(&call.args[1]), way: Way::Swaps })
            }
            _ => None,
        },
        _ => None,
    }
}

fn way(call: &ExprMethodCall, position: Position) -> Option<Way> {
    let is_discarded = position == Position::Discarded;
    let is_index = matches!(call.args.first().map(bare), Some(Expr::Lit(it)) if matches!(it.lit, syn::Lit::Int(_)));
    Some(match (call.method.to_string().as_str(), call.args.len()) {
        ("recv" | "try_recv" | "blocking_recv" | "recv_async" | "try_iter", 0)
        | ("recv_timeout" | "recv_deadline" | "recv_many", _) => Way::Receives,
        ("next" | "try_next", 0) => Way::Advances,
        (name, 0) if name.split('_').any(|word| word == "pop") => Way::Removes,
        // No collection's other methods are async or can fail, so this is a client's request.
        _ if position == Position::Checked => return None,
        ("remove" | "remove_entry", 0) => Way::Removes,
        ("clear", 0) | ("truncate", 1) => Way::Resets,
        ("drain", 0) if position == Position::Used => Way::DrainsAll,
        ("remove" | "remove_entry" | "swap_remove" | "shift_remove", 1) => {
            if is_discarded && !is_index { Way::Resets } else { Way::Removes }
        }
        ("drain" | "split_off" | "split_to" | "take_if" | "pop_if", 1) | ("extract_if", _) => {
            Way::Removes
        }
        // A bare `self.connection.take();` throws something away on purpose.
        ("take", 0) | ("replace", 1) if !is_discarded => Way::Removes,
        // As in `BATCH.with_borrow_mut(mem::take)`.
        (_, 1) if callee_name(&call.args[0]) == "take" => Way::Removes,
        _ => return None,
    })
}

const ADAPTERS: &str = "ok ok_or ok_or_else context with_context map_err transpose";

/// `expr` without the `.await`, the `?` and the methods that only turn its value into a `Result`.
pub fn without_adapters(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Await(inner) => without_adapters(&inner.base),
        Expr::Try(inner) => without_adapters(&inner.expr),
        Expr::MethodCall(call) if is_among(&call.method.to_string(), ADAPTERS) => {
            without_adapters(&call.receiver)
        }
        other => other,
    }
}
