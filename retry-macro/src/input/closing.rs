//! Functions that return a future from a closing async block, as `#[async_trait]` methods do.
//!
//! The loop goes inside that block. The statements ahead of it run once, and the variables that
//! they declare are treated like arguments.

use proc_macro2::{Group, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{AssocType, Block, Expr, ExprAsync, ExprReturn, Item, Stmt, Type};

use super::foreign::AsyncTraitBody;
use super::hole::Hole;
use super::repeated::Repeated;
use super::types::{bare_type, type_name};
use super::{arguments, foreign};
use crate::errors::fail;
use crate::tokens::{any_token, callee_name, group_of, has_word, is_punct, is_word};

/// If a plain `fn` ends in an async block, narrows `attempt` to that and returns what is around it.
pub fn split(repeated: &mut Repeated) -> syn::Result<Option<Group>> {
    let name = type_name(&repeated.output);
    if repeated.is_async || name.ends_with("Result") {
        return Ok(None);
    }
    let mut frame: Block = syn::parse2(repeated.body.to_token_stream())?;
    let Some((last, ahead)) = frame.stmts.split_last_mut() else { return Ok(None) };
    let Some(future) = closing_block(last) else {
        if !name.ends_with("Future") && !has_word(repeated.output.to_token_stream(), "Future") {
            return Ok(None);
        }
        let message = "to retry a returned future, end the function in `async move { ... }` or \
                       `Box::pin(async move { ... })` with one attempt inside, or make it an `async fn`";
        return fail(&repeated.output, message);
    };
    refuse_early_returns(ahead)?;
    arguments::add_locals(&mut repeated.arguments, ahead);
    // An attempt borrows or clones what the block used to move, so the block has to own it.
    future.capture.get_or_insert_default();
    repeated.is_async = true;

    let holes = [Hole::Policy, Hole::Loop].map(Hole::statement);
    if let Some(AsyncTraitBody { declarations, output, body }) =
        foreign::take_async_trait_body(&mut future.block, &holes)
    {
        arguments::add_locals(&mut repeated.arguments, &declarations);
        (repeated.output, repeated.body) = (output, body);
    } else {
        let block = match foreign::inside_span(&mut future.block) {
            Some(inner) => inner,
            None => &mut future.block,
        };
        (repeated.output, repeated.body) = (output_of(&repeated.output), group_of(block));
        block.stmts = vec![Hole::Loop.statement()];
        // The policy is read outside, so that a `'static` future need not hold `self` for it.
        frame.stmts.insert(frame.stmts.len() - 1, Hole::Policy.statement());
    }
    Ok(Some(group_of(&frame)))
}

fn closing_block(last: &mut Stmt) -> Option<&mut ExprAsync> {
    let Stmt::Expr(last, _) = last else { return None };
    match unboxed(last)? {
        Expr::Async(block) => Some(block),
        _ => None,
    }
}

/// The future inside the wrappers that leave its output as it is.
fn unboxed(expr: &mut Expr) -> Option<&mut Expr> {
    let is_wrapper = match &*expr {
        Expr::Call(call) => ["pin", "new", "from", "into_pin"].contains(&&*callee_name(&call.func)),
        Expr::MethodCall(call) => ["boxed", "boxed_local", "instrument", "in_current_span"]
            .iter()
            .any(|name| call.method == name),
        other => matches!(other, Expr::Paren(_) | Expr::Group(_) | Expr::Cast(_) | Expr::Return(_)),
    };
    if !is_wrapper {
        return Some(expr);
    }
    unboxed(match expr {
        Expr::Call(call) => call.args.first_mut()?,
        Expr::MethodCall(call) => &mut call.receiver,
        Expr::Paren(inner) => &mut inner.expr,
        Expr::Group(inner) => &mut inner.expr,
        Expr::Cast(inner) => &mut inner.expr,
        Expr::Return(inner) => inner.expr.as_mut()?,
        _ => return None,
    })
}

/// Whether `expr` is a plain `Ok(..)` or `Err(..)`, or a future that holds nothing more.
fn is_finished(expr: &Expr) -> bool {
    match expr {
        Expr::Async(inner) => {
            matches!(&inner.block.stmts[..], [Stmt::Expr(only, None)] if is_finished(only))
        }
        Expr::Call(call) => match callee_name(&call.func).as_str() {
            "ready" => call.args.iter().all(is_finished),
            "Ok" | "Err" | "ok" | "err" => !any_token(call.args.to_token_stream(), &|token| {
                is_punct(Some(token), '?') || is_word(Some(token), "await")
            }),
            _ => false,
        },
        _ => false,
    }
}

/// A future that is returned early would not retry. One that is already finished has no need to.
fn refuse_early_returns(statements: &mut [Stmt]) -> syn::Result<()> {
    struct FindReturn(Option<TokenStream>);
    impl VisitMut for FindReturn {
        fn visit_expr_return_mut(&mut self, exit: &mut ExprReturn) {
            let returned = exit.expr.as_deref_mut().and_then(unboxed);
            if !returned.is_some_and(|future| is_finished(future)) {
                self.0 = Some(exit.return_token.to_token_stream());
            }
        }

        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            if !matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
                visit_mut::visit_expr_mut(self, expr);
            }
        }

        fn visit_item_mut(&mut self, _: &mut Item) {}
    }
    let mut find = FindReturn(None);
    for statement in statements {
        find.visit_stmt_mut(statement);
    }
    let Some(exit) = find.0 else { return Ok(()) };
    fail(
        exit,
        "the future returned here would not retry; move this branch into the closing async block",
    )
}

/// What a future type resolves to.
fn output_of(future: &Type) -> Type {
    struct FindOutput(Option<Type>);
    impl Visit<'_> for FindOutput {
        fn visit_assoc_type(&mut self, binding: &AssocType) {
            if binding.ident == "Output" {
                self.0.get_or_insert_with(|| binding.ty.clone());
            }
        }
    }
    let mut find = FindOutput(None);
    find.visit_type(future);
    find.0.unwrap_or_else(|| match bare_type(future) {
        Type::ImplTrait(_) => Type::Verbatim(quote!(_)),
        _ => Type::Verbatim(quote!(<#future as ::core::future::Future>::Output)),
    })
}
