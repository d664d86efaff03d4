//! The walk through branches and loops, which tracks what has been taken out of shared data.

use std::mem;

use syn::visit_mut::VisitMut;
use syn::{Expr, ExprIf, ExprMatch, Pat};

use super::walk::{Position, Walk, moves_out, variable};
use crate::tokens::last_segment;

impl Walk<'_> {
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
            let known_ok = match &*branching.cond {
                Expr::MethodCall(call) if call.method == "is_ok" => variable(&call.receiver),
                _ => this.hazards.known_ok.clone(),
            };
            let outer = mem::replace(&mut this.hazards.known_ok, known_ok);
            this.block(&mut branching.then_branch, position);
            this.hazards.known_ok = outer;
            taken_by_then = mem::replace(&mut this.hazards.taken, before);
        });
        if let Expr::Let(test) = &*branching.cond {
            let take =
                self.hazards.passed_on_by(&test.expr).filter(|_| matches_all_data(&test.pat));
            self.hazards.found_nothing(take);
        }
        if let Some((_, otherwise)) = &mut branching.else_branch {
            self.value(otherwise, position);
        }
        self.hazards.join(taken_by_then);
    }

    pub(super) fn match_arms(&mut self, branching: &mut ExprMatch, position: Position) {
        let moves = branching.arms.iter().any(|arm| moves_out(&arm.pat));
        let source = self.scrutinee(&mut branching.expr, moves);
        let take = self.hazards.passed_on_by(&branching.expr);
        let before = mem::take(&mut self.hazards.taken);
        for arm in &mut branching.arms {
            let taken_by_others = mem::replace(&mut self.hazards.taken, before.clone());
            self.hazards.found_nothing(take.filter(|_| matches_no_data(&arm.pat)));
            self.scoped(|this| {
                this.declare(&mut arm.pat, source.as_ref());
                this.value(&mut arm.body, position);
            });
            self.hazards.join(taken_by_others);
        }
    }
}

/// Whether the pattern is `None` or `Err(..)`.
fn matches_no_data(pat: &Pat) -> bool {
    match pat {
        Pat::Ident(binding) => binding.ident == "None",
        Pat::TupleStruct(variant) => last_segment(&variant.path) == "Err",
        _ => false,
    }
}

/// Whether the pattern is `Some(name)` or `Ok(name)`, and so fails only where there is no data.
pub(super) fn matches_all_data(pat: &Pat) -> bool {
    matches!(pat, Pat::TupleStruct(variant) if ["Some", "Ok"].contains(&&*last_segment(&variant.path))
        && variant.elems.iter().all(|it| matches!(it, Pat::Ident(_) | Pat::Tuple(_) | Pat::Wild(_))))
}
