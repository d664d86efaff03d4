//! The ways in which a block uses up a reader, an iterator or a channel.
//!
//! A function's arguments show these by their types. A block's variables show them only by their use.

use syn::{Expr, ExprCall, ExprMethodCall};

use crate::tokens::{bare, callee_name, is_among, variable};

/// The stream that a method reads.
pub fn of_method(call: &ExprMethodCall) -> Option<&Expr> {
    let name = call.method.to_string();
    let fills_buffer = name.starts_with("read") && call.args.last().and_then(lent).is_some();
    if fills_buffer || is_among(&name, "by_ref try_for_each try_fold") {
        return Some(&call.receiver);
    }
    if name == "iter" && is_named_receiver(&call.receiver) {
        return Some(&call.receiver);
    }
    // As in `(&mut reader).lines()`.
    lent(&call.receiver)
}

/// Whether the method has read nothing if it fails.
pub fn is_one_read(call: &ExprMethodCall) -> bool {
    is_among(&call.method.to_string(), "read read_buf read_vectored")
}

/// The stream that a function such as `io::copy` reads.
pub fn of_call(call: &ExprCall) -> Option<&Expr> {
    let reads = is_among(&callee_name(&call.func), "copy copy_buf from_reader read_to_string");
    lent(call.args.first().filter(|_| reads)?)
}

/// The stream that a `for` over `items` reads.
pub fn of_loop(items: &Expr) -> Option<&Expr> {
    let Expr::Reference(items) = bare(items) else { return None };
    (items.mutability.is_some() || is_named_receiver(&items.expr)).then_some(&items.expr)
}

/// The `reader` of `&mut reader`.
fn lent(expr: &Expr) -> Option<&Expr> {
    let Expr::Reference(reference) = bare(expr) else { return None };
    reference.mutability.map(|_| &*reference.expr)
}

/// A channel is iterated just as a list is, so only its name can tell.
fn is_named_receiver(expr: &Expr) -> bool {
    variable(expr).is_some_and(|name| name.split('_').any(|word| is_among(word, "rx receiver")))
}
