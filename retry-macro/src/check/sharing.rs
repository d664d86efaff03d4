//! Which data an expression reaches, and whether a change to it outlives the attempt.

use quote::ToTokens;
use syn::{Block, Expr, ExprMethodCall, Member, Stmt, UnOp};

use super::takes::{self, Taking, Way};
use super::walk::{Position, Usage, Walk, variable};
use crate::input::{bindings, label};
use crate::tokens::{bare, callee_name, field_path, last_segment};

#[derive(Clone)]
pub struct Source {
    /// The argument, field or static, as `keep` names it.
    place: String,
    access: Access,
    /// Whether it is reached through an iterator that the attempt has made.
    is_iterated: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The attempt's own, until a lock or a cell inside it is opened.
    Private,
    /// A clone. That of a channel still shares its messages.
    Clone,
    /// It cannot be changed as it is held, so whatever changes in it is shared, as an `Arc`'s is.
    Immutable,
    /// Behind a unique borrow, a lock or a cell.
    Shared,
}

impl Source {
    fn with(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// The source of a variable that is bound to this.
    pub fn bound(self, is_mut: bool) -> Self {
        match (self.access, is_mut) {
            (Access::Immutable, true) => self.with(Access::Private),
            (Access::Clone, false) => self.with(Access::Immutable),
            _ => self,
        }
    }
}

/// Whether a method or function of this name opens a lock or a cell.
fn opens(name: &str) -> bool {
    name.split('_').any(|word| ["lock", "locked", "guard", "write"].contains(&word))
        || name.ends_with("borrow_mut")
}

/// Whether a method of this name passes a borrow on.
fn passes_on(name: &str) -> bool {
    const STARTS: &str = "unwrap expect ok map_err context with_context project entry or_ \
                          get_or_insert as_ into_iter into_inner enumerate filter find flatten next rev zip";
    name.ends_with("_mut") || STARTS.split(' ').any(|start| name.starts_with(start))
}

impl Walk<'_> {
    pub(super) fn source(&self, expr: &Expr) -> Option<Source> {
        match bare(expr) {
            Expr::Path(path) => {
                self.variable_source(&variable(expr).unwrap_or_else(|| last_segment(&path.path)))
            }
            Expr::Field(inner) => {
                let base = self.source(&inner.base)?;
                let is_direct = place_of(&inner.base).is_some_and(|path| path == base.place);
                Some(Source {
                    place: place_of(expr).filter(|_| is_direct).unwrap_or(base.place),
                    ..base
                })
            }
            Expr::Reference(inner) => self.source(&inner.expr),
            Expr::Index(inner) => self.source(&inner.expr),
            Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => self.source(&inner.expr),
            Expr::Await(syn::ExprAwait { base: inner, .. })
            | Expr::Try(syn::ExprTry { expr: inner, .. }) => {
                let inner = self.source(inner)?;
                Some(if inner.access == Access::Shared {
                    inner
                } else {
                    inner.with(Access::Private)
                })
            }
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => self.block_source(block),
            Expr::If(inner) => {
                let otherwise = inner.else_branch.as_ref().and_then(|(_, it)| self.source(it));
                self.block_source(&inner.then_branch).into_iter().chain(otherwise).find(is_shared)
            }
            // An arm that gives a variable of its own pattern gives a part of what was matched.
            Expr::Match(inner) => (inner.arms.iter())
                .filter_map(|arm| {
                    let root = root_variable(&arm.body)?;
                    let is_bound = bindings(&arm.pat).iter().any(|it| it.ident == root);
                    let is_lent = is_guard(&inner.expr) || variable(&arm.body).is_some();
                    if is_bound {
                        self.source(&inner.expr).filter(|_| is_lent)
                    } else {
                        self.source(&arm.body)
                    }
                })
                .find(is_shared),
            Expr::Tuple(tuple) => {
                tuple.elems.iter().filter_map(|it| self.source(it)).find(is_shared)
            }
            Expr::MethodCall(call) => self.method_source(call),
            Expr::Call(call) => {
                let (name, first) =
                    (callee_name(&call.func), call.args.first().and_then(|it| self.source(it)));
                match (name.as_str(), first) {
                    ("clone", Some(first)) => Some(first.with(Access::Clone)),
                    (name, Some(first)) if opens(name) && call.args.len() == 1 => {
                        Some(first.with(Access::Shared))
                    }
                    (name, Some(first)) if name.ends_with("_mut") => Some(first),
                    ("" | "new" | "default" | "from" | "with_capacity", _) => None,
                    // It may return a static.
                    _ => Some(Source { place: name, access: Access::Private, is_iterated: false }),
                }
            }
            _ => None,
        }
    }

    fn block_source(&self, block: &Block) -> Option<Source> {
        match &block.stmts[..] {
            [Stmt::Expr(only, None)] => self.source(only),
            _ => None,
        }
    }

    fn variable_source(&self, name: &str) -> Option<Source> {
        if let Some((_, source)) = self.locals.iter().rfind(|(local, _)| local == name) {
            return source.clone();
        }
        let (place, access) = match self.arguments.iter().find(|it| it.text == name) {
            Some(it) if it.kind.is_unique_borrow() => (it.label(), Access::Shared),
            Some(it) if it.is_changeable() => (it.label(), Access::Clone),
            Some(it) => (it.label(), Access::Immutable),
            None if !name.contains(char::is_lowercase) => (name, Access::Immutable),
            None => return None,
        };
        Some(Source { place: place.into(), access, is_iterated: false })
    }

