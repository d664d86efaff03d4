//! The options that are plain data, as an expression that builds the runtime's `Policy`.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::literals::{self, AttemptsLiteral, Value};
use super::parse::Raw;
use crate::errors::Errors;

/// The options that make up the runtime's `Policy`.
#[allow(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct PolicyExpr {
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

impl PolicyExpr {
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
        if let Some(factor) = raw.take_checked("factor", errors, |factor| literals::factor(&factor))
        {
            policy.set("factor", &factor);
        }
        let jitters = ["Full", "Equal", "Additive", "Decorrelated", "None"];
        policy.parse_choice(raw, errors, "jitter", ("Jitter", &jitters));
        policy.parse_choice(raw, errors, "nested", ("Nested", &["Shared", "Independent"]));
        policy
    }

    fn parse_attempts(&mut self, raw: &mut Raw, errors: &mut Errors) {
        let Some(written) = raw.take("attempts") else { return };
        let has_end =
            ["max_elapsed", "deadline", "cancel", "shutdown"].iter().any(|end| raw.has(end));
        match errors.check(literals::attempts(&written)) {
            Some(Value::Known(AttemptsLiteral::AtMost(count))) => {
                self.set("attempts", &Value::Known(count));
            }
            Some(Value::Computed(count)) => self.set("attempts", &Value::<u32>::Computed(count)),
            Some(Value::Known(AttemptsLiteral::Unlimited)) if has_end => {
                let build = &self.build;
                self.build = quote!(__retry::unlimited(#build));
            }
            Some(Value::Known(AttemptsLiteral::Unlimited)) => {
                let message = "\"unlimited\" `attempts` could run for ever; add `max_elapsed`, \
                               `deadline`, `cancel` or `shutdown`, or write `u32::MAX` if that is meant";
                errors.add(written.value, message);
            }
            None => {}
        }
    }

    fn parse_durations(&mut self, raw: &mut Raw, errors: &mut Errors) {
        let mut base = None;
        for name in ["base", "max", "max_retry_after", "max_elapsed", "reset_after"] {
            let Some(written) = raw.take(name) else { continue };
            let Some(duration) = errors.check(literals::duration(&written)) else { continue };
            match (name, &duration, &base) {
                ("base", Value::Known(duration), _) => base = Some((*duration, written.value)),
                ("max", Value::Known(max), Some((base, culprit))) if base > max => errors.add(
                    culprit,
                    format!("`base` ({base:?}) is longer than `max` ({max:?}); lower `base` or raise `max`"),
                ),
                _ => {}
            }
            self.set(name, &duration.map(literals::duration_tokens));
        }
    }

    /// The option `name`, which is one of the `variants` of the runtime's enum `kind`.
    fn parse_choice(
        &mut self,
        raw: &mut Raw,
        errors: &mut Errors,
        name: &str,
        (kind, variants): (&str, &[&str]),
    ) {
        let choose = |written| literals::choice(&written, kind, variants);
        if let Some(choice) = raw.take_checked(name, errors, choose) {
            self.set(name, &choice);
        }
    }

    fn set(&mut self, name: &str, value: &Value<impl ToTokens>) {
        let method = Ident::new(name, proc_macro2::Span::call_site());
        self.build.extend(quote!(.#method(#value)));
        self.is_const &= matches!(value, Value::Known(_));
    }
}
