//! The ways in which an expression takes data out of something.

use std::mem;

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{BinOp, Expr, ExprCall, ExprMethodCall, Lit};

use super::source::opens;
use crate::check::signature::is_collection_name;
use crate::input::Invocations;
use crate::tokens::{bare, callee_name, is_among, is_punct, last_segment};

/// Methods that remove the item with a key or an index.
const REMOVE_ONE: &str = "remove remove_entry try_remove pop pop_entry swap_take shift_take \
                          swap_remove swap_remove_entry swap_remove_full swap_remove_index \
                          swap_remove_front swap_remove_back \
                          shift_remove shift_remove_entry shift_remove_full shift_remove_index";
/// Methods that remove what a range, a length or a test picks.
const REMOVE_SOME: &str =
    "drain split_off split_to copy_to_bytes take_if pop_if pop_front_if pop_back_if";

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Used,
    Discarded,
    /// It is bound to a pattern like `(a, b)`.
    Destructured,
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
    /// The method that is called on `from`, if one is.
    pub method: Option<&'a Ident>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Removes,
    /// `split()` or `take(key)`, which are takes only where they can change their receiver.
    Detaches,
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
    /// `retain` and its like, which leave what is still to do.
    Narrows,
    /// An assignment.
    Overwrites,
}

/// Whether a method or function of this name can be a take.
pub fn may_take(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "append", "clear", "dequeue", "drain", "extract", "next", "nth", "pop", "recv", "remove",
        "replace", "splice", "split", "steal", "swap", "take", "truncate",
    ];
    matches!(name, "copy_to_bytes" | "fetch_and" | "try_iter")
        || name.split('_').any(|word| WORDS.binary_search(&word).is_ok())
}

impl<'a> Taking<'a> {
    pub fn new(from: &'a Expr, way: Way) -> Self {
        Self { from, to: None, way, method: None }
    }

    /// Whether its name alone shows that it makes a collection smaller.
    pub fn is_of_a_collection(&self) -> bool {
        const METHODS: &str = "retain retain_mut drain extract_if split_off split_to pop pop_front \
                               pop_back pop_first pop_last";
        self.method.is_some_and(|method| is_among(&method.to_string(), METHODS))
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
        Some(Self { method: Some(&call.method), ..Self::new(&call.receiver, way(call, position)?) })
    }
}

fn way(call: &ExprMethodCall, position: Position) -> Option<Way> {
    let name = call.method.to_string();
    let has_word = |wanted: &str| name.split('_').any(|word| word == wanted);
    let operands: Vec<&Expr> = call.args.iter().map(bare).collect();
    let is_discarded = position == Position::Discarded;

    Some(match (name.as_str(), &operands[..]) {
        (
            "recv" | "try_recv" | "blocking_recv" | "recv_blocking" | "recv_async" | "try_iter",
            [],
        )
        | ("recv_timeout" | "recv_deadline" | "recv_many" | "blocking_recv_many", _) => {
            Way::Receives
        }
        (
            "next" | "try_next" | "next_back" | "select_next_some" | "join_next" | "try_join_next",
            [],
        )
        | ("next_if" | "next_if_eq" | "nth", [_]) => Way::Advances,
        (_, []) if has_word("pop") || has_word("dequeue") || has_word("steal") => Way::Removes,
        // No collection's other methods are async or can fail, so this is a client's request.
        _ if position == Position::Checked => return None,

        ("retain" | "retain_mut" | "advance", [_]) => Way::Narrows,
        ("clear", []) | ("truncate", [_]) => Way::Resets,
        ("drain", []) if matches!(position, Position::Used | Position::Destructured) => {
            Way::DrainsAll
        }
        ("remove" | "remove_entry", [])
        | ("extract_if" | "drain_filter", _)
        | ("splice", [_, _]) => Way::Removes,
        (_, [key]) if is_among(&name, REMOVE_ONE) => {
            if is_discarded && !is_number(key) {
                Way::Resets
            } else {
                Way::Removes
            }
        }
        (_, [_]) if is_among(&name, REMOVE_SOME) => Way::Removes,
        // A stream's `split()` gives two halves, and a buffer's its contents.
        ("split", []) if position != Position::Destructured => Way::Detaches,
        ("take", [operand]) if is_key(operand, &call.receiver) => {
            if is_discarded {
                Way::Resets
            } else {
                Way::Detaches
            }
        }
        // `Cell::swap`.
        ("swap", [Expr::Reference(_)]) => Way::Removes,
        // As in `BATCH.with_borrow_mut(mem::take)`.
        (_, [function]) if callee_name(function) == "take" => Way::Removes,

        // A bare `self.connection.take();` throws something away on purpose.
        _ if is_discarded => return None,
        ("take", [])
        | ("replace" | "replace_with" | "send_replace" | "swap", [_])
        | ("remove_if", [_, _]) => Way::Removes,
        // A slice's `swap` has two indices.
        ("swap" | "fetch_and", [_, last]) if is_ordering(last) => Way::Removes,
        _ => return None,
    })
}

