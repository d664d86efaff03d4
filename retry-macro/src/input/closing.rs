//! Functions that return a future from a closing async block, as `#[async_trait]` methods do.
//!
//! The loop goes inside that block. The statements ahead of it run once, and the variables that
//! they declare are treated like arguments.

use proc_macro2::{Group, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{AssocType, Block, Expr, ExprAsync, ExprReturn, Item, Local, Pat, Stmt, Type};

use crate::blocks::{declares, find_block, group, verbatim};
use crate::errors::{Errors, fail};
use crate::expand::retry_loop::{self as expand, Expansion, Retried};
use crate::input::arguments::{self, Argument, bare_type};
use crate::options::Options;
use crate::tokens::{
    any_token, callee_name, has_word, is_punct, is_word, last_segment, rename_self,
};

/// The body of a plain `fn`, parsed, if it ends in an async block.
pub fn parse_closing(body: &Group, output: &Type) -> syn::Result<Option<Block>> {
    let name = match bare_type(output) {
        Type::Path(path) => last_segment(&path.path),
        _ => String::new(),
    };
    if name.ends_with("Result") {
        return Ok(None);
    }
    let mut block: Block = syn::parse2(body.to_token_stream())?;
    if closing_block(&mut block).is_some() {
        Ok(Some(block))
    } else if name.ends_with("Future") || has_word(output.to_token_stream(), "Future") {
        let message = "to retry a returned future, end the function in `async move { ... }` or \
                       `Box::pin(async move { ... })` with one attempt inside, or make it an `async fn`";
        fail(output, message)
    } else {
        Ok(None)
    }
}

pub fn rewrite(
    mut block: Block,
    future: &Type,
    mut arguments: Vec<Argument>,
    options: &Options,
    errors: &mut Errors,
) -> syn::Result<Expansion> {
    let closing = block.stmts.len() - 1;
    refuse_early_returns(&mut block.stmts[..closing])?;
    arguments::add_locals(&mut arguments, &block.stmts[..closing]);
    let Some(future_block) = closing_block(&mut block) else {
        return fail(future, "the function must end in an async block");
    };
    // An attempt borrows or clones what the block used to move, so the block has to own it.
    future_block.capture.get_or_insert_default();

    let mut expand_in = |body: &mut Block, output, arguments, is_async_trait| {
        let retried = Retried { body: group(body), output, arguments, is_async: true };
        let mut expansion = expand::expand(retried, options, errors)?;
        let mut inside = std::mem::take(&mut expansion.retry_loop);
        if is_async_trait {
            let policy = std::mem::take(&mut expansion.policy);
            inside = rename_self(quote!(#policy #inside));
        }
        body.stmts = vec![verbatim(inside)];
        Ok::<_, syn::Error>(expansion)
    };
    let mut expanded = None;
    find_block(&mut future_block.block, &mut |block| {
        expanded = async_trait_body(block).map(|(declarations, output, body)| {
            let mut arguments = arguments.clone();
            arguments::add_locals(&mut arguments, declarations);
            expand_in(body, output, arguments, true)
        });
        expanded.is_some()
    });
    let mut expansion = expanded.unwrap_or_else(|| {
        expand_in(inside_span(&mut future_block.block), output_of(future), arguments, false)
    })?;

    // The policy is read outside, so that a `'static` future need not hold `self` for it.
    block.stmts.insert(closing, verbatim(std::mem::take(&mut expansion.policy)));
    expansion.retry_loop = group(&block).stream();
    Ok(expansion)
}

fn closing_block(block: &mut Block) -> Option<&mut ExprAsync> {
    let Stmt::Expr(last, _) = block.stmts.last_mut()? else { return None };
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
            "Ok" | "Err" | "ok" | "err" => !any_token(call.args.to_token_stream(), &|it| {
                is_punct(Some(it), '?') || is_word(Some(it), "await")
            }),
            _ => false,
        },
        _ => false,
    }
}

/// A future that is returned early would not retry. One that is already finished has no need to.
fn refuse_early_returns(statements: &mut [Stmt]) -> syn::Result<()> {
    struct Find(Option<TokenStream>);
    impl VisitMut for Find {
        fn visit_expr_return_mut(&mut self, exit: &mut ExprReturn) {
            if !exit.expr.as_deref_mut().and_then(unboxed).is_some_and(|it| is_finished(it)) {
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
    let mut find = Find(None);
    for statement in statements {
        find.visit_stmt_mut(statement);
    }
    find.0.map_or(Ok(()), |exit| {
        fail(exit, "the future returned here would not retry; move this branch into the closing async block")
    })
}

/// Splits `#[async_trait]`'s `let __self = self; ...; let __ret: Output = { body };`.
fn async_trait_body(block: &mut Block) -> Option<(&[Stmt], Type, &mut Block)> {
    let index = block.stmts.iter().position(|statement| declares(statement, "__ret").is_some())?;
    let (declarations, rest) = block.stmts.split_at_mut(index);
    let Stmt::Local(Local { pat: Pat::Type(typed), init: Some(init), .. }) = &mut rest[0] else {
        return None;
    };
    let mut body = &mut *init.expr;
    while let Expr::Group(group) = body {
        body = &mut group.expr;
    }
    let Expr::Block(body) = body else { return None };
    Some((declarations, (*typed.ty).clone(), &mut body.block))
}

/// The block that `#[instrument]` runs in its span, or `block` itself if there is no such span.
fn inside_span(block: &mut Block) -> &mut Block {
    fn spanned_future(statement: &mut Stmt) -> Option<&mut Block> {
        declares(statement, "__tracing_instrument_future")?;
        let Stmt::Local(Local { init: Some(init), .. }) = statement else { return None };
        let Expr::Async(future) = &mut *init.expr else { return None };
        Some(&mut future.block)
    }
    match block.stmts.iter_mut().position(|statement| spanned_future(statement).is_some()) {
        Some(index) => spanned_future(&mut block.stmts[index]).expect("found above"),
        None => block,
    }
}

/// What a future type resolves to.
fn output_of(future: &Type) -> Type {
    struct Find(Option<Type>);
    impl VisitMut for Find {
        fn visit_assoc_type_mut(&mut self, binding: &mut AssocType) {
            if binding.ident == "Output" {
                self.0.get_or_insert_with(|| binding.ty.clone());
            }
        }
    }
    let mut find = Find(None);
    find.visit_type_mut(&mut future.clone());
    find.0.unwrap_or_else(|| match bare_type(future) {
        Type::ImplTrait(_) => Type::Verbatim(quote!(_)),
        _ => Type::Verbatim(quote!(<#future as ::core::future::Future>::Output)),
    })
}
