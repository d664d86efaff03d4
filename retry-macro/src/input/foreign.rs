//! A body that `#[tracing::instrument]` has wrapped already.

use proc_macro2::{Group, TokenStream};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprAsync, ExprClosure, Stmt};

use crate::blocks::{declares, find_block, group, verbatim};
use crate::tokens::{braced, has_word, is_word};

/// `#[instrument]` opens the user's body with a never-run `return` of this name.
const FAKE_RETURN: &str = "__tracing_attr_fake_return";

/// A function body that `#[instrument]` wrapped first. All of it is one attempt.
pub struct Instrumented(Block);

impl Instrumented {
    pub fn detect(body: &Group) -> Option<Self> {
        // Only the top level is searched, which is quick and leaves out nested functions.
        let is_marker = |token| is_word(Some(&token), "__tracing_attr_span");
        let starts_span = body.stream().into_iter().any(is_marker);
        if !starts_span || !has_word(body.stream(), FAKE_RETURN) {
            return None;
        }
        syn::parse2(body.to_token_stream()).ok().map(Self)
    }

    /// The body as the user wrote it.
    pub fn user_body(&mut self) -> Option<Group> {
        let mut found = None;
        find_block(&mut self.0, &mut |block| {
            found = opens_with_fake_return(block).then(|| {
                let rest = block.stmts[1..].iter().map(ToTokens::to_token_stream);
                braced(rest.collect(), block.brace_token.span.join())
            });
            found.is_some()
        });
        found
    }

    /// Puts `user_body` back, in wrappers that borrow the arguments and open with `header`.
    pub fn rebuild(mut self, user_body: &Group, header: &TokenStream) -> Group {
        struct Rebuild<'a>(&'a Group, Stmt);
        impl VisitMut for Rebuild<'_> {
            fn visit_block_mut(&mut self, block: &mut Block) {
                if opens_with_fake_return(block) {
                    block.stmts = vec![self.1.clone(), verbatim(self.0.stream())];
                } else {
                    visit_mut::visit_block_mut(self, block);
                }
            }

            fn visit_expr_async_mut(&mut self, wrapper: &mut ExprAsync) {
                wrapper.capture = None;
                self.visit_block_mut(&mut wrapper.block);
                wrapper.block.stmts.insert(0, self.1.clone());
            }

            fn visit_expr_closure_mut(&mut self, wrapper: &mut ExprClosure) {
                wrapper.capture = None;
                self.visit_expr_mut(&mut wrapper.body);
            }
        }
        Rebuild(user_body, verbatim(header.clone())).visit_block_mut(&mut self.0);
        group(&self.0)
    }
}

fn opens_with_fake_return(block: &Block) -> bool {
    matches!(block.stmts.first(), Some(Stmt::Expr(Expr::If(test), _))
        if test.then_branch.stmts.first().and_then(|it| declares(it, FAKE_RETURN)).is_some())
}
