//! What the body does with each argument.
//!
//! Syntax cannot see every move. A wrong guess costs a clone or a compile error, never a result.

use proc_macro2::{Literal, TokenTree};
use syn::visit::{self, Visit};
use syn::{
    Arm, BinOp, Block, Expr, ExprCall, ExprMethodCall, Generics, Item, Lit, Local, Macro, Member,
    Pat, UnOp,
};

use super::scopes::Scopes;
use super::signature;
use crate::input::{
    Argument, Body, Bounds, Branch, Invocation, Invocations, Kind, Piece, bindings, ends_in_dot,
};
use crate::tokens::{bare, callee_name, captured_names, is_among, place_root, text, variable};

/// Macros that take their operands by reference.
const BORROWING: &str = "format format_args print println eprint eprintln write writeln panic todo \
                         unimplemented unreachable matches ensure json log event span trace debug \
                         info warn error params stringify";

/// The methods of a channel's sender that send nothing.
const QUERIES: &str = "closed is_closed is_disconnected capacity max_capacity len is_empty is_full \
                       receiver_count";

/// What the body does with an argument.
#[derive(Clone, Default)]
pub struct Usage {
    pub mentions: usize,
    /// How many of those only ask a channel for its state.
    pub queries: usize,
    pub is_moved: bool,
    /// Whether it is moved in some other way than by passing it on.
    pub is_stored: bool,
    pub moves_field: bool,
    /// The fields of it that the body names.
    pub fields: Vec<Member>,
    /// Which of the places that start from its name are moved, counted in the order of the source.
    pub moves: Vec<usize>,
    /// How many such places there are. Those of a variable that shadows it count too.
    places: usize,
    /// The first `drop` of it, or of a field of it.
    pub dropped_by: Option<ExprCall>,
}

/// One `Usage` for each of `arguments`.
pub fn usages(body: &Body, arguments: &[Argument], generics: &Generics) -> Vec<Usage> {
    let mut moves = Moves {
        arguments,
        generics,
        invocations: &body.invocations,
        usages: vec![Usage::default(); arguments.len()],
        locals: Scopes::new(),
        captures_by_move: false,
    };
    for statement in &body.statements {
        moves.visit_stmt(statement);
    }
    moves.usages
}

/// What is done with an expression.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Borrowed,
    /// It is an operand of an unknown macro. A variable may be moved, and a field has to stay a place.
    Unknown,
    PassedOn,
    Stored,
}

impl Use {
    fn stored_if(moves: bool) -> Self {
        if moves { Self::Stored } else { Self::Borrowed }
    }
}

/// Visits each expression once, in the order of the source.
struct Moves<'a> {
    arguments: &'a [Argument],
    generics: &'a Generics,
    invocations: &'a Invocations,
    usages: Vec<Usage>,
    locals: Scopes<()>,
    /// Whether this is inside a `move` closure or block.
    captures_by_move: bool,
}

