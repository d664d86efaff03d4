//! Finding and replacing blocks in a parsed body.

use proc_macro2::{Group, TokenStream};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Local, Pat, Stmt};

use crate::tokens::braced;

/// `statement`, if it is `let name` or `let name: Type`.
pub fn declares<'a>(statement: &'a Stmt, name: &str) -> Option<&'a Local> {
    let Stmt::Local(local) = statement else { return None };
    let pat = match &local.pat {
        Pat::Type(typed) => &typed.pat,
        pat => pat,
    };
    matches!(pat, Pat::Ident(binding) if binding.ident == name).then_some(local)
}

/// Offers `root` and the blocks inside it to `accept`, outermost first, until it takes one.
pub fn find_block(root: &mut Block, accept: &mut dyn FnMut(&mut Block) -> bool) -> bool {
    struct Find<'a>(&'a mut dyn FnMut(&mut Block) -> bool, bool);
    impl VisitMut for Find<'_> {
        fn visit_block_mut(&mut self, block: &mut Block) {
            self.1 = self.1 || (self.0)(block);
            if !self.1 {
                visit_mut::visit_block_mut(self, block);
            }
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }
    let mut find = Find(accept, false);
    find.visit_block_mut(root);
    find.1
}

pub fn verbatim(tokens: TokenStream) -> Stmt {
    Stmt::Expr(Expr::Verbatim(tokens), None)
}

pub fn group(block: &Block) -> Group {
    let statements = block.stmts.iter().map(ToTokens::to_token_stream);
    braced(statements.collect(), block.brace_token.span.join())
}
