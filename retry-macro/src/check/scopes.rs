//! The body's own variables, which shadow those from outside.

use std::collections::BTreeMap;

/// The variables in scope at one point of a walk, each with a `T` that is known about it.
pub struct Scopes<T> {
    /// For each name, the declarations that are in scope. The last one shadows the others.
    by_name: BTreeMap<String, Vec<T>>,
    in_order: Vec<String>,
}

/// Where a scope began.
#[derive(Clone, Copy)]
pub struct ScopeStart(usize);

impl<T> Scopes<T> {
    pub fn new() -> Self {
        Self { by_name: BTreeMap::new(), in_order: Vec::new() }
    }

    pub fn declare(&mut self, name: String, known: T) {
        self.by_name.entry(name.clone()).or_default().push(known);
        self.in_order.push(name);
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.by_name.get(name)?.last()
    }

    pub fn open(&self) -> ScopeStart {
        ScopeStart(self.in_order.len())
    }

    /// Forgets what has been declared since `start`.
    pub fn close(&mut self, start: ScopeStart) {
        for name in self.in_order.drain(start.0..) {
            self.by_name.entry(name).or_default().pop();
        }
    }
}