impl Moves<'_> {
    fn expr(&mut self, expr: &Expr, how: Use) {
        if let Some(root) = place_root(expr) {
            return self.place(expr, &root, how);
        }
        match bare(expr) {
            Expr::Field(field) => self.expr(&field.base, Use::Borrowed),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.expr(&unary.expr, Use::Borrowed);
            }
            Expr::Reference(reference) => self.expr(&reference.expr, Use::Borrowed),
            Expr::RawAddr(address) => self.expr(&address.expr, Use::Borrowed),
            Expr::Cast(cast) => self.expr(&cast.expr, Use::Borrowed),
            Expr::Index(index) => {
                self.expr(&index.expr, Use::Borrowed);
                self.expr(&index.index, Use::Stored);
            }
            Expr::Assign(assign) => {
                self.expr(&assign.left, Use::Borrowed);
                self.expr(&assign.right, Use::Stored);
            }
            Expr::Binary(binary) => {
                let moves = !compares(binary.op);
                self.expr(&binary.left, Use::stored_if(moves && !assigns(binary.op)));
                self.expr(&binary.right, Use::stored_if(moves));
            }
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Call(call) => self.call(call),
            Expr::Let(test) => {
                self.expr(&test.expr, Use::stored_if(moves_out(&test.pat)));
                self.declare(&test.pat);
            }
            Expr::If(branching) => {
                self.scoped(|this| {
                    this.visit_expr(&branching.cond);
                    this.visit_block(&branching.then_branch);
                });
                if let Some((_, otherwise)) = &branching.else_branch {
                    self.visit_expr(otherwise);
                }
            }
            Expr::Match(branching) => {
                let moves = branching.arms.iter().any(|arm| moves_out(&arm.pat));
                self.expr(&branching.expr, Use::stored_if(moves));
                branching.arms.iter().for_each(|arm| self.arm(arm));
            }
            Expr::While(repeated) => self.scoped(|this| this.visit_expr_while(repeated)),
            Expr::ForLoop(each) => {
                self.visit_expr(&each.expr);
                self.scoped(|this| {
                    this.declare(&each.pat);
                    this.visit_block(&each.body);
                });
            }
            Expr::Closure(closure) => self.captured(closure.capture.is_some(), |this| {
                closure.inputs.iter().for_each(|input| this.declare(input));
                this.visit_expr(&closure.body);
            }),
            Expr::Async(future) => {
                self.captured(future.capture.is_some(), |this| this.visit_block(&future.block));
            }
            other => visit::visit_expr(self, other),
        }
    }

    /// Notes a use of the variable `root`, or of a part of it such as `request.body`.
    fn place(&mut self, place: &Expr, root: &str, how: Use) {
        let is_whole = variable(place).is_some();
        self.mention(root, if is_whole { how } else { Use::Borrowed });

        let Some(index) = self.position(root) else { return };
        let usage = &mut self.usages[index];
        let number = usage.places;
        usage.places += 1;
        if self.locals.get(root).is_some() {
            return;
        }
        usage.fields.extend(first_field(place).cloned());
        // `request.body` may be a move or a copy. Cloning just that field is right for both.
        if matches!(how, Use::PassedOn | Use::Stored) {
            usage.moves_field |= !is_whole;
            usage.moves.push(number);
        }
    }

    fn mention(&mut self, name: &str, how: Use) {
        let Some(index) = self.position(name) else { return };
        let usage = &mut self.usages[index];
        if self.locals.get(name).is_none() {
            usage.mentions += 1;
            usage.is_moved |= how != Use::Borrowed || self.captures_by_move;
            usage.is_stored |= how == Use::Stored;
        } else if self.arguments[index].is_changeable() {
            // Under `macro_rules!`, equal names may be different variables. To miss a change is unsafe.
            usage.mentions += 1;
        }
    }

    fn method_call(&mut self, call: &ExprMethodCall) {
        let method = call.method.to_string();
        if let Some(index) = variable(&call.receiver).and_then(|name| self.visible(&name)) {
            self.usages[index].queries += usize::from(is_among(&method, QUERIES));
        }
        let receiver = self.argument(&call.receiver);
        let is_used_up =
            self.bounds(&call.receiver).is_some_and(|bounds| signature::is_used_up(&bounds));
        let moves = consumes(&method, receiver.map(|argument| argument.kind))
            || is_used_up && !is_among(&method, "clone len size_hint");
        self.expr(&call.receiver, Use::stored_if(moves));
        call.args.iter().for_each(|operand| self.expr(operand, Use::PassedOn));
    }

    fn call(&mut self, call: &ExprCall) {
        let is_called_once = self
            .bounds(&call.func)
            .is_some_and(|bounds| bounds.find("FnOnce AsyncFnOnce").is_some());
        self.expr(&call.func, Use::stored_if(is_called_once));
        if call.args.len() == 1 && callee_name(&call.func) == "drop" {
            let dropped = place_root(&call.args[0]).and_then(|root| self.visible(&root));
            if let Some(index) = dropped {
                self.usages[index].dropped_by.get_or_insert_with(|| call.clone());
            }
        }
        call.args.iter().for_each(|operand| self.expr(operand, Use::PassedOn));
    }

    fn arm(&mut self, arm: &Arm) {
        self.scoped(|this| {
            this.declare(&arm.pat);
            this.visit_expr(&arm.body);
        });
    }

    /// Visits what stands inside a macro, which does `how` with its operands.
    fn pieces(&mut self, pieces: &[Piece], how: Use) {
        let scope = self.locals.open();
        for (index, piece) in pieces.iter().enumerate() {
            // What stands ahead of a `:` is a key, and ahead of a `.` is a receiver.
            let next = pieces.get(index + 1);
            let stays = next.is_some_and(|next| next.is_punct(':') || next.is_punct('.'));
            let how = if stays { Use::Borrowed } else { how };
            let before = &pieces[..index];
            match piece {
                Piece::Expr(operand) | Piece::Named(_, operand) => self.operand(operand, how),
                Piece::Declaration(statement) => self.visit_stmt(statement),
                Piece::Branch(branch) => self.branch(branch),
                Piece::Group(_, inside) => {
                    let is_move = before.last().is_some_and(|last| last.is_word("move"));
                    self.captured(is_move, |this| this.pieces(inside, how));
                }
                Piece::Token(TokenTree::Ident(name)) if !ends_in_dot(before) => {
                    self.mention(&text(name), how);
                }
                Piece::Token(TokenTree::Literal(literal)) => self.format_string(literal),
                Piece::Token(_) => {}
            }
        }
        self.locals.close(scope);
    }

    fn operand(&mut self, operand: &Expr, how: Use) {
        match bare(operand) {
            Expr::Lit(literal) => {
                if let Lit::Str(format) = &literal.lit {
                    self.format_string(&format.token());
                }
            }
            // As in `json!([a, b])`.
            Expr::Array(list) if how == Use::Borrowed => {
                list.elems.iter().for_each(|element| self.operand(element, how));
            }
            _ => self.expr(operand, how),
        }
    }

    fn branch(&mut self, branch: &Branch) {
        if let Some(event) = &branch.event {
            self.expr(event, Use::Unknown);
        }
        self.pieces(&branch.condition, Use::Borrowed);
        self.scoped(|this| {
            if let Some((pattern, _)) = &branch.pattern {
                this.declare(pattern);
            }
            this.visit_expr(&branch.handler);
        });
    }

    fn format_string(&mut self, literal: &Literal) {
        for name in captured_names(literal) {
            self.mention(&name, Use::Borrowed);
        }
    }

    /// Declares a pattern's variables, and visits its guard.
    fn declare(&mut self, pat: &Pat) {
        for binding in bindings(pat) {
            self.locals.declare(text(&binding.ident), ());
        }
        self.visit_pat(pat);
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let scope = self.locals.open();
        visit(self);
        self.locals.close(scope);
    }

    /// Visits a closure or an async block.
    fn captured(&mut self, is_move: bool, visit: impl FnOnce(&mut Self)) {
        let outer = self.captures_by_move;
        self.captures_by_move |= is_move;
        self.scoped(visit);
        self.captures_by_move = outer;
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.arguments.iter().position(|argument| argument.text == name)
    }

    /// The position of the argument called `name`, unless a local shadows it here.
    fn visible(&self, name: &str) -> Option<usize> {
        self.position(name).filter(|_| self.locals.get(name).is_none())
    }

    /// The argument that `expr` is, if it is one.
    fn argument(&self, expr: &Expr) -> Option<&Argument> {
        self.arguments.get(self.visible(&variable(expr)?)?)
    }

    /// The bounds of `expr`, if it is an argument of a generic type.
    fn bounds(&self, expr: &Expr) -> Option<Bounds<'_>> {
        Bounds::of(self.argument(expr)?.ty.as_ref()?, self.generics)
    }
}