    pub(super) fn method_source(&self, call: &ExprMethodCall) -> Option<Source> {
        let (receiver, name) = (self.source(&call.receiver)?, call.method.to_string());
        let makes_value =
            ["to", "into", "iter", "collect", "subscribe", "cloned", "keys", "values"]
                .contains(&name.split('_').next()?);
        let access = match receiver.access {
            _ if opens(&name) && (call.args.is_empty() || name.starts_with("with_")) => {
                Access::Shared
            }
            Access::Shared if passes_on(&name) => Access::Shared,
            _ if name == "clone" => Access::Clone,
            // `LocalKey::with`, or an accessor such as `self.queue()`.
            Access::Shared | Access::Immutable
                if name == "with"
                    || call.args.is_empty()
                        && !makes_value
                        && place_of(&call.receiver).is_some() =>
            {
                Access::Immutable
            }
            _ => Access::Private,
        };
        let is_iterated =
            receiver.is_iterated || ["iter", "values", "chunks"].iter().any(|it| name.contains(it));
        Some(Source { access, is_iterated, ..receiver })
    }

    /// Notes it if `expr` takes data out of something that the next attempt shares.
    pub(super) fn note_take(&mut self, expr: &Expr, position: Position) {
        if let Expr::MethodCall(call) = expr {
            self.sent_on.extend(place_of(&call.receiver).filter(|_| call.method == "send"));
        }
        let Some(taking) = takes::taking(expr, position) else { return };
        let shared = |expr: &Expr| {
            self.source(expr).filter(|source| match source.access {
                Access::Private => false,
                Access::Clone => taking.way == Way::Receives,
                Access::Immutable if matches!(taking.way, Way::Empties | Way::Swaps) => {
                    matches!(bare(expr), Expr::Reference(it) if it.mutability.is_some())
                        || matches!(bare(expr), Expr::MethodCall(_)) && taking.to.is_none()
                }
                Access::Immutable | Access::Shared => true,
            })
        };
        let place = match (shared(taking.from), taking.to.and_then(shared)) {
            (Some(source), None) if !self.is_harmless(&taking, expr, &source) => source.place,
            (None, Some(source)) if taking.way == Way::Swaps => source.place,
            _ => return,
        };
        if self.options.keeps(&place) {
            self.hazards.kept.push(place);
        } else {
            self.hazards.take(expr, place, position == Position::Discarded && taking.to.is_none());
        }
    }

    fn is_harmless(&self, taking: &Taking<'_>, expr: &Expr, source: &Source) -> bool {
        let is_locked = is_guard(taking.from)
            && root_variable(taking.from).is_some_and(|it| source.place.starts_with(label(&it)));
        let path = if is_locked {
            source.place.clone()
        } else {
            place_of(taking.from).unwrap_or_default()
        };
        let root = path.split('.').next().unwrap_or_default();
        let is_local = self.locals.iter().any(|(local, _)| local == root);
        let argument = self.arguments.iter().position(|it| it.label() == root && !is_local);
        match taking.way {
            // What a method of `self` does is its own business.
            _ if path == "self"
                && !is_locked
                && matches!(expr, Expr::MethodCall(_))
                && taking.to.is_none() =>
            {
                true
            }
            Way::DrainsAll => argument.is_some() && path == root,
            // Nothing has read it yet, so the next attempt does just the same.
            Way::Resets => argument.is_some_and(|index| {
                let Usage { mentions, fields, .. } = &self.usages[index];
                let is_other = |it: &&Member| {
                    Some(&*it.to_token_stream().to_string()) != path.split('.').nth(1)
                };
                mentions - fields.iter().filter(is_other).count() == 1
            }),
            // The answer to a request on a connection.
            Way::Receives | Way::Advances if self.sent_on.contains(&path) => true,
            Way::Advances => {
                source.is_iterated
                    || path == root
                        && !is_locked
                        && (source.access != Access::Shared || argument.is_some())
            }
            Way::Removes | Way::Empties | Way::Swaps | Way::Receives => false,
        }
    }
}

/// Whether `expr` is the guard of a lock that it opens.
fn is_guard(expr: &Expr) -> bool {
    match takes::without_adapters(expr) {
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
            is_guard(&call.receiver)
        }
        other => matches!(other, Expr::MethodCall(call) if opens(&call.method.to_string())),
    }
}

/// `expr` as `keep` would name it, if it is a variable or a field of one.
fn place_of(expr: &Expr) -> Option<String> {
    Some(field_path(expr)?.split('.').map(label).collect::<Vec<_>>().join("."))
}

fn is_shared(source: &Source) -> bool {
    source.access == Access::Shared
}

/// The variable that a chain of fields and methods starts from.
fn root_variable(expr: &Expr) -> Option<String> {
    match takes::without_adapters(expr) {
        Expr::Field(inner) => root_variable(&inner.base),
        Expr::MethodCall(call) => root_variable(&call.receiver),
        Expr::Reference(inner) => root_variable(&inner.expr),
        other => variable(other),
    }
}
