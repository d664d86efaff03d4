//! The walk through branches and loops, which tracks what has been taken out of shared data.

use std::mem;

use syn::visit_mut::VisitMut;
use syn::{Expr, ExprIf, ExprMatch};

use super::walk::{Position, Walk, moves_out, text};
use crate::check::hazards;
use crate::tokens::field_path;

impl Walk<'_> {
    /// The argument whose data, shared between attempts, `expr` borrows.
    pub(super) fn shared_source(&self, expr: &Expr) -> Option<usize> {
        if let Expr::Tuple(tuple) = expr {
            return tuple.elems.iter().find_map(|element| self.shared_source(element));
        }
        let (variable, locked) = hazards::lender(expr)?;
        let name = text(variable);
        if let Some((_, source)) = self.locals.iter().rfind(|(local, _)| *local == name) {
            return *source;
        }
        (self.arguments.iter())
            .position(|it| it.text == name && (locked || it.kind.is_unique_borrow()))
    }

    pub(super) fn note_take(&mut self, expr: &Expr, is_discarded: bool) {
        let Some((mut emptied, other)) = hazards::emptied(expr, is_discarded) else { return };
        let source =
            match (self.shared_source(emptied), other.and_then(|it| self.shared_source(it))) {
                (Some(source), None) => source,
                // `swap` works in both directions.
                (None, Some(source)) if matches!(expr, Expr::Call(_)) => {
                    emptied = other.unwrap_or(emptied);
                    source
                }
                _ => return,
            };
        let label = self.arguments[source].label();
        let place = field_path(emptied).filter(|path| path.split('.').next() == Some(label));
        let place = place.unwrap_or_else(|| label.to_owned());
        if !self.options.keeps(&place) {
            self.hazards.take(expr, place, is_discarded && other.is_none());
        }
    }

    /// Walks code that may be left early, or not run at all.
    pub(super) fn optional(&mut self, walk: impl FnOnce(&mut Self)) {
        let before = self.hazards.taken.clone();
        let leaving_outer = mem::take(&mut self.hazards.leaving);
        walk(self);
        let left = mem::replace(&mut self.hazards.leaving, leaving_outer);
        self.hazards.join([before, left].concat());
    }

    pub(super) fn repeated(&mut self, walk: impl FnOnce(&mut Self)) {
        let failures = self.hazards.failures;
        self.optional(|this| {
            this.scoped(walk);
            if this.hazards.failures > failures {
                this.hazards.may_fail_next_time();
            }
        });
    }

    /// Walks a loop or block from which a `break` carries a value to `position`.
    pub(super) fn breakable(&mut self, position: Position, walk: impl FnOnce(&mut Self)) {
        let outer = self.break_position;
        if position == Position::Result {
            self.break_position = position;
        }
        walk(self);
        self.break_position = outer;
    }

    pub(super) fn if_else(&mut self, branching: &mut ExprIf, position: Position) {
        let mut taken_by_then = Vec::new();
        self.scoped(|this| {
            this.visit_expr_mut(&mut branching.cond);
            let before = this.hazards.taken.clone();
            this.block(&mut branching.then_branch, position);
            taken_by_then = mem::replace(&mut this.hazards.taken, before);
        });
        if let Some((_, otherwise)) = &mut branching.else_branch {
            self.value(otherwise, position);
        }
        self.hazards.join(taken_by_then);
    }

    pub(super) fn match_arms(&mut self, branching: &mut ExprMatch, position: Position) {
        let moves = branching.arms.iter().any(|arm| moves_out(&arm.pat));
        let source = self.scrutinee(&mut branching.expr, moves);
        let before = mem::take(&mut self.hazards.taken);
        for arm in &mut branching.arms {
            let taken_by_others = mem::replace(&mut self.hazards.taken, before.clone());
            self.scoped(|this| {
                this.declare(&mut arm.pat, source);
                this.value(&mut arm.body, position);
            });
            self.hazards.join(taken_by_others);
        }
    }
}