impl Visit<'_> for Moves<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.expr(expr, Use::Stored);
    }

    fn visit_block(&mut self, block: &Block) {
        self.scoped(|this| visit::visit_block(this, block));
    }

    fn visit_local(&mut self, local: &Local) {
        if let Some(init) = &local.init {
            self.expr(&init.expr, Use::stored_if(moves_out(&local.pat)));
            if let Some((_, otherwise)) = &init.diverge {
                self.visit_expr(otherwise);
            }
        }
        self.declare(&local.pat);
    }

    fn visit_macro(&mut self, invocation: &Macro) {
        if let Some(invocation) = self.invocations.get(invocation) {
            self.pieces(&invocation.pieces, use_of_operands(invocation));
        }
    }

    /// Of the items in a body, only a macro can see its variables.
    fn visit_item(&mut self, item: &Item) {
        if let Item::Macro(definition) = item {
            self.visit_macro(&definition.mac);
        }
    }
}

fn use_of_operands(Invocation { name, pieces }: &Invocation) -> Use {
    let has_format =
        matches!(pieces.first(), Some(Piece::Expr(first)) if matches!(**first, Expr::Lit(_)));
    let borrows = is_among(name, BORROWING)
        || name.contains("assert")
        || name.ends_with("_span")
        || name.starts_with("query")
        || has_format && is_among(name, "anyhow bail eyre");
    match name.as_str() {
        _ if borrows => Use::Borrowed,
        "vec" => Use::Stored,
        _ => Use::Unknown,
    }
}

/// The `a` of `variable.a.b`.
fn first_field(place: &Expr) -> Option<&Member> {
    match bare(place) {
        Expr::Field(field) if variable(&field.base).is_some() => Some(&field.member),
        Expr::Field(field) => first_field(&field.base),
        Expr::Unary(deref) => first_field(&deref.expr),
        _ => None,
    }
}

fn moves_out(pat: &Pat) -> bool {
    bindings(pat).iter().any(|binding| binding.by_ref.is_none())
}

fn compares(operator: BinOp) -> bool {
    use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
    matches!(operator, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

fn assigns(operator: BinOp) -> bool {
    matches!(
        operator,
        BinOp::AddAssign(_)
            | BinOp::SubAssign(_)
            | BinOp::MulAssign(_)
            | BinOp::DivAssign(_)
            | BinOp::RemAssign(_)
            | BinOp::BitXorAssign(_)
            | BinOp::BitAndAssign(_)
            | BinOp::BitOrAssign(_)
            | BinOp::ShlAssign(_)
            | BinOp::ShrAssign(_)
    )
}

/// Whether a method's name says that it takes `self`.
fn consumes(method: &str, receiver: Option<Kind>) -> bool {
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| method.starts_with(prefix));
    if matches!(method, "into" | "try_into" | "expect")
        || starts_with(&["into_", "try_into_", "unwrap", "ok_or", "and_then", "map_or"])
    {
        return true;
    }
    receiver == Some(Kind::Wrapper)
        && (starts_with(&["map", "and", "or", "ok", "filter", "zip", "flatten", "transpose"])
            || method.ends_with("_and")
            || method.ends_with("_or"))
}
