//! Walks the body to learn what it does with each argument.
//!
//! Syntax cannot see every move. A wrong guess costs a clone or a compile error, never a result.

use std::mem;

use proc_macro2::{Group, Ident, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::token::Brace;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, ExprCall, Item, Local, Macro, Pat, Stmt, UnOp};

use crate::check::hazards::{self, Hazards};
use crate::errors::{Errors, fail};
use crate::expand::arguments as prologue;
use crate::input::arguments::{Argument, Kind, bindings};
use crate::options::Options;
use crate::tokens::{any_token, bare, braced, callee_name, last_segment};

/// Fills in each argument's usage and reports hazards. Returns `body`, with a clone wherever it
/// moves a field out of an argument.
///
/// # Errors
///
/// The body drops an argument, which no loop around it could compile.
pub fn analyze(
    body: Group,
    arguments: &mut [Argument],
    options: &Options,
    errors: &mut Errors,
) -> syn::Result<Group> {
    if is_harmless(&body, arguments) {
        return Ok(body);
    }
    // A body that does not parse is being typed, or is newer than `syn`. It must still retry.
    let stmts = (Block::parse_within.parse2(body.stream()))
        .unwrap_or_else(|_| vec![Stmt::Expr(Expr::Verbatim(body.stream()), None)]);
    let mut block = Block { brace_token: Brace(body.span()), stmts };
    let mut walk = Walk::new(arguments, options);
    walk.block(&mut block, Position::Result);
    walk.hazards.report(errors);
    if let Some((call, name)) = walk.dropped {
        let message = format!(
            "`{name}` has to outlive this attempt, for the next one, so this `drop` would not \
             release it; take `{name}` by reference, and drop it in the caller"
        );
        return fail(call, message);
    }

    // Only now is it known which arguments are cloned whole, and so need no more.
    if !arguments.iter().any(|argument| prologue::clones_fields(argument, options)) {
        return Ok(body);
    }
    let mut walk = Walk::new(arguments, options);
    walk.rewrites = true;
    walk.block(&mut block, Position::Result);
    let stmts = block.stmts;
    Ok(braced(quote!(#(#stmts)*), body.span()))
}

/// Whether the walk can be skipped, which saves most functions the time to parse their bodies.
fn is_harmless(body: &Group, arguments: &[Argument]) -> bool {
    arguments.iter().all(|argument| argument.kind == Kind::Copied && argument.mutability.is_none())
        && !any_token(
            body.stream(),
            &|token| matches!(token, TokenTree::Ident(word) if hazards::LOCKS.contains(&word.to_string().as_str())),
        )
}

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Used,
    Discarded,
    /// It is the attempt's result.
    Result,
}

pub(super) struct Walk<'a> {
    pub(super) arguments: &'a mut [Argument],
    pub(super) options: &'a Options,
    /// The locals in scope, each with the argument whose shared data it borrows, if any.
    pub(super) locals: Vec<(String, Option<usize>)>,
    pub(super) hazards: Hazards,
    dropped: Option<(ExprCall, String)>,
    closure: Option<Capture>,
    pub(super) break_position: Position,
    /// The shared data that a method is called on, for the parameters of a closure passed to it.
    receiver_source: Option<usize>,
    pub(super) rewrites: bool,
}

/// How the closures and async blocks around an expression capture.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Capture {
    AsNeeded,
    Move,
}

impl<'a> Walk<'a> {
    fn new(arguments: &'a mut [Argument], options: &'a Options) -> Self {
        Self {
            arguments,
            options,
            locals: Vec::new(),
            hazards: Hazards::default(),
            dropped: None,
            closure: None,
            break_position: Position::Used,
            receiver_source: None,
            rewrites: false,
        }
    }

    /// Notes a use of the variable `name`, and returns the argument that it is, if any.
    pub(super) fn mention(&mut self, name: &str, moves: bool) -> Option<&mut Argument> {
        let is_shadowed = self.locals.iter().any(|(local, _)| local == name);
        let argument = self.arguments.iter_mut().find(|argument| argument.text == name)?;
        // Under `macro_rules!`, equal names may be different variables. To miss a change is unsafe.
        argument.usage.mentioned |= !is_shadowed || argument.mutability.is_some();
        argument.usage.moved |= !is_shadowed && (moves || self.closure == Some(Capture::Move));
        (!is_shadowed).then_some(argument)
    }

