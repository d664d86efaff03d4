//! Follows the body in the order in which it runs, and notes each take and each step that can fail.

use std::mem;

use proc_macro2::{Literal, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{
    Block, Expr, ExprCall, ExprField, ExprIf, ExprMatch, ExprMethodCall, Item, Lit, Local, Macro,
    Pat, Stmt, UnOp,
};

use super::flow::{Exempt, Flow, Point, TakeId};
use super::source::Source;
use super::streams;
use super::takes::{Position, Taking, Way, extends_text, is_adapter, is_empty_collection};
use super::variables::Variables;
use crate::input::{Body, Branch, Invocations, Piece, ends_in_dot};
use crate::options::Options;
use crate::tokens::{bare, callee_name, captured_names, is_among, last_segment, text, variable};

/// An expression that takes data out of something that the next attempt needs.
pub struct Take<'a> {
    pub expr: &'a Expr,
    /// What it takes from, as `keep` names it.
    pub place: String,
    /// Whether that is the attempt's clone of a `mut` argument, and not shared data.
    pub shrinks_argument: bool,
    pub can_be_lost: bool,
}

/// Every take in `body`.
pub fn takes<'a>(body: &'a Body, variables: Variables<'a>, options: &Options) -> Vec<Take<'a>> {
    let mut walk = Walk {
        invocations: &body.invocations,
        ok_can_fail: options.on_ok.is_some(),
        await_can_fail: options.timeout.is_some(),
        variables,
        flow: Flow::default(),
        takes: Vec::new(),
        broken_off: Point::default(),
        break_position: Position::Used,
        known_ok: None,
        is_in_closure: false,
    };
    walk.block(&body.statements, Position::Result);
    for (index, take) in walk.takes.iter_mut().enumerate() {
        take.can_be_lost = walk.flow.can_be_lost(TakeId(index));
    }
    walk.takes
}

/// Where an expression's value comes from.
#[derive(Default)]
struct Traced {
    source: Option<Source>,
    /// The take that it merely passes on. If it is `None` or `Err`, nothing was taken.
    take: Option<TakeId>,
    /// The variable that it merely passes on.
    variable: Option<String>,
}

impl Traced {
    fn to(source: Option<Source>) -> Self {
        Self { source, ..Self::default() }
    }

    /// The value of either of two branches, or of a tuple of both.
    fn or(self, other: Self) -> Self {
        Self::to(self.source.into_iter().chain(other.source).find(Source::is_shared))
    }
}

struct Walk<'a> {
    invocations: &'a Invocations,
    ok_can_fail: bool,
    await_can_fail: bool,
    variables: Variables<'a>,
    flow: Flow,
    takes: Vec<Take<'a>>,
    /// Where the `break`s of the innermost loop were, from which it does not go round again.
    broken_off: Point,
    /// What becomes of the value of a `break`.
    break_position: Position,
    /// The variable whose `is_ok()` is true here.
    known_ok: Option<String>,
    /// Inside a closure or an async block, `return` does not end the attempt.
    is_in_closure: bool,
}

impl<'a> Walk<'a> {
    fn expr(&mut self, expr: &'a Expr, position: Position) -> Traced {
        match bare(expr) {
            Expr::Block(labelled) if labelled.label.is_some() => {
                self.breakable(position, |this| {
                    this.optional(|this| _ = this.block(&labelled.block.stmts, position));
                });
            }
            Expr::Block(inner) => return self.block(&inner.block.stmts, position),
            Expr::Unsafe(inner) => return self.block(&inner.block.stmts, position),
            Expr::If(branching) => return self.if_else(branching, position),
            Expr::Match(branching) => return self.match_arms(branching, position),
            Expr::Loop(endless) => {
                self.breakable(position, |this| this.repeated(&endless.body, |_| {}));
            }
            Expr::Macro(invocation) => self.invocation(&invocation.mac, position),
            Expr::Return(exit) if !self.is_in_closure => {
                if let Some(result) = &exit.expr {
                    self.expr(result, Position::Result);
                }
                self.flow.leave();
            }
            Expr::Break(exit) => {
                if let Some(value) = &exit.expr {
                    self.expr(value, self.break_position);
                }
                self.flow.join(self.broken_off);
                self.broken_off = self.flow.leave();
            }
            // The closure runs only on a success, after which nothing can fail.
            Expr::MethodCall(call)
                if position == Position::Result
                    && !self.ok_can_fail
                    && (call.method == "map" || call.method == "inspect") =>
            {
                self.expr(&call.receiver, position);
                call.args.iter().for_each(|operand| self.visit_expr(operand));
            }
            operation => {
                let value = self.operation(operation, position);
                if self.can_fail(operation, position) {
                    self.fail_with(&value);
                }
                return value;
            }
        }
        Traced::default()
    }

