//! Puts a clone wherever the body moves something out of an argument that has to stay whole.

use std::mem;

use proc_macro2::{Group, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, FieldValue, Item, Macro};

use crate::check::{Plan, Supply};
use crate::input::{Body, Invocations, Piece};
use crate::tokens::{at, braced, place_root};

pub fn clone_moved(body: &Group, plans: &[Plan]) -> Group {
    let mut owners = Vec::new();
    for plan in plans {
        if let Supply::ClonedAtMoves { moves } = &plan.supply {
            owners.push(Owner { name: &plan.argument.text, moves, places_seen: 0 });
        }
    }
    if owners.is_empty() {
        return body.clone();
    }
    let Body { mut statements, mut invocations } = Body::parse(body);
    let mut cloner = Cloner { owners, invocations: &mut invocations };
    for statement in &mut statements {
        cloner.visit_stmt_mut(statement);
    }
    braced(Body { statements, invocations }.into_token_stream(), body.span())
}

struct Owner<'a> {
    name: &'a str,
    /// Which of the places that start from `name` are moved, counted in the order of the source.
    moves: &'a [usize],
    places_seen: usize,
}

struct Cloner<'a> {
    owners: Vec<Owner<'a>>,
    invocations: &'a mut Invocations,
}

impl Cloner<'_> {
    fn pieces(&mut self, pieces: &mut [Piece]) {
        for piece in pieces {
            match piece {
                Piece::Expr(expr) | Piece::Named(_, expr) => self.visit_expr_mut(expr),
                Piece::Declaration(statement) => self.visit_stmt_mut(statement),
                Piece::Branch(branch) => {
                    if let Some(event) = &mut branch.event {
                        self.visit_expr_mut(event);
                    }
                    self.pieces(&mut branch.condition);
                    self.visit_expr_mut(&mut branch.handler);
                }
                Piece::Group(_, inside) => self.pieces(inside),
                Piece::Token(_) => {}
            }
        }
    }
}

impl VisitMut for Cloner<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Some(root) = place_root(expr) else { return visit_mut::visit_expr_mut(self, expr) };
        let Some(owner) = self.owners.iter_mut().find(|owner| owner.name == root) else { return };
        if owner.moves.binary_search(&owner.places_seen).is_ok() {
            *expr = Expr::Verbatim(cloned(expr));
        }
        owner.places_seen += 1;
    }

    fn visit_field_value_mut(&mut self, field: &mut FieldValue) {
        self.visit_expr_mut(&mut field.expr);
        // `Batch { items }` has to be spelled out once its value is a clone.
        if matches!(field.expr, Expr::Verbatim(_)) {
            field.colon_token.get_or_insert_default();
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let Some(contents) = self.invocations.get_mut(invocation) else { return };
        let mut pieces = mem::take(&mut contents.pieces);
        self.pieces(&mut pieces);
        if let Some(contents) = self.invocations.get_mut(invocation) {
            contents.pieces = pieces;
        }
    }

    /// Of the items in a body, only a macro can see its variables.
    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Macro(definition) = item {
            self.visit_macro_mut(&mut definition.mac);
        }
    }
}

/// Stands in for a field that the body moves. Its type decides between a clone and a reborrow.
fn cloned(field: &Expr) -> TokenStream {
    quote_spanned! {at(field.span())=> ({
        use __retry::View as _;
        let __field = <__retry::EachAttempt as __retry::CloneField<_, _>>::supply(__retry::type_of(&#field), (#field).__view());
        __field
    })}
}