    pub(super) fn declare(&mut self, pat: &mut Pat, source: Option<usize>) {
        self.locals.extend(bindings(pat).iter().map(|binding| (text(&binding.ident), source)));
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
                this.hazards.may_fail();
            }
        });
    }

    /// Walks an expression that is only borrowed.
    pub(super) fn place(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(_) => _ = variable(expr).map(|name| self.mention(&name, false)),
            Expr::Field(inner) => self.place(&mut inner.base),
            Expr::Paren(inner) => self.place(&mut inner.expr),
            Expr::Group(inner) => self.place(&mut inner.expr),
            Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => self.place(&mut inner.expr),
            _ => self.value(expr, Position::Used),
        }
    }

    pub(super) fn operand(&mut self, expr: &mut Expr, moves: bool) {
        if moves { self.value(expr, Position::Used) } else { self.place(expr) }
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
            Expr::Return(exit) if self.closure.is_none() => {
                exit.expr.iter_mut().for_each(|result| self.value(result, Position::Result));
                return self.hazards.taken.clear();
            }
            Expr::Break(exit) => {
                exit.expr.iter_mut().for_each(|value| self.value(value, self.break_position));
                return self.hazards.leaving.append(&mut self.hazards.taken);
            }
            _ => self.operation(expr),
        }

        self.note_take(expr, position == Position::Discarded);
        let may_fail = match expr {
            _ if position == Position::Result => {
                !hazards::is_ok(expr) || self.options.on_ok.is_some()
            }
            Expr::Try(_) => true,
            Expr::Await(_) => self.options.timeout.is_some(),
            _ => false,
        };
        if may_fail {
            self.hazards.may_fail();
        }
    }

    pub(super) fn operation(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(_) => _ = variable(expr).map(|name| self.mention(&name, true)),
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
            Expr::MethodCall(call) => {
                let receiver = variable(&call.receiver).and_then(|name| self.mention(&name, false));
                let consumes = consumes(&call.method.to_string(), receiver.map(|it| it.kind));
                let source = self.scrutinee(&mut call.receiver, consumes);
                let outer = mem::replace(&mut self.receiver_source, source);
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                self.receiver_source = outer;
            }
            Expr::Call(call) => self.call(call),
            Expr::Let(test) => {
                let source = self.scrutinee(&mut test.expr, moves_out(&test.pat));
                self.declare(&mut test.pat, source);
            }
            Expr::ForLoop(each) => {
                let source = self.scrutinee(&mut each.expr, true);
                self.repeated(|this| {
                    this.declare(&mut each.pat, source);
                    this.block(&mut each.body, Position::Discarded);
                });
            }
            Expr::Closure(closure) => self.captured(closure.capture.is_some(), |this| {
                closure
                    .inputs
                    .iter_mut()
                    .for_each(|input| this.declare(input, this.receiver_source));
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
    pub(super) fn field(&mut self, expr: &mut Expr) {
        self.place(expr);
        let (options, rewrites) = (self.options, self.rewrites);
        let Some(argument) = field_root(expr).and_then(|name| self.mention(&name, false)) else {
            return;
        };
        argument.usage.field_moved = true;
        if rewrites && prologue::clones_fields(argument, options) {
            *expr = Expr::Verbatim(prologue::fresh_field(expr));
        }
    }

    pub(super) fn call(&mut self, call: &mut ExprCall) {
        self.place(&mut call.func);
        if call.args.len() == 1 && callee_name(&call.func) == "drop" {
            let dropped = field_root(&call.args[0]).and_then(|name| self.mention(&name, false));
            if let Some(argument) = dropped.filter(|argument| argument.kind.is_by_value()) {
                let name = argument.label().to_owned();
                self.dropped.get_or_insert_with(|| (call.clone(), name));
            }
        }
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
    }

    /// Walks what a pattern is matched against, and returns its [`Self::shared_source`].
    pub(super) fn scrutinee(&mut self, expr: &mut Expr, moves: bool) -> Option<usize> {
        self.operand(expr, moves);
        self.shared_source(expr)
    }

    pub(super) fn captured(&mut self, is_move: bool, walk: impl FnOnce(&mut Self)) {
        let outer = self.closure;
        let is_move = is_move || outer == Some(Capture::Move);
        self.closure = Some(if is_move { Capture::Move } else { Capture::AsNeeded });
        self.scoped(walk);
        self.closure = outer;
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
                self.visit_expr_mut(otherwise);
                self.hazards.taken = before;
            }
        }
        self.declare(&mut local.pat, source);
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
        || starts_with(&["into_", "try_into_", "unwrap"])
        || receiver == Some(Kind::Wrapper)
            && (starts_with(&["map", "and", "or", "ok", "filter", "zip", "flatten", "transpose"])
                || method.ends_with("_and")
                || method.ends_with("_or"))
}
