//! Checks the options that are no part of a `Policy`, each by the form that its value must have.

use proc_macro2::Ident;
use quote::quote;
use syn::{Expr, Path};

use super::literals::{self, Value};
use super::parse::Written;
use crate::errors::fail;
use crate::tokens::{bare, callee_name, last_segment};

pub fn duration(mut written: Written) -> syn::Result<Written> {
    if let Value::Known(duration) = literals::duration(&written)? {
        written.value = Expr::Verbatim(literals::duration_tokens(duration));
    }
    Ok(written)
}

/// Reads the strings in `delays = "1s"` and `delays = ["1s", "5s"]`.
pub fn delays(mut written: Written) -> syn::Result<Written> {
    let elements: Vec<_> = match &mut written.value {
        Expr::Array(list) => list.elems.iter_mut().collect(),
        Expr::Repeat(list) => vec![&mut *list.expr],
        single => vec![single],
    };
    for element in elements {
        let delay = Written { key: written.key.clone(), value: element.clone() };
        if let Value::Known(delay) = literals::delay(&delay)? {
            *element = Expr::Verbatim(literals::duration_tokens(delay));
        }
    }
    Ok(written)
}

pub fn callable(written: Written) -> syn::Result<Written> {
    let Written { key, value } = &written;
    let (count, parameters) = match key.to_string().as_str() {
        "notify" => (3, "|attempt, error, wait|"),
        "on_ok" => (1, "|value|"),
        "interrupted" => (1, "|why|"),
        _ => (1, "|error|"),
    };
    match bare(value) {
        Expr::Lit(_) | Expr::Array(_) | Expr::Tuple(_) => fail(
            value,
            format!("`{key}` takes a function's name or a closure: `{key} = {parameters} ...`"),
        ),
        Expr::Closure(closure) if closure.inputs.len() != count => {
            let (start, end) = (&closure.inputs_begin, &closure.inputs_end);
            fail(quote!(#start #end), format!("the closure for `{key}` takes `{parameters}`"))
        }
        _ => Ok(written),
    }
}

pub fn is_async_closure(value: &Expr) -> bool {
    fn ends_in_async(expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Block(body) => {
                matches!(body.block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if ends_in_async(last))
            }
            other => matches!(other, Expr::Async(_)),
        }
    }
    matches!(bare(value), Expr::Closure(closure) if closure.asyncness.is_some() || ends_in_async(&closure.body))
}

/// Refuses `Budget::new()` in the attribute, which would start afresh at each use and never act.
pub fn guard(written: Written, kind: &str) -> syn::Result<Written> {
    let mut root = bare(&written.value);
    loop {
        root = match root {
            Expr::MethodCall(call) => bare(&call.receiver),
            Expr::Reference(reference) => bare(&reference.expr),
            Expr::Call(call) if callee_name(&call.func) == "Some" && call.args.len() == 1 => {
                bare(&call.args[0])
            }
            Expr::Call(call) => bare(&call.func),
            _ => break,
        };
    }
    match root {
        Expr::Path(callee)
            if matches!(last_segment(&callee.path).as_str(), "new" | "named" | "default")
                && callee.path.segments.iter().any(|segment| segment.ident == kind) =>
        {
            let key = &written.key;
            let message = format!(
                "a `{kind}` works only when calls share it; declare `static SHARED: {kind} = ...;` \
                 and write `{key} = SHARED`, or write `{key}` alone for a default one"
            );
            fail(&written.value, message)
        }
        _ => Ok(written),
    }
}

pub fn path(Written { value, .. }: &Written) -> syn::Result<Path> {
    match bare(value) {
        Expr::Path(path) => Ok(path.path.clone()),
        _ => fail(value, "`crate` takes a path without quotes, as in `crate = retry_runtime`"),
    }
}

pub fn name(written: &Written) -> syn::Result<Ident> {
    match path(written).as_ref().map(Path::get_ident) {
        Ok(Some(name)) => Ok(name.clone()),
        _ => fail(&written.value, "`bind` takes a name without quotes, as in `bind = attempt`"),
    }
}
