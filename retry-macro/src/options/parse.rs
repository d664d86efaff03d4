//! The options as they were written: known names, each once, in the right form.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Expr, Token, parenthesized, token};

use crate::errors::{Errors, fail};
use crate::options::spelling;
use crate::tokens::{callee_name, field_path, is_among, is_punct};

/// The options that a `Policy` can hold.
const POLICY_OPTIONS: &str =
    "attempts base factor max jitter max_retry_after max_elapsed reset_after nested";

/// `key = value`.
pub struct Written {
    pub key: Ident,
    pub value: Expr,
}

impl Written {
    /// Whether it is a `budget` or `breaker` with no value.
    pub fn is_bare(&self) -> bool {
        matches!(&self.value, Expr::Verbatim(tokens) if tokens.is_empty())
    }
}

/// An entry of `keep(..)`.
pub struct Kept {
    pub expr: Expr,
    /// `buffer` or `self.connection`.
    pub path: String,
    /// Whether an `impl` block gave it, to methods that need not all have such an argument.
    pub is_inherited: bool,
}

impl Kept {
    /// Whether it names `place`, or something that `place` is a field of.
    pub fn covers(&self, place: &str) -> bool {
        place.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

#[derive(Default)]
pub struct Raw {
    /// Every option that was named, even with a bad value, so that no second error follows.
    named: Vec<&'static str>,
    values: Vec<(&'static str, Written)>,
    pub keep: Vec<Kept>,
    pub report: bool,
}

impl Raw {
    /// Reads a function's own options and then, after a `;`, those of its `impl` block.
    pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut tokens = tokens.into_iter();
        let own = tokens.by_ref().take_while(|token| !is_punct(Some(token), ';')).collect();
        let mut raw = Self::parse_list(own, errors);
        raw.inherit(Self::parse_list(tokens.collect(), errors));
        raw
    }

    /// `timeout = None` is no timeout, and so a way to do without the block's.
    pub fn remove_unset(&mut self) {
        let is_unset = |(name, written): &(&str, Written)| {
            is_among(name, "timeout deadline budget breaker")
                && callee_name(&written.value) == "None"
        };
        while let Some(index) = self.values.iter().position(is_unset) {
            let (unset, _) = self.values.remove(index);
            self.named.retain(|name| *name != unset);
        }
    }

    /// A default also gives way to a method's own option that it would otherwise override.
    fn inherit(&mut self, mut defaults: Self) {
        let sets_waits =
            ["policy", "base", "factor", "max", "jitter"].iter().any(|name| self.has(name));
        let applies = |name: &str| {
            let is_overridden = match name {
                "delays" => sets_waits,
                _ => self.has("policy") && is_among(name, POLICY_OPTIONS),
            };
            !self.has(name) && !is_overridden
        };
        defaults.named.retain(|name| applies(name));
        defaults.values.retain(|(name, _)| applies(name));
        self.named.extend(defaults.named);
        self.values.extend(defaults.values);
        for kept in defaults.keep {
            self.keep.push(Kept { is_inherited: true, ..kept });
        }
        self.report |= defaults.report;
    }

    fn parse_list(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut raw = Self::default();
        let list = |input: ParseStream<'_>| {
            while !input.is_empty() {
                // On a fork, since a group that is left half read would fail the whole list.
                let fork = input.fork();
                let option = raw.parse_option(&fork, errors);
                if errors.check(option).is_some() {
                    input.advance_to(&fork);
                } else {
                    skip_option(input)?;
                }
            }
            Ok(())
        };
        let parsed = list.parse2(tokens);
        errors.check(parsed);
        raw
    }

    pub fn has(&self, name: &str) -> bool {
        self.named.contains(&name)
    }

    pub fn get(&self, name: &str) -> Option<&Written> {
        self.values.iter().find(|(option, _)| *option == name).map(|(_, written)| written)
    }

    pub fn take(&mut self, name: &str) -> Option<Written> {
        let index = self.values.iter().position(|(option, _)| *option == name)?;
        Some(self.values.swap_remove(index).1)
    }

    /// Takes the option `name` through `check`. One that fails it is reported and left out.
    pub fn take_checked<T>(
        &mut self,
        name: &str,
        errors: &mut Errors,
        check: impl FnOnce(Written) -> syn::Result<T>,
    ) -> Option<T> {
        errors.check(check(self.take(name)?))
    }

    fn parse_option(&mut self, input: ParseStream<'_>, errors: &mut Errors) -> syn::Result<()> {
        if !input.peek(Ident::peek_any) {
            return Err(input.error("options have names, as in `#[retry(attempts = 5)]`"));
        }
        let key = Ident::parse_any(input)?;
        let name = self.identify(&key, errors)?;
        let key = Ident::new(name, key.span());
        self.named.push(name);
        let misformed = || fail(&key, format!("write it as `{}`", spelling::example(name)));
        match name {
            "report" => {
                self.report = true;
                if !input.is_empty() && !input.peek(Token![,]) {
                    return misformed();
                }
            }
            "budget" | "breaker" if input.is_empty() || input.peek(Token![,]) => {
                self.values
                    .push((name, Written { key, value: Expr::Verbatim(TokenStream::new()) }));
            }
            "keep" if input.peek(token::Paren) => {
                let names;
                parenthesized!(names in input);
                for expr in names.parse_terminated(Expr::parse, Token![,])? {
                    match field_path(&expr) {
                        Some(path) => self.keep.push(Kept { expr, path, is_inherited: false }),
                        None => errors.add(expr, "`keep` takes arguments or their fields, as in `keep(buffer, self.queue)`"),
                    }
                }
            }
            _ if name == "keep" || !input.peek(Token![=]) => return misformed(),
            _ => {
                input.parse::<Token![=]>()?;
                if input.is_empty() || input.peek(Token![,]) {
                    return misformed();
                }
                self.values.push((name, Written { key, value: input.parse()? }));
            }
        }
        if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
            errors.add(input.fork().parse::<TokenTree>()?, "expected `,` before this");
        }
        Ok(())
    }

    /// A slip is reported and then read as the option that was meant.
    fn identify(&self, key: &Ident, errors: &mut Errors) -> syn::Result<&'static str> {
        let written = key.to_string();
        if let Some(name) = spelling::known(&written) {
            return if self.has(name) {
                fail(key, format!("`{name}` is given twice; remove one"))
            } else {
                Ok(name)
            };
        }
        let (meant, advice) = spelling::correct(&written);
        let message = format!("unknown option `{written}`; {advice}");
        let Some(name) = meant.filter(|name| !self.has(name)) else {
            return fail(key, message);
        };
        errors.add(key, message);
        Ok(name)
    }
}

/// Moves to the next option. Closures and generics have commas too, so a comma alone is no sign.
fn skip_option(input: ParseStream<'_>) -> syn::Result<()> {
    while !input.is_empty() {
        let after_comma = input.peek(Token![,]);
        input.parse::<TokenTree>()?;
        let names_option = input.cursor().ident().is_some_and(|(name, _)| {
            input.peek2(Token![=]) || is_among(&name.to_string(), "keep report budget breaker")
        });
        if after_comma && names_option {
            break;
        }
    }
    Ok(())
}
