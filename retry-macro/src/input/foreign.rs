//! All that the attribute knows about the output of other macros.

use proc_macro2::{Group, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprAsync, ExprClosure, Local, Pat, Stmt, Type};

use super::hole::Hole;
use crate::tokens::{any_token, group_of, has_word, is_word};

/// `#[instrument]` opens the user's body with a never-run `return` of this name.
const FAKE_RETURN: &str = "__tracing_attr_fake_return";

/// Whether `#[async_trait]` gave this name to an argument that was a pattern.
pub fn is_pattern_argument(name: &str) -> bool {
    name.starts_with("__arg")
}

/// `#[cached]` copies a function's attributes to the wrappers that it writes around it. To retry
/// those too would make a second loop.
pub fn is_generated(body: &Group) -> bool {
    any_token(
        body.stream(),
        &|token| matches!(token, TokenTree::Ident(word) if word.to_string().starts_with("__cached_")),
    )
}

/// `statement`, if it is `let name` or `let name: Type`.
fn declares<'a>(statement: &'a Stmt, name: &str) -> Option<&'a Local> {
    let Stmt::Local(local) = statement else { return None };
    let pat = match &local.pat {
        Pat::Type(typed) => &typed.pat,
        pat => pat,
    };
    matches!(pat, Pat::Ident(binding) if binding.ident == name).then_some(local)
}

/// The value of the `let name` among `statements`, after the statements ahead of it.
fn split_at_let<'a>(
    statements: &'a mut [Stmt],
    name: &str,
) -> Option<(&'a [Stmt], &'a Pat, &'a mut Expr)> {
    let index = statements.iter().position(|statement| declares(statement, name).is_some())?;
    let (ahead, rest) = statements.split_at_mut(index);
    let Stmt::Local(Local { pat, init: Some(init), .. }) = &mut rest[0] else { return None };
    let mut value = &mut *init.expr;
    while let Expr::Group(group) = value {
        value = &mut group.expr;
    }
    Some((ahead, pat, value))
}

/// The parts of a method that `#[async_trait]` has rewritten.
pub struct AsyncTraitBody {
    /// Those that move the arguments into the future.
    pub declarations: Vec<Stmt>,
    pub output: Type,
    pub body: Group,
}

/// Finds `#[async_trait]`'s `let __self = self; ...; let __ret: Output = { body };` in `root`, and
/// leaves `holes` in place of the body.
pub fn take_async_trait_body(root: &mut Block, holes: &[Stmt]) -> Option<AsyncTraitBody> {
    struct FindBody<'a> {
        holes: &'a [Stmt],
        found: Option<AsyncTraitBody>,
    }
    impl VisitMut for FindBody<'_> {
        fn visit_block_mut(&mut self, block: &mut Block) {
            if self.found.is_some() {
                return;
            }
            let Some((declarations, Pat::Type(typed), Expr::Block(body))) =
                split_at_let(&mut block.stmts, "__ret")
            else {
                return visit_mut::visit_block_mut(self, block);
            };
            self.found = Some(AsyncTraitBody {
                declarations: declarations.to_vec(),
                output: (*typed.ty).clone(),
                body: group_of(&body.block),
            });
            body.block.stmts = self.holes.to_vec();
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }
    let mut find = FindBody { holes, found: None };
    find.visit_block_mut(root);
    find.found
}

/// The block that `#[instrument]` runs in its span, if `future` is its work.
pub fn inside_span(future: &mut Block) -> Option<&mut Block> {
    match split_at_let(&mut future.stmts, "__tracing_instrument_future")? {
        (_, _, Expr::Async(inner)) => Some(&mut inner.block),
        _ => None,
    }
}

/// A body that `#[instrument]` has wrapped.
pub struct Instrumented {
    pub body: Group,
    pub wrapper: Group,
}

/// Splits a body that `#[instrument]` wrapped first into the user's part and the wrapper. The
/// wrapper's async blocks and closures are made to borrow the arguments, as an attempt does.
pub fn instrumented(body: &Group) -> Option<Instrumented> {
    struct Unwrap(Option<Group>);
    impl VisitMut for Unwrap {
        fn visit_block_mut(&mut self, block: &mut Block) {
            if opens_with_fake_return(block) {
                block.stmts.remove(0);
                self.0 = Some(group_of(block));
                block.stmts = vec![Hole::Header.statement(), Hole::Body.statement()];
            } else {
                visit_mut::visit_block_mut(self, block);
            }
        }

        fn visit_expr_async_mut(&mut self, wrapper: &mut ExprAsync) {
            wrapper.capture = None;
            self.visit_block_mut(&mut wrapper.block);
            wrapper.block.stmts.insert(0, Hole::Header.statement());
        }

        fn visit_expr_closure_mut(&mut self, wrapper: &mut ExprClosure) {
            wrapper.capture = None;
            self.visit_expr_mut(&mut wrapper.body);
        }
    }
    // Only the top level and a block that ends it are searched, which leaves out nested functions.
    let starts_span = |block: &Group| {
        block.stream().into_iter().any(|token| is_word(Some(&token), "__tracing_attr_span"))
    };
    let last = body.stream().into_iter().last();
    let is_instrumented =
        starts_span(body) || matches!(&last, Some(TokenTree::Group(last)) if starts_span(last));
    if !is_instrumented || !has_word(body.stream(), FAKE_RETURN) {
        return None;
    }
    let mut wrapper = syn::parse2(body.to_token_stream()).ok()?;
    let mut unwrap = Unwrap(None);
    unwrap.visit_block_mut(&mut wrapper);
    Some(Instrumented { body: unwrap.0?, wrapper: group_of(&wrapper) })
}

fn opens_with_fake_return(block: &Block) -> bool {
    let Some(Stmt::Expr(Expr::If(test), _)) = block.stmts.first() else { return false };
    test.then_branch.stmts.first().is_some_and(|first| declares(first, FAKE_RETURN).is_some())
}