    /// Walks an expression that does not choose where its own value comes from.
    fn operation(&mut self, expr: &'a Expr, position: Position) -> Traced {
        match expr {
            Expr::Path(path) => {
                let variable = variable(expr);
                let name = variable.clone().unwrap_or_else(|| last_segment(&path.path));
                if variable.is_some() {
                    self.variables.read(&name, None);
                }
                return Traced { source: self.variables.source(&name), take: None, variable };
            }
            Expr::Field(field) => return Traced::to(self.field(field)),
            Expr::Reference(reference) => {
                return Traced::to(self.source(&reference.expr).map(Source::lent));
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                return Traced::to(self.source(&unary.expr));
            }
            Expr::Index(index) => {
                let source = self.source(&index.expr).map(Source::item);
                self.visit_expr(&index.index);
                return Traced::to(source);
            }
            Expr::Await(syn::ExprAwait { base: inner, .. })
            | Expr::Try(syn::ExprTry { expr: inner, .. }) => {
                let value = self.expr(inner, Position::Checked);
                return Traced { source: value.source.map(Source::unwrapped), ..value };
            }
            Expr::Tuple(tuple) => {
                let elements = tuple.elems.iter().map(|element| self.expr(element, Position::Used));
                return elements.fold(Traced::default(), Traced::or);
            }
            Expr::MethodCall(call) => return self.method_call(expr, call, position),
            Expr::Call(call) => return self.call(expr, call, position),
            Expr::Assign(assign) => {
                self.visit_expr(&assign.right);
                self.overwrite(expr, &assign.left, &assign.right);
            }
            Expr::Let(test) => {
                let matched = self.expr(&test.expr, Position::Used);
                self.declare(&test.pat, matched.source.as_ref());
                let take = matched.take.filter(|_| matches_all_data(&test.pat));
                return Traced { take, ..Traced::default() };
            }
            Expr::While(repeated) => {
                self.repeated(&repeated.body, |this| this.visit_expr(&repeated.cond));
            }
            Expr::ForLoop(each) => {
                let items = self.source(&each.expr).map(Source::item);
                self.note_stream(&each.expr, streams::of_loop(&each.expr));
                self.repeated(&each.body, |this| this.declare(&each.pat, items.as_ref()));
            }
            Expr::Closure(_) => _ = self.operand(expr, None),
            Expr::Async(future) => self.closure(|this| this.visit_block(&future.block)),
            _ => visit::visit_expr(self, expr),
        }
        Traced::default()
    }

    fn source(&mut self, expr: &'a Expr) -> Option<Source> {
        self.expr(expr, Position::Used).source
    }

    fn field(&mut self, field: &'a ExprField) -> Option<Source> {
        let base = match variable(&field.base) {
            Some(name) => {
                self.variables.read(&name, Some(&field.member.to_token_stream().to_string()));
                self.variables.source(&name)
            }
            None => self.source(&field.base),
        };
        Some(base?.field(field))
    }

    fn method_call(
        &mut self,
        expr: &'a Expr,
        call: &'a ExprMethodCall,
        position: Position,
    ) -> Traced {
        // In `client.remove(key).map_err(..)?`, it is the request that is checked.
        let is_checked = position == Position::Checked
            && call.method == "map_err"
            && matches!(bare(&call.receiver), Expr::MethodCall(_));
        let receiver =
            self.expr(&call.receiver, if is_checked { position } else { Position::Used });
        let source = receiver.source.clone().map(|receiver| receiver.method(call));

        // `LocalKey::with_borrow_mut` and its like hand a closure what they open.
        let lent =
            if call.method.to_string().starts_with("with") { &source } else { &receiver.source };
        let mut operands = call.args.iter().map(|operand| self.operand(operand, lent.as_ref()));
        let first = operands.next().flatten();
        operands.for_each(drop);

        if is_adapter(call) {
            return Traced { source, ..receiver };
        }
        if is_among(&call.method.to_string(), "send write_all seek rewind") {
            self.variables.send_on(&call.receiver);
        }
        if let Some(take) = self.note_stream(expr, streams::of_method(call)) {
            return Traced {
                source,
                take: streams::is_one_read(call).then_some(take),
                variable: None,
            };
        }
        let take = Taking::of_method(call, position).and_then(|taking| {
            let ends = if taking.method.is_some() {
                (receiver.source, None)
            } else {
                (first, receiver.source)
            };
            self.note(expr, &taking, ends, position)
        });
        Traced { source, take, variable: None }
    }

