//! What each name in the body stands for, and whether a take from it matters to the next attempt.

use std::collections::{BTreeMap, BTreeSet};

use syn::{Expr, Pat, Type};

use super::source::{Access, Source};
use super::takes::{Taking, Way, is_open_lock, without_adapters};
use crate::check::scopes::Scopes;
use crate::check::signature::is_collection;
use crate::input::{Argument, bindings, type_name};
use crate::tokens::{bare, field_path, label, root_of, text, variable};

/// The variables that a body finds around it.
#[derive(Clone, Copy)]
pub enum Outer<'a> {
    /// Those of a function.
    Arguments(&'a [Argument]),
    /// Whichever a block names. Their types are out of sight, and each attempt shares them.
    Captures,
}

pub struct Variables<'a> {
    outer: Outer<'a>,
    /// Each with the data from outside the attempt that it leads to, if any.
    pub locals: Scopes<Option<Source>>,
    /// How often each variable from outside has been named so far, as `name` or as `name.field`.
    reads: BTreeMap<String, usize>,
    /// The places that the attempt has sent a request on, or has wound to a position.
    sent_on: BTreeSet<String>,
}

impl<'a> Variables<'a> {
    pub fn new(outer: Outer<'a>) -> Self {
        Self { outer, locals: Scopes::new(), reads: BTreeMap::new(), sent_on: BTreeSet::new() }
    }

    pub fn declare(&mut self, pat: &Pat, matched: Option<&Source>) {
        for binding in bindings(pat) {
            let source = matched.map(|source| source.clone().bound(binding.mutability.is_some()));
            self.locals.declare(text(&binding.ident), source);
        }
    }

    pub fn source(&self, name: &str) -> Option<Source> {
        match self.locals.get(name) {
            Some(source) => source.clone(),
            None => self.outer_source(name),
        }
    }

    /// Whether the body itself has declared `name`.
    pub fn is_local(&self, name: &str) -> bool {
        self.locals.get(name).is_some()
    }

    /// The source of `name`, if a block has captured it. `self` is no stream.
    pub fn captured(&self, name: &str) -> Option<Source> {
        let is_captured = matches!(self.outer, Outer::Captures) && !self.is_local(name);
        self.outer_source(name).filter(|source| is_captured && source.place != "self")
    }

    /// The source of a name that the body has not declared.
    fn outer_source(&self, name: &str) -> Option<Source> {
        if let Some(argument) = self.arguments().iter().find(|argument| argument.text == name) {
            return Some(Source::of_argument(argument));
        }
        match self.outer {
            _ if is_static(name) => Some(Source::new(name, Access::Immutable)),
            Outer::Captures => Some(Source::new(label(name), Access::Shared)),
            Outer::Arguments(_) => None,
        }
    }

