//! The options that are plain data, as an expression that builds the runtime's `Policy`.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::parse::Raw;
use super::values::{self, Attempts, Value};
use crate::errors::Errors;

/// The options that make up the runtime's `Policy`.
#[allow(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Policy {
    /// The expression that builds it.
    pub build: TokenStream,
    /// Whether it is all literals, and so can be built at compile time.
    pub is_const: bool,
    pub reads_clock: bool,
    /// Whether the runtime may have to know when each attempt begins.
    pub watches_attempts: bool,
    /// Whether it starts from `policy = ...`, whose contents are known only at run time.
    pub is_inherited: bool,
}

impl Policy {
    pub(super) fn parse(raw: &mut Raw, errors: &mut Errors) -> Self {
        let inherited = raw.take("policy").map(|policy| policy.value);
        let mut policy = Self {
            is_const: inherited.is_none(),
            is_inherited: inherited.is_some(),
            watches_attempts: inherited.is_some() || raw.has("nested") || raw.has("reset_after"),
            reads_clock: raw.has("max_elapsed") || raw.has("reset_after"),
            build: inherited.map_or_else(
                || quote!(__retry::Policy::new()),
                |policy| quote!(<__retry::Policy as ::core::clone::Clone>::clone(&(#policy))),
            ),
        };
        policy.parse_attempts(raw, errors);
        policy.parse_durations(raw, errors);
        if let Some(factor) = raw.take("factor").and_then(|it| errors.check(values::factor(&it))) {
            policy.set("factor", &factor);
        }
        let choices: [(_, _, &[_]); 2] = [
            ("jitter", "Jitter", &["Full", "Equal", "Additive", "Decorrelated", "None"]),
            ("nested", "Nested", &["Shared", "Independent"]),
        ];
        for (name, kind, variants) in choices {
            if let Some(choice) =
                raw.take(name).and_then(|it| errors.check(values::choice(&it, kind, variants)))
            {
                policy.set(name, &choice);
            }
        }
        policy
    }

    fn parse_attempts(&mut self, raw: &mut Raw, errors: &mut Errors) {
        let Some(written) = raw.take("attempts") else { return };
        match errors.check(values::attempts(&written)) {
            Some(Value::Known(Attempts::AtMost(count))) => self.set("attempts", &Value::Known(count)),
            Some(Value::Computed(count)) => self.set("attempts", &Value::<u32>::Computed(count)),
            Some(_) if ["max_elapsed", "deadline", "cancel", "shutdown"].iter().any(|bound| raw.has(bound)) => {
                let build = &self.build;
                self.build = quote!(__retry::unlimited(#build));
            }
            Some(_) => errors.add(
                written.value,
                "\"unlimited\" `attempts` could run for ever; add `max_elapsed`, `deadline`, `cancel` or `shutdown`",
            ),
            None => {}
        }
    }

    fn parse_durations(&mut self, raw: &mut Raw, errors: &mut Errors) {
        let mut base = None;
        for name in ["base", "max", "max_retry_after", "max_elapsed", "reset_after"] {
            let Some(written) = raw.take(name) else { continue };
            let Some(duration) = errors.check(values::duration(&written)) else { continue };
            match (name, &duration, &base) {
                ("base", Value::Known(duration), _) => base = Some((*duration, written.value)),
                ("max", Value::Known(max), Some((base, culprit))) if base > max => errors.add(
                    culprit,
                    format!("`base` ({base:?}) is longer than `max` ({max:?}); lower `base` or raise `max`"),
                ),
                _ => {}
            }
            self.set(name, &duration.map(values::duration_tokens));
        }
    }

    fn set(&mut self, name: &str, value: &Value<impl ToTokens>) {
        let method = Ident::new(name, proc_macro2::Span::call_site());
        self.build.extend(quote!(.#method(#value)));
        self.is_const &= matches!(value, Value::Known(_));
    }
}
