//! Checks the values that are written as literals. Any other expression is left to the compiler.

use std::time::Duration;

use humantime::DurationError;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, UnOp};

use super::parse::Written;
use crate::errors::fail;
use crate::tokens::{at, bare};

/// An option's value.
pub enum Value<T> {
    Known(T),
    Computed(TokenStream),
}

pub enum AttemptsLiteral {
    AtMost(u32),
    Unlimited,
}

enum Literal {
    /// Trimmed and in lower case. `humantime` would read `"5M"` as five months.
    Text(String),
    Number {
        digits: String,
        suffix: String,
    },
    Other,
}

fn literal(value: &Expr) -> Option<Literal> {
    let number = |digits: &str, suffix: &str| Literal::Number {
        digits: digits.into(),
        suffix: suffix.into(),
    };
    Some(match bare(value) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => Literal::Text(text.value().trim().to_lowercase()),
            Lit::Int(int) => number(int.base10_digits(), int.suffix()),
            Lit::Float(float) => number(float.base10_digits(), float.suffix()),
            _ => Literal::Other,
        },
        Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => match literal(&negated.expr)?
        {
            Literal::Number { digits, suffix } => number(&format!("-{digits}"), &suffix),
            other => other,
        },
        _ => return None,
    })
}

pub fn attempts(Written { value, .. }: &Written) -> syn::Result<Value<AttemptsLiteral>> {
    let count = match literal(value) {
        None => {
            let count = quote_spanned!(at(value.span())=> __retry::Count::count(#value));
            return Ok(Value::Computed(count));
        }
        Some(Literal::Text(text)) if text == "unlimited" => {
            return Ok(Value::Known(AttemptsLiteral::Unlimited));
        }
        Some(Literal::Number { digits, .. } | Literal::Text(digits)) => digits.parse().ok(),
        Some(Literal::Other) => None,
    };
    match count {
        Some(0) => fail(value, "`attempts` counts the first run too, so it must be at least 1"),
        Some(count) => Ok(Value::Known(AttemptsLiteral::AtMost(count))),
        None => {
            fail(value, "`attempts` must be a whole number from 1 to 4294967295, or \"unlimited\"")
        }
    }
}

pub fn factor(Written { value, .. }: &Written) -> syn::Result<Value<f64>> {
    let factor = match literal(value) {
        None => {
            let factor = quote_spanned!(at(value.span())=> ::core::convert::Into::into(#value));
            return Ok(Value::Computed(factor));
        }
        Some(Literal::Number { digits, .. } | Literal::Text(digits)) => digits.parse::<f64>().ok(),
        Some(Literal::Other) => None,
    };
    match factor {
        Some(factor) if factor >= 1.0 && factor.is_finite() => Ok(Value::Known(factor)),
        _ => fail(
            value,
            "`factor` must be a number of at least 1: 2 doubles each wait, 1 keeps it level",
        ),
    }
}

/// A duration that is longer than zero.
pub fn duration(written @ Written { key, value }: &Written) -> syn::Result<Value<Duration>> {
    match delay(written)? {
        Value::Known(Duration::ZERO) if key == "base" || key == "max" => fail(
            value,
            format!("`{key}` must be longer than zero; to retry at once, write `delays = \"0s\"`"),
        ),
        Value::Known(Duration::ZERO) => {
            fail(value, format!("`{key}` must be longer than zero, such as \"1ms\""))
        }
        duration => Ok(duration),
    }
}

/// A duration that may be zero.
pub fn delay(Written { key, value }: &Written) -> syn::Result<Value<Duration>> {
    let text = match literal(value) {
        None => return Ok(Value::Computed(value.to_token_stream())),
        Some(Literal::Text(text)) => text,
        Some(Literal::Number { digits, suffix }) => {
            let quoted = format!("{digits}{suffix}");
            if !suffix.is_empty() && humantime::parse_duration(&quoted).is_ok() {
                return fail(value, format!("a duration goes in quotes: `{key} = \"{quoted}\"`"));
            }
            digits
        }
        Some(Literal::Other) => String::new(),
    };
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
    match sum_of_terms(&text) {
        _ if number.is_some_and(|number| number > 0.0) => {
            fail(value, format!("`{key}` needs a unit: write \"{text}ms\" or \"{text}s\""))
        }
        Err(DurationError::NumberOverflow) => {
            fail(value, format!("`{key}` is too long, or finer than a nanosecond"))
        }
        Ok(duration) => Ok(Value::Known(duration)),
        Err(_) => fail(
            value,
            format!("`{key}` must be a duration such as \"200ms\", \"1.5s\" or \"1m 30s\""),
        ),
    }
}

/// Adds up the terms of `"1m 30s"` one by one, since `humantime` panics on some sums that overflow.
fn sum_of_terms(mut text: &str) -> Result<Duration, DurationError> {
    let mut sum = Duration::ZERO;
    loop {
        let from_unit = text.trim_start_matches(|c: char| !c.is_alphabetic());
        let rest = from_unit.trim_start_matches(|c: char| !c.is_ascii_digit());
        let term = humantime::parse_duration(&text[..text.len() - rest.len()])?;
        (sum, text) = (sum.checked_add(term).ok_or(DurationError::NumberOverflow)?, rest);
        if text.is_empty() {
            return Ok(sum);
        }
    }
}

/// One of the `variants` of the runtime's enum `kind`, written as a string.
pub fn choice(
    Written { key, value }: &Written,
    kind: &str,
    variants: &[&str],
) -> syn::Result<Value<TokenStream>> {
    let find = |text: &str| variants.iter().find(|variant| variant.eq_ignore_ascii_case(text));
    let chosen = match literal(value) {
        Some(Literal::Text(text)) => find(&text),
        Some(_) => None,
        None => return Ok(Value::Computed(value.to_token_stream())),
    };
    let Some(variant) = chosen else {
        let names = format!("\"{}\"", variants.join("\", \"")).to_lowercase();
        return fail(value, format!("`{key}` must be one of {names}"));
    };
    let [kind, variant] = [kind, variant].map(|name| Ident::new(name, Span::call_site()));
    Ok(Value::Known(quote!(__retry::#kind::#variant)))
}

impl<T> Value<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Value<U> {
        match self {
            Self::Known(known) => Value::Known(convert(known)),
            Self::Computed(expr) => Value::Computed(expr),
        }
    }
}

impl<T: ToTokens> ToTokens for Value<T> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Known(known) => known.to_tokens(tokens),
            Self::Computed(expr) => expr.to_tokens(tokens),
        }
    }
}

pub fn duration_tokens(duration: Duration) -> TokenStream {
    let (seconds, nanos) = (duration.as_secs(), duration.subsec_nanos());
    quote!(__retry::Duration::new(#seconds, #nanos))
}