    fn arguments(&self) -> &'a [Argument] {
        match self.outer {
            Outer::Arguments(arguments) => arguments,
            Outer::Captures => &[],
        }
    }

    /// Notes that the body names the variable `name`, or just one `field` of it.
    pub fn read(&mut self, name: &str, field: Option<&str>) {
        if !self.is_local(name) {
            let place = match field {
                Some(field) => format!("{}.{field}", label(name)),
                None => label(name).into(),
            };
            *self.reads.entry(place).or_default() += 1;
        }
    }

    pub fn send_on(&mut self, connection: &Expr) {
        self.sent_on.extend(field_path(connection));
    }

    /// What loses data by `taking`, given the sources of its two ends, if that concerns a retry.
    pub fn victim(
        &self,
        taking: &Taking<'_>,
        from: Option<Source>,
        to: Option<Source>,
    ) -> Option<Source> {
        let is_shared = |operand: &Expr, source: Option<&Source>| {
            source.is_some_and(|source| outlives_attempt(taking, operand, source))
        };
        let from_is_shared = is_shared(taking.from, from.as_ref());
        let to_is_shared = taking.to.is_some_and(|operand| is_shared(operand, to.as_ref()));
        let swaps = taking.way == Way::Swaps;
        match (from_is_shared, to_is_shared) {
            (true, false) => from.filter(|source| !self.is_harmless(taking, source)),
            (false, true) if swaps => to,
            // The data stays shared.
            (true, true) => None,
            (false, _) => {
                let mut ends = from.into_iter().chain(to.filter(|_| swaps));
                ends.find(|source| {
                    source.is_mut_argument() && self.shrinks_argument(taking, source)
                })
            }
        }
    }

    /// Whether the next attempt would do the same, although `taking` takes from `source`.
    fn is_harmless(&self, taking: &Taking<'_>, source: &Source) -> bool {
        // A take through a guard is one from the place that holds the lock.
        let is_locked = is_open_lock(taking.from)
            && root_variable(taking.from)
                .is_some_and(|root| source.place.starts_with(label(&root)));
        let place = if is_locked { Some(source.place.clone()) } else { field_path(taking.from) };
        let place = place.unwrap_or_default();
        let is_variable = !is_locked && !place.is_empty() && !place.contains('.');

        match taking.way {
            // What a method of `self` does is its own business.
            _ if is_variable && place == "self" && taking.method.is_some() => true,
            // Were the argument a map or an iterator, the check of its type would have refused it.
            Way::DrainsAll => self.argument(&place).is_some(),
            Way::Advances if is_variable && self.argument(&place).is_some() => true,
            // The answer to a request on a connection.
            Way::Receives | Way::Advances if self.sent_on.contains(&place) => true,
            Way::Advances => source.is_iterated || is_variable && !source.is_shared(),
            Way::Detaches => source.is_iterated,
            Way::Resets => self.is_first_read(&place),
            Way::Narrows | Way::Overwrites => true,
            Way::Removes | Way::Empties | Way::Swaps | Way::Receives => false,
        }
    }

    /// Whether `taking` leaves less of a collection that is, or is in, a `mut` argument.
    fn shrinks_argument(&self, taking: &Taking<'_>, source: &Source) -> bool {
        let ty = self.declared_type(source);
        if !ty.is_some_and(is_collection) {
            let is_path = ty.is_some_and(|ty| type_name(ty) == "PathBuf");
            return taking.is_of_a_collection() && source.place != "self" && !is_path;
        }
        let is_unread = field_path(taking.from).is_some_and(|place| self.is_first_read(&place));
        !(is_unread && matches!(taking.way, Way::Resets | Way::Overwrites))
    }

    /// The type of `source`, if that is a whole argument.
    fn declared_type(&self, source: &Source) -> Option<&'a Type> {
        self.arguments().iter().find(|argument| argument.label() == source.place)?.ty.as_ref()
    }

    /// The argument that the user knows as `name`, unless a local shadows it here.
    fn argument(&self, name: &str) -> Option<&'a Argument> {
        let argument = self.arguments().iter().find(|argument| argument.label() == name)?;
        (!self.is_local(name)).then_some(argument)
    }

    /// Whether the body has named `place` just once so far, and so has not used what it held.
    fn is_first_read(&self, place: &str) -> bool {
        let root = root_of(place);
        if is_static(root) || self.is_local(root) {
            return false;
        }
        let count = |place: &str| self.reads.get(place).copied().unwrap_or(0);
        let of_field = place.split('.').nth(1).map_or(0, |field| count(&format!("{root}.{field}")));
        count(root) + of_field == 1
    }
}

/// Whether what `taking` does to `operand`, which leads to `source`, is still there after the attempt.
fn outlives_attempt(taking: &Taking<'_>, operand: &Expr, source: &Source) -> bool {
    match source.access {
        Access::Private => false,
        Access::Clone | Access::MutArgument { .. } => taking.way == Way::Receives,
        Access::Immutable if taking.way == Way::Detaches => false,
        Access::Immutable if matches!(taking.way, Way::Empties | Way::Swaps) => {
            match bare(operand) {
                Expr::Reference(reference) => reference.mutability.is_some(),
                Expr::MethodCall(_) => taking.to.is_none(),
                _ => false,
            }
        }
        Access::Immutable | Access::Shared => true,
    }
}

fn is_static(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}

/// The variable that a chain of fields and methods starts from.
fn root_variable(expr: &Expr) -> Option<String> {
    match without_adapters(expr) {
        Expr::Field(field) => root_variable(&field.base),
        Expr::MethodCall(call) => root_variable(&call.receiver),
        Expr::Reference(reference) => root_variable(&reference.expr),
        other => variable(other),
    }
}
