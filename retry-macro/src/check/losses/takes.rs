//! The ways in which an expression takes data out of something.

use syn::{Expr, ExprCall, ExprMethodCall, Lit};

use crate::tokens::{bare, callee_name, is_among};

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Used,
    Discarded,
    /// It is awaited, or has a `?`.
    Checked,
    /// It is the attempt's result.
    Result,
}

pub struct Taking<'a> {
    pub from: &'a Expr,
    /// Where the data goes, if that is a place too.
    pub to: Option<&'a Expr>,
    pub way: Way,
    /// Whether `from` is what a method is called on.
    pub is_from_receiver: bool,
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
    name.split('_').any(|word| {
        matches!(
            word,
            "take"
                | "swap"
                | "replace"
                | "append"
                | "drain"
                | "extract"
                | "split"
                | "clear"
                | "truncate"
                | "next"
                | "pop"
                | "remove"
                | "recv"
        )
    }) || name == "try_iter"
}

impl<'a> Taking<'a> {
    pub fn new(from: &'a Expr, way: Way) -> Self {
        Self { from, to: None, way, is_from_receiver: false }
    }

    pub fn of_call(call: &'a ExprCall) -> Option<Self> {
        let first = call.args.first()?;
        match (callee_name(&call.func).as_str(), call.args.len()) {
            ("take", 1) | ("replace", 2) => Some(Self::new(first, Way::Empties)),
            ("swap", 2) => Some(Self { to: call.args.last(), ..Self::new(first, Way::Swaps) }),
            _ => None,
        }
    }

    pub fn of_method(call: &'a ExprMethodCall, position: Position) -> Option<Self> {
        if call.method == "append" && call.args.len() == 1 {
            return Some(Self {
                to: Some(&call.receiver),
                ..Self::new(&call.args[0], Way::Empties)
            });
        }
        Some(Self { is_from_receiver: true, ..Self::new(&call.receiver, way(call, position)?) })
    }
}

fn way(call: &ExprMethodCall, position: Position) -> Option<Way> {
    let is_discarded = position == Position::Discarded;
    let first = call.args.first().map(bare);
    let has_number =
        matches!(first, Some(Expr::Lit(literal)) if matches!(literal.lit, Lit::Int(_)));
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
            if is_discarded && !has_number { Way::Resets } else { Way::Removes }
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

/// Whether the method only turns its receiver into a `Result` or an `Option`.
pub fn is_adapter(call: &ExprMethodCall) -> bool {
    is_among(&call.method.to_string(), "ok ok_or ok_or_else context with_context map_err transpose")
}

/// `expr` without its `.await`, `?` and adapters.
pub fn without_adapters(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Await(awaited) => without_adapters(&awaited.base),
        Expr::Try(tried) => without_adapters(&tried.expr),
        Expr::MethodCall(call) if is_adapter(call) => without_adapters(&call.receiver),
        other => other,
    }
}