    fn call(&mut self, expr: &'a Expr, call: &'a ExprCall, position: Position) -> Traced {
        self.visit_expr(&call.func);
        let mut operands = call.args.iter().map(|operand| self.source(operand));
        let (first, second) = (operands.next().flatten(), operands.next().flatten());
        operands.for_each(drop);
        self.note_stream(expr, streams::of_call(call));
        let take = Taking::of_call(call)
            .and_then(|taking| self.note(expr, &taking, (first.clone(), second), position));
        Traced { source: Source::of_call(call, first), take, variable: None }
    }

    /// Walks the `place` that the assignment `expr` gives a new `value`.
    fn overwrite(&mut self, expr: &'a Expr, place: &'a Expr, value: &Expr) {
        if let Expr::Tuple(places) = place {
            return places.elems.iter().for_each(|place| self.overwrite(expr, place, value));
        }
        let source = self.source(place);
        let is_local = variable(place).is_some_and(|name| self.variables.is_local(&name));
        if is_empty_collection(value, self.invocations) && !is_local {
            self.note(expr, &Taking::new(place, Way::Resets), (source, None), Position::Discarded);
        } else if !extends_text(value) {
            self.note(expr, &Taking::new(place, Way::Overwrites), (source, None), Position::Used);
        }
    }

    /// Walks an operand of a method. If that is a closure, its parameters lead to `lent`.
    fn operand(&mut self, operand: &'a Expr, lent: Option<&Source>) -> Option<Source> {
        let Expr::Closure(closure) = bare(operand) else { return self.source(operand) };
        let lent = lent.cloned().map(Source::item);
        self.closure(|this| {
            closure.inputs.iter().for_each(|input| this.declare(input, lent.as_ref()));
            this.visit_expr(&closure.body);
        });
        None
    }

    /// Notes `taking` if the next attempt would miss its data, given the sources of its two ends.
    fn note(
        &mut self,
        expr: &'a Expr,
        taking: &Taking<'_>,
        (from, to): (Option<Source>, Option<Source>),
        position: Position,
    ) -> Option<TakeId> {
        let source = self.variables.victim(taking, from, to)?;
        let shrinks_argument = source.is_mut_argument() && taking.way != Way::Receives;
        // What one attempt has sent and discarded is back in the next one's clone.
        let is_discarded =
            position == Position::Discarded && taking.to.is_none() && !shrinks_argument;
        self.takes.push(Take { expr, place: source.place, shrinks_argument, can_be_lost: false });
        Some(self.flow.take(is_discarded, self.known_ok.clone()))
    }

    /// Notes that `expr` reads from `stream`, if that is one of the variables around a block.
    fn note_stream(&mut self, expr: &'a Expr, stream: Option<&Expr>) -> Option<TakeId> {
        let source = self.variables.captured(&variable(stream?)?)?;
        self.note(expr, &Taking::new(stream?, Way::Receives), (Some(source), None), Position::Used)
    }

    fn can_fail(&self, expr: &Expr, position: Position) -> bool {
        match expr {
            Expr::Try(_) => true,
            Expr::Await(_) if self.await_can_fail => true,
            _ if position != Position::Result => false,
            Expr::Call(call) if callee_name(&call.func) == "Ok" => self.ok_can_fail,
            _ => true,
        }
    }

    /// The attempt can end here with `value` as its failure, in which case that holds no data.
    fn fail_with(&mut self, value: &Traced) {
        let is_undone = self.flow.undo(value.take);
        self.flow.may_fail(&value.variable.clone().map_or(Exempt::Nothing, Exempt::UnderOk));
        if let Some(take) = value.take.filter(|_| is_undone) {
            self.flow.hold(take);
        }
    }

    fn block(&mut self, statements: &'a [Stmt], position: Position) -> Traced {
        let scope = self.variables.locals.open();
        let mut value = Traced::default();
        for (index, statement) in statements.iter().enumerate() {
            let is_last = index + 1 == statements.len();
            match statement {
                Stmt::Expr(expr, None) if is_last => value = self.expr(expr, position),
                Stmt::Expr(expr, _) => _ = self.expr(expr, Position::Discarded),
                Stmt::Macro(last) if is_last && position == Position::Result => {
                    self.invocation(&last.mac, position);
                }
                Stmt::Macro(statement) if statement.semi_token.is_some() || !is_last => {
                    self.invocation(&statement.mac, Position::Discarded);
                }
                other => self.visit_stmt(other),
            }
        }
        self.variables.locals.close(scope);
        Traced::to(value.source)
    }

