//! Walks the body to learn what it does with each argument.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    BinOp, Block, Expr, ExprCall, ExprMethodCall, Generics, Item, Local, Macro, Member, Pat, Stmt,
    UnOp,
};

use super::flow::matches_all_data;
use super::hazards::Hazards;
use super::sharing::Source;
use super::{signature, takes};
use crate::input::{Argument, Bounds, Kind, bindings};
use crate::options::Options;
use crate::tokens::{bare, callee_name, is_among, last_segment};

/// What the body does with an argument.
#[derive(Clone, Default)]
pub struct Usage {
    pub mentions: usize,
    pub is_moved: bool,
    /// Whether it is moved in some other way than by passing it on.
    pub is_stored: bool,
    pub moves_field: bool,
    pub fields: Vec<Member>,
}

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Used,
    Discarded,
    /// It is awaited, or has a `?`.
    Checked,
    /// It is the attempt's result.
    Result,
}

/// How a variable is used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Borrowed,
    PassedOn,
    Stored,
}

/// The arguments whose moved fields are to be replaced, and with what.
type Replacing = (Vec<String>, fn(&Expr) -> TokenStream);

pub(super) struct Walk<'a> {
    pub(super) arguments: &'a [Argument],
    pub(super) usages: Vec<Usage>,
    generics: &'a Generics,
    pub(super) options: &'a Options,
    /// The locals in scope, each with the data from outside the attempt that it leads to, if any.
    pub(super) locals: Vec<(String, Option<Source>)>,
    pub(super) hazards: Hazards,
    /// The places that `send` has been called on.
    pub(super) sent_on: Vec<String>,
    pub(super) dropped: Option<(ExprCall, String)>,
    /// Inside a closure or an async block, whether it or one around it is `move`.
    captures_by_move: Option<bool>,
    pub(super) break_position: Position,
    /// What a method is called on, for the parameters of a closure passed to it.
    receiver_source: Option<Source>,
    pub(super) replacing: Option<Replacing>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        arguments: &'a [Argument],
        generics: &'a Generics,
        options: &'a Options,
    ) -> Self {
        Self {
            arguments,
            usages: vec![Usage::default(); arguments.len()],
            generics,
            options,
            locals: Vec::new(),
            hazards: Hazards::default(),
            sent_on: Vec::new(),
            dropped: None,
            captures_by_move: None,
            break_position: Position::Used,
            receiver_source: None,
            replacing: None,
        }
    }

    pub(super) fn body(&mut self, body: &mut Block) {
        self.block(body, Position::Result);
    }

    /// The index of the argument that the variable `name` is here, if it is one.
    fn argument(&self, name: &str) -> Option<usize> {
        let is_shadowed = self.locals.iter().any(|(local, _)| local == name);
        self.arguments.iter().position(|argument| argument.text == name && !is_shadowed)
    }

    pub(super) fn mention(&mut self, name: &str, how: Use) {
        if let Some(usage) = self.argument(name).map(|index| &mut self.usages[index]) {
            usage.mentions += 1;
            usage.is_moved |= how != Use::Borrowed || self.captures_by_move == Some(true);
            usage.is_stored |= how == Use::Stored;
        } else if let Some(index) =
            self.arguments.iter().position(|it| it.text == name && it.is_changeable())
        {
            // Under `macro_rules!`, equal names may be different variables. To miss a change is unsafe.
            self.usages[index].mentions += 1;
        }
    }

    pub(super) fn declare(&mut self, pat: &mut Pat, source: Option<&Source>) {
        for binding in bindings(pat) {
            let source = source.cloned().map(|it| it.bound(binding.mutability.is_some()));
            self.locals.push((text(&binding.ident), source));
        }
        self.visit_pat_mut(pat);
    }

    pub(super) fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.locals.len();
        walk(self);
        self.locals.truncate(outer);
    }

    pub(super) fn block(&mut self, block: &mut Block, position: Position) {
        self.scoped(|this| {
            let count = block.stmts.len();
            for (index, statement) in block.stmts.iter_mut().enumerate() {
                let is_last = index + 1 == count;
                match statement {
                    Stmt::Expr(expr, None) if is_last => this.value(expr, position),
                    Stmt::Expr(expr, _) => this.value(expr, Position::Discarded),
                    other => this.visit_stmt_mut(other),
                }
            }
            if position == Position::Result && matches!(block.stmts.last(), Some(Stmt::Macro(_))) {
                this.hazards.may_fail(None);
            }
        });
    }

    /// Walks an expression that is only borrowed.
    pub(super) fn place(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(_) => _ = variable(expr).map(|name| self.mention(&name, Use::Borrowed)),
            Expr::Field(inner) => {
                if let Some(index) = variable(&inner.base).and_then(|name| self.argument(&name)) {
                    self.usages[index].fields.push(inner.member.clone());
                }
                self.place(&mut inner.base);
            }
            Expr::Paren(inner) => self.place(&mut inner.expr),
            Expr::Group(inner) => self.place(&mut inner.expr),
            Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => self.place(&mut inner.expr),
            _ => self.value(expr, Position::Used),
        }
    }

    pub(super) fn operand(&mut self, expr: &mut Expr, moves: bool) {
        if moves { self.value(expr, Position::Used) } else { self.place(expr) }
    }

    /// Walks an argument of a call.
    pub(super) fn pass_on(&mut self, expr: &mut Expr) {
        match variable(expr) {
            Some(name) => self.mention(&name, Use::PassedOn),
            None => self.value(expr, Position::Used),
        }
    }

    /// Walks an expression whose value is taken.
    pub(super) fn value(&mut self, expr: &mut Expr, position: Position) {
        match expr {
            Expr::Paren(inner) => return self.value(&mut inner.expr, position),
            Expr::Group(inner) => return self.value(&mut inner.expr, position),
            Expr::Block(inner) if inner.label.is_some() => {
                return self.breakable(position, |this| {
                    this.optional(|this| this.block(&mut inner.block, position));
                });
            }
            Expr::Block(inner) => return self.block(&mut inner.block, position),
            Expr::Unsafe(inner) => return self.block(&mut inner.block, position),
            Expr::Loop(inner) => {
                let body = |this: &mut Self| this.block(&mut inner.body, Position::Discarded);
                return self.breakable(position, |this| this.repeated(body));
            }
            Expr::If(branching) => return self.if_else(branching, position),
            Expr::Match(branching) => return self.match_arms(branching, position),
            Expr::Return(exit) if self.captures_by_move.is_none() => {
                exit.expr.iter_mut().for_each(|result| self.value(result, Position::Result));
                return self.hazards.taken.clear();
            }
            Expr::Break(exit) => {
                exit.expr.iter_mut().for_each(|value| self.value(value, self.break_position));
                return self.hazards.leaving.append(&mut self.hazards.taken);
            }
            Expr::Await(syn::ExprAwait { base: inner, .. })
            | Expr::Try(syn::ExprTry { expr: inner, .. }) => {
                self.value(inner, Position::Checked);
            }
            // The closure runs only on a success, after which nothing can fail.
            Expr::MethodCall(call)
                if position == Position::Result
                    && self.options.on_ok.is_none()
                    && (call.method == "map" || call.method == "inspect") =>
            {
                self.value(&mut call.receiver, position);
                return call.args.iter_mut().for_each(|argument| self.pass_on(argument));
            }
            Expr::MethodCall(call)
                if position == Position::Checked
                    && call.method == "map_err"
                    && matches!(bare(&call.receiver), Expr::MethodCall(_)) =>
            {
                self.value(&mut call.receiver, position);
                call.args.iter_mut().for_each(|argument| self.pass_on(argument));
            }
            _ => self.operation(expr),
        }

        self.note_take(expr, position);
        let may_fail = match bare(expr) {
            Expr::Call(call) if position == Position::Result && callee_name(&call.func) == "Ok" => {
                self.options.on_ok.is_some()
            }
            Expr::Try(_) => true,
            Expr::Await(_) if self.options.timeout.is_some() => true,
            _ => position == Position::Result,
        };
        if may_fail {
            if let Some(result) = variable(takes::without_adapters(expr)) {
                self.hazards.found_failed(&result);
            }
            self.hazards.may_fail(self.hazards.passed_on_by(expr));
        }
    }

    pub(super) fn operation(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(_) => _ = variable(expr).map(|name| self.mention(&name, Use::Stored)),
            Expr::Field(_) => self.field(expr),
            Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => self.field(expr),
            Expr::Reference(inner) => self.place(&mut inner.expr),
            Expr::RawAddr(inner) => self.place(&mut inner.expr),
            Expr::Cast(inner) => self.place(&mut inner.expr),
            Expr::Index(inner) => {
                self.place(&mut inner.expr);
                self.visit_expr_mut(&mut inner.index);
            }
            Expr::Assign(assign) => {
                self.visit_expr_mut(&mut assign.right);
                self.place(&mut assign.left);
            }
            Expr::Binary(binary) => {
                use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
                let compares = matches!(binary.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_));
                let assigns =
                    quote::ToTokens::to_token_stream(&binary.op).to_string().ends_with('=');
                self.operand(&mut binary.left, !compares && !assigns);
                self.operand(&mut binary.right, !compares);
            }
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Call(call) => self.call(call),
            Expr::Let(test) => {
                let source = self.scrutinee(&mut test.expr, moves_out(&test.pat));
                self.declare(&mut test.pat, source.as_ref());
            }
            Expr::ForLoop(each) => {
                let source = self.scrutinee(&mut each.expr, true);
                self.repeated(|this| {
                    this.declare(&mut each.pat, source.as_ref());
                    this.block(&mut each.body, Position::Discarded);
                });
            }
            Expr::Closure(closure) => self.captured(closure.capture.is_some(), |this| {
                let source = this.receiver_source.take();
                closure.inputs.iter_mut().for_each(|input| this.declare(input, source.as_ref()));
                this.visit_expr_mut(&mut closure.body);
            }),
            Expr::Async(inner) => self.captured(inner.capture.is_some(), |this| {
                this.block(&mut inner.block, Position::Used);
            }),
            Expr::Verbatim(tokens) => self.invocation("", tokens),
            Expr::While(_) => self.repeated(|this| visit_mut::visit_expr_mut(this, expr)),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// `request.body` may be a move or a copy. Cloning just that field is right for both.
    fn field(&mut self, expr: &mut Expr) {
        self.place(expr);
        let Some(name) = field_root(expr) else { return };
        let Some(index) = self.argument(&name) else { return };
        self.usages[index].moves_field = true;
        if let Some((_, replace)) =
            self.replacing.as_ref().filter(|(owners, _)| owners.contains(&name))
        {
            *expr = Expr::Verbatim(replace(expr));
        }
    }

    /// Whether `expr` is an argument of a generic type with one of these bounds.
    fn has_bounds(&self, expr: &Expr, test: impl Fn(&Bounds<'_>) -> bool) -> bool {
        let argument = variable(expr).and_then(|name| self.argument(&name));
        let ty = argument.and_then(|index| self.arguments[index].ty.as_ref());
        ty.and_then(|ty| Bounds::of(ty, self.generics)).is_some_and(|bounds| test(&bounds))
    }

    fn method_call(&mut self, call: &mut ExprMethodCall) {
        let (method, receiver) = (call.method.to_string(), variable(&call.receiver));
        let receiver =
            receiver.and_then(|name| self.argument(&name)).map(|index| &self.arguments[index]);
        let moves = consumes(&method, receiver.map(|it| it.kind))
            || self.has_bounds(&call.receiver, signature::is_used_up)
                && !is_among(&method, "clone len size_hint");
        self.operand(&mut call.receiver, moves);
        // `LocalKey::with_borrow_mut` and its like hand a closure what they open.
        let source = if method.starts_with("with") {
            self.method_source(call)
        } else {
            self.source(&call.receiver)
        };
        for argument in &mut call.args {
            self.receiver_source.clone_from(&source);
            self.pass_on(argument);
        }
        self.receiver_source = None;
    }

    fn call(&mut self, call: &mut ExprCall) {
        let is_called_once = self.has_bounds(&call.func, |bounds| bounds.find("FnOnce").is_some());
        self.operand(&mut call.func, is_called_once);
        if call.args.len() == 1 && callee_name(&call.func) == "drop" {
            let dropped = field_root(&call.args[0]).and_then(|name| self.argument(&name));
            if let Some(argument) =
                dropped.map(|it| &self.arguments[it]).filter(|it| it.kind.is_by_value())
            {
                self.dropped.get_or_insert_with(|| (call.clone(), argument.label().into()));
            }
        }
        call.args.iter_mut().for_each(|argument| self.pass_on(argument));
    }

    /// Walks what a pattern is matched against, and returns its source.
    pub(super) fn scrutinee(&mut self, expr: &mut Expr, moves: bool) -> Option<Source> {
        self.operand(expr, moves);
        self.source(expr)
    }

    pub(super) fn captured(&mut self, is_move: bool, walk: impl FnOnce(&mut Self)) {
        let by_move = is_move || self.captures_by_move == Some(true);
        let outer = self.captures_by_move.replace(by_move);
        self.scoped(walk);
        self.captures_by_move = outer;
    }
}