fn is_number(operand: &Expr) -> bool {
    matches!(operand, Expr::Lit(literal) if matches!(literal.lit, Lit::Int(_)))
}

/// Whether the operand of a `take` is a set's key, and not the limit of an iterator or a reader.
/// Those would be moved by it, which a field or the contents of a lock cannot be.
fn is_key(operand: &Expr, receiver: &Expr) -> bool {
    match (operand, without_adapters(receiver)) {
        (Expr::Reference(_), _) => true,
        _ if is_number(operand) => false,
        (_, Expr::Field(_)) => true,
        (_, receiver) => is_open_lock(receiver),
    }
}

/// Whether it reads like the memory ordering of an atomic operation.
fn is_ordering(operand: &Expr) -> bool {
    let name = callee_name(operand);
    is_among(&name, "Relaxed Release Acquire AcqRel SeqCst")
        || name.to_lowercase().contains("order")
}

/// Whether `value` is a `format!` or a `+`. To assign that builds on a text, as `push_str` does.
pub fn extends_text(value: &Expr) -> bool {
    match bare(value) {
        Expr::Macro(invocation) => last_segment(&invocation.mac.path) == "format",
        Expr::Binary(sum) => matches!(sum.op, BinOp::Add(_)),
        _ => false,
    }
}

/// Whether `value` is `Vec::new()`, `vec![]` or the like. To assign that is to `clear`.
pub fn is_empty_collection(value: &Expr, invocations: &Invocations) -> bool {
    match bare(value) {
        Expr::Call(call) if call.args.is_empty() => match bare(&call.func) {
            Expr::Path(function) => {
                is_collection_name(&function.path.segments[0].ident.to_string())
            }
            _ => false,
        },
        Expr::Macro(invocation) if last_segment(&invocation.mac.path) == "vec" => {
            invocations.get(&invocation.mac).is_some_and(|items| items.pieces.is_empty())
        }
        _ => false,
    }
}

/// Whether an `=` in `tokens` may be followed by such a value.
pub fn may_assign_collection(tokens: TokenStream) -> bool {
    let mut follows_equals = false;
    tokens.into_iter().any(|token| {
        let is_value = mem::replace(&mut follows_equals, is_punct(Some(&token), '='));
        match token {
            TokenTree::Group(group) => may_assign_collection(group.stream()),
            TokenTree::Ident(word) if is_value => {
                word == "vec" || is_collection_name(&word.to_string())
            }
            _ => false,
        }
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

/// Whether `expr` is the guard of a lock that it opens.
pub fn is_open_lock(expr: &Expr) -> bool {
    let Expr::MethodCall(call) = without_adapters(expr) else { return false };
    match call.method.to_string().as_str() {
        "unwrap" | "expect" => is_open_lock(&call.receiver),
        method => opens(method),
    }
}