    fn if_else(&mut self, branching: &'a ExprIf, position: Position) -> Traced {
        let scope = self.variables.locals.open();
        let condition = self.expr(&branching.cond, Position::Used);
        let fork = self.flow.here;

        let outer = self.known_ok.clone();
        if let Expr::MethodCall(test) = &*branching.cond {
            if test.method == "is_ok" {
                self.known_ok = variable(&test.receiver);
            }
        }
        let value = self.block(&branching.then_branch.stmts, position);
        self.known_ok = outer;
        self.variables.locals.close(scope);

        let after_then = mem::replace(&mut self.flow.here, fork);
        if matches!(*branching.cond, Expr::Let(_)) {
            self.flow.undo(condition.take);
        }
        let otherwise =
            branching.else_branch.as_ref().map(|(_, otherwise)| self.expr(otherwise, position));
        self.flow.join(after_then);
        value.or(otherwise.unwrap_or_default())
    }

    fn match_arms(&mut self, branching: &'a ExprMatch, position: Position) -> Traced {
        let matched = self.expr(&branching.expr, Position::Used);
        let fork = self.flow.leave();
        let mut value = Traced::default();
        for arm in &branching.arms {
            let after_others = mem::replace(&mut self.flow.here, fork);
            if matches_no_data(&arm.pat) {
                self.flow.undo(matched.take);
            }
            let scope = self.variables.locals.open();
            self.declare(&arm.pat, matched.source.as_ref());
            value = value.or(self.expr(&arm.body, position));
            self.variables.locals.close(scope);
            self.flow.join(after_others);
        }
        value
    }

    /// Walks a loop, each round of which opens with `head`.
    fn repeated(&mut self, body: &'a Block, head: impl FnOnce(&mut Self)) {
        let failures = self.flow.failures;
        self.optional(|this| {
            let scope = this.variables.locals.open();
            head(this);
            this.block(&body.stmts, Position::Discarded);
            this.variables.locals.close(scope);
            if this.flow.failures > failures {
                this.flow.may_fail(&Exempt::Discarded);
            }
        });
    }

    /// Walks code that may be left by a `break`, or not run at all.
    fn optional(&mut self, walk: impl FnOnce(&mut Self)) {
        let (before, outer) = (self.flow.here, mem::take(&mut self.broken_off));
        walk(self);
        self.flow.join(before);
        self.flow.join(mem::replace(&mut self.broken_off, outer));
    }

    /// Walks a loop or block from which a `break` carries a value to `position`.
    fn breakable(&mut self, position: Position, walk: impl FnOnce(&mut Self)) {
        let outer = self.break_position;
        if position == Position::Result {
            self.break_position = position;
        }
        walk(self);
        self.break_position = outer;
    }

    fn closure(&mut self, walk: impl FnOnce(&mut Self)) {
        let (scope, outer) =
            (self.variables.locals.open(), mem::replace(&mut self.is_in_closure, true));
        walk(self);
        self.is_in_closure = outer;
        self.variables.locals.close(scope);
    }

    /// Declares a pattern's variables, and walks its guard.
    fn declare(&mut self, pat: &'a Pat, matched: Option<&Source>) {
        self.variables.declare(pat, matched);
        self.visit_pat(pat);
    }

    fn invocation(&mut self, invocation: &Macro, position: Position) {
        let Some(invocation) = self.invocations.get(invocation) else { return };
        let mut branches = Vec::new();
        for piece in &invocation.pieces {
            if let Piece::Branch(branch) = piece {
                branches.push(&**branch);
            }
        }
        self.pieces(&invocation.pieces);
        if !branches.is_empty() {
            self.select(&branches, position);
        } else if position == Position::Result || matches!(&*invocation.name, "bail" | "ensure") {
            self.flow.may_fail(&Exempt::Nothing);
        }
    }

    /// A macro is taken to run its operands in order, though any of them may be left out.
    fn pieces(&mut self, pieces: &'a [Piece]) {
        let scope = self.variables.locals.open();
        for (index, piece) in pieces.iter().enumerate() {
            let before = &pieces[..index];
            match piece {
                Piece::Expr(operand) | Piece::Named(_, operand) => {
                    let is_statement = pieces.get(index + 1).is_some_and(|next| next.is_punct(';'));
                    self.macro_operand(
                        operand,
                        if is_statement { Position::Discarded } else { Position::Used },
                    );
                }
                Piece::Declaration(statement) => self.visit_stmt(statement),
                Piece::Group(_, inside) => self.pieces(inside),
                Piece::Token(TokenTree::Ident(name)) if !ends_in_dot(before) => {
                    self.variables.read(&text(name), None);
                }
                // `?name` is a field in a log macro, and a `?` after an operand is the operator.
                Piece::Token(_) if piece.is_punct('?') => {
                    if let Some(Piece::Group(..) | Piece::Token(TokenTree::Ident(_))) =
                        before.last()
                    {
                        self.flow.may_fail(&Exempt::Nothing);
                    }
                }
                Piece::Token(_) | Piece::Branch(_) => {}
            }
        }
        self.variables.locals.close(scope);
    }

