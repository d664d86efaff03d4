//! Which data from outside the attempt a value leads to, and whether a change to it outlives the
//! attempt. Each function gives the source of an expression from those of its parts.

use syn::{ExprCall, ExprField, ExprMethodCall};

use crate::input::Argument;
use crate::tokens::{callee_name, field_path, is_among};

#[derive(Clone)]
pub struct Source {
    /// The argument, field or static, as `keep` names it.
    pub place: String,
    pub access: Access,
    /// Whether it is reached through an iterator that the attempt has made.
    pub is_iterated: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The attempt's own, until a lock or a cell inside it is opened.
    Private,
    /// The attempt's clone of a `mut` argument, which a loop by hand would have carried over.
    MutArgument { is_lent: bool },
    /// Any other clone. That of a channel still shares its messages.
    Clone,
    /// It cannot be changed as it is held, so whatever changes in it is shared, as an `Arc`'s is.
    Immutable,
    /// Behind a unique borrow, a lock or a cell.
    Shared,
}

impl Source {
    pub fn new(place: &str, access: Access) -> Self {
        Self { place: place.into(), access, is_iterated: false }
    }

    pub fn of_argument(argument: &Argument) -> Self {
        let access = if argument.kind.is_unique_borrow() {
            Access::Shared
        } else if argument.kind.is_by_value() && argument.is_changeable() {
            Access::MutArgument { is_lent: false }
        } else if argument.is_changeable() {
            Access::Clone
        } else {
            Access::Immutable
        };
        Self::new(argument.label(), access)
    }

    /// What `call` returns, given the source of its first operand.
    pub fn of_call(call: &ExprCall, first: Option<Self>) -> Option<Self> {
        let name = callee_name(&call.func);
        match (name.as_str(), first) {
            ("clone", Some(first)) => Some(first.with(Access::Clone)),
            (name, Some(first)) if opens(name) && call.args.len() == 1 => {
                Some(first.with(Access::Shared))
            }
            (name, Some(first)) if name.ends_with("_mut") => Some(first),
            ("" | "new" | "default" | "from" | "with_capacity", _) => None,
            // It may return a static.
            _ => Some(Self::new(&name, Access::Private)),
        }
    }

    /// The source of `field`, whose base this is.
    pub fn field(self, field: &ExprField) -> Self {
        match field_path(&field.base) {
            Some(base) if base == self.place => {
                let member = &field.member;
                Self { place: format!("{base}.{}", quote::quote!(#member)), ..self }
            }
            _ => self,
        }
    }

    /// What `call` returns, whose receiver this is.
    pub fn method(self, call: &ExprMethodCall) -> Self {
        const ITERATES: &str = "iter values chunks lines whitespace components ancestors segments";
        let name = call.method.to_string();
        let access = match self.access {
            _ if opens(&name) && (call.args.is_empty() || name.starts_with("with_")) => {
                Access::Shared
            }
            Access::Shared if passes_on(&name) => Access::Shared,
            _ if name == "clone" => Access::Clone,
            // `LocalKey::with`, or an accessor such as `self.queue()`.
            Access::Shared | Access::Immutable if name == "with" || is_accessor(call, &name) => {
                Access::Immutable
            }
            _ => Access::Private,
        };
        let iterates = ITERATES.split(' ').any(|word| name.contains(word));
        Self { access, is_iterated: self.is_iterated || iterates, ..self }
    }

    /// The source of a reference to this.
    pub fn lent(self) -> Self {
        if self.is_mut_argument() { self.with(Access::MutArgument { is_lent: true }) } else { self }
    }

    /// The source of an item of this.
    pub fn item(self) -> Self {
        if self.is_mut_argument() { self.with(Access::Clone) } else { self }
    }

    /// What an `.await` or a `?` makes of this.
    pub fn unwrapped(self) -> Self {
        if self.is_shared() { self } else { self.with(Access::Private) }
    }

    /// The source of a variable that is bound to this.
    pub fn bound(self, is_mut: bool) -> Self {
        match (self.access, is_mut) {
            (Access::Immutable, true) => self.with(Access::Private),
            // `let mut items = items;` asks for a fresh copy.
            (Access::MutArgument { is_lent: false }, _) => self.with(Access::Clone).bound(is_mut),
            (Access::Clone, false) => self.with(Access::Immutable),
            _ => self,
        }
    }

    pub fn is_shared(&self) -> bool {
        self.access == Access::Shared
    }

    pub fn is_mut_argument(&self) -> bool {
        matches!(self.access, Access::MutArgument { .. })
    }

    fn with(self, access: Access) -> Self {
        Self { access, ..self }
    }
}

/// Whether a method or function of this name opens a lock or a cell.
pub fn opens(name: &str) -> bool {
    name.split('_').any(|word| matches!(word, "lock" | "locked" | "guard" | "write"))
        || name.ends_with("borrow_mut")
}

/// Whether a method of this name passes a borrow on.
fn passes_on(name: &str) -> bool {
    const STARTS: &str = "unwrap expect ok map_err context with_context project entry or_ \
                          get_or_insert as_ into_iter into_inner enumerate filter find flatten next rev zip";
    name.ends_with("_mut") || STARTS.split(' ').any(|start| name.starts_with(start))
}

fn is_accessor(call: &ExprMethodCall, name: &str) -> bool {
    const MAKE_VALUES: &str = "to into iter collect subscribe cloned keys values";
    let verb = name.split('_').next().unwrap_or(name);
    call.args.is_empty() && field_path(&call.receiver).is_some() && !is_among(verb, MAKE_VALUES)
}