impl VisitMut for Walk<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.value(expr, Position::Used);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.block(block, Position::Used);
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let mut source = None;
        if let Some(init) = &mut local.init {
            source = self.scrutinee(&mut init.expr, moves_out(&local.pat));
            if let Some((_, otherwise)) = &mut init.diverge {
                let before = self.hazards.taken.clone();
                let take = self.hazards.passed_on_by(&init.expr);
                self.hazards.found_nothing(take.filter(|_| matches_all_data(&local.pat)));
                self.visit_expr_mut(otherwise);
                self.hazards.taken = before;
            }
        }
        self.declare(&mut local.pat, source.as_ref());
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        self.invocation(&last_segment(&invocation.path), &mut invocation.tokens);
    }

    /// Of the items in a body, only a macro can see its variables.
    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Macro(definition) = item {
            self.visit_macro_mut(&mut definition.mac);
        }
    }
}

pub(super) fn text(name: &Ident) -> String {
    name.unraw().to_string()
}

pub(super) fn variable(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Path(path) => path.path.get_ident().map(text),
        _ => None,
    }
}

fn field_root(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Field(inner) => field_root(&inner.base),
        Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => field_root(&inner.expr),
        other => variable(other),
    }
}

pub(super) fn moves_out(pat: &Pat) -> bool {
    bindings(pat).iter().any(|binding| binding.by_ref.is_none())
}

/// Whether a method's name says that it takes `self`.
pub(super) fn consumes(method: &str, receiver: Option<Kind>) -> bool {
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| method.starts_with(prefix));
    matches!(method, "into" | "try_into" | "expect")
        || starts_with(&["into_", "try_into_", "unwrap", "ok_or", "and_then", "map_or"])
        || receiver == Some(Kind::Wrapper)
            && (starts_with(&["map", "and", "or", "ok", "filter", "zip", "flatten", "transpose"])
                || method.ends_with("_and")
                || method.ends_with("_or"))
}