    fn macro_operand(&mut self, operand: &'a Expr, position: Position) {
        if let Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. }) = bare(operand) {
            self.format_string(&format.token());
        }
        let before = self.flow.here;
        self.expr(operand, position);
        self.flow.join(before);
    }

    fn format_string(&mut self, literal: &Literal) {
        for name in captured_names(literal) {
            self.variables.read(&name, None);
        }
    }

    /// All events are set up, but only the one whose handler runs has received anything.
    fn select(&mut self, branches: &[&'a Branch], position: Position) {
        let mut events = Vec::new();
        for branch in branches {
            self.pieces(&branch.condition);
            let mut event = self.event(branch);
            event.take = event.take.filter(|&take| self.flow.undo(Some(take)));
            events.push(event);
        }
        if self.await_can_fail {
            self.flow.may_fail(&Exempt::Nothing);
        }

        let fork = self.flow.leave();
        for (branch, event) in branches.iter().zip(events) {
            let after_others = mem::replace(&mut self.flow.here, fork);
            let scope = self.variables.locals.open();
            if let Some(take) = event.take {
                self.flow.hold(take);
            }
            if let Some((pattern, _)) = &branch.pattern {
                if matches_no_data(pattern) {
                    self.flow.undo(event.take);
                }
                self.declare(pattern, event.source.map(Source::unwrapped).as_ref());
            }
            self.expr(&branch.handler, position);
            self.variables.locals.close(scope);
            self.flow.join(after_others);
        }
    }

    fn event(&mut self, branch: &'a Branch) -> Traced {
        match &branch.event {
            // Crossbeam's `recv(channel) -> message`.
            Some(event @ Expr::Call(call))
                if branch.pattern.is_none()
                    && call.args.len() == 1
                    && callee_name(&call.func) == "recv" =>
            {
                let (channel, position) = (&call.args[0], Position::Used);
                let ends = (self.source(channel), None);
                let take = self.note(event, &Taking::new(channel, Way::Receives), ends, position);
                Traced { take, ..Traced::default() }
            }
            Some(event) => self.expr(event, Position::Checked),
            None => Traced::default(),
        }
    }
}

impl<'a> Visit<'a> for Walk<'a> {
    fn visit_expr(&mut self, expr: &'a Expr) {
        self.expr(expr, Position::Used);
    }

    fn visit_block(&mut self, block: &'a Block) {
        self.block(&block.stmts, Position::Used);
    }

    fn visit_local(&mut self, local: &'a Local) {
        let Some(init) = &local.init else { return self.declare(&local.pat, None) };
        let position = if is_tuple(&local.pat) { Position::Destructured } else { Position::Used };
        let matched = self.expr(&init.expr, position);
        if let Some((_, otherwise)) = &init.diverge {
            let fork = self.flow.here;
            if matches_all_data(&local.pat) {
                self.flow.undo(matched.take);
            }
            self.visit_expr(otherwise);
            self.flow.here = fork;
        }
        self.declare(&local.pat, matched.source.as_ref());
    }

    fn visit_macro(&mut self, invocation: &'a Macro) {
        self.invocation(invocation, Position::Used);
    }

    /// Of the items in a body, only a macro can see its variables.
    fn visit_item(&mut self, item: &'a Item) {
        if let Item::Macro(definition) = item {
            self.optional(|this| this.visit_macro(&definition.mac));
        }
    }
}

fn is_tuple(pat: &Pat) -> bool {
    match pat {
        Pat::Type(typed) => is_tuple(&typed.pat),
        _ => matches!(pat, Pat::Tuple(_)),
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
fn matches_all_data(pat: &Pat) -> bool {
    let Pat::TupleStruct(variant) = pat else { return false };
    let always_matches =
        |inner: &Pat| matches!(inner, Pat::Ident(_) | Pat::Tuple(_) | Pat::Wild(_));
    matches!(&*last_segment(&variant.path), "Some" | "Ok")
        && variant.elems.iter().all(always_matches)
}
