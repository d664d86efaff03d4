//! The options, checked and ready to expand. A bad one is reported and left out.

mod forms;
mod literals;
mod parse;
mod policy;
mod spelling;

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::Path;

pub use self::forms::is_async_closure;
use self::literals::Value;
pub use self::parse::Written;
use self::parse::{Kept, Raw};
use self::policy::PolicyExpr;
use crate::errors::Errors;
use crate::tokens::{Reach, uses_of};

pub struct Options {
    pub policy: PolicyExpr,
    pub delays: Option<Written>,
    pub on: Option<Written>,
    pub on_ok: Option<Written>,
    pub notify: Option<Written>,
    pub interrupted: Option<Written>,
    pub deadline: Option<Written>,
    pub timeout: Option<Written>,
    pub cancel: Option<Written>,
    pub shutdown: Option<Written>,
    pub progress: Option<Written>,
    pub budget: Option<Written>,
    pub breaker: Option<Written>,
    pub bind: Option<Ident>,
    pub keep: Vec<Kept>,
    pub report: bool,
    pub runtime: Option<Path>,
    pub logged_name: Option<Written>,
}

impl Options {
    pub fn parse(tokens: TokenStream, is_async: bool, errors: &mut Errors) -> Self {
        let mut raw = Raw::parse(tokens, errors);
        let names_timeout = raw.has("timeout");
        raw.remove_unset();
        if is_async {
            check_breaker(&raw, names_timeout, errors);
        }
        let mut options = Self {
            policy: PolicyExpr::parse(&mut raw, errors),
            delays: raw.take_checked("delays", errors, forms::delays),
            on: raw.take_checked("on", errors, forms::callable),
            on_ok: raw.take_checked("on_ok", errors, forms::callable),
            notify: raw.take_checked("notify", errors, forms::callable),
            interrupted: raw.take_checked("interrupted", errors, forms::callable),
            deadline: raw.take_checked("deadline", errors, forms::duration),
            timeout: raw.take_checked("timeout", errors, forms::duration),
            cancel: raw.take("cancel"),
            shutdown: raw.take("shutdown"),
            progress: raw.take("progress"),
            budget: raw.take_checked("budget", errors, |guard| forms::guard(guard, "Budget")),
            breaker: raw.take_checked("breaker", errors, |guard| forms::guard(guard, "Breaker")),
            bind: raw.take_checked("bind", errors, |written| forms::name(&written)),
            runtime: raw.take_checked("crate", errors, |written| forms::path(&written)),
            logged_name: raw.take(spelling::LOGGED_NAME),
            keep: raw.keep,
            report: raw.report,
        };
        if !is_async {
            options.check_blocking(errors);
        }
        options
    }

    /// Reports and removes what cannot work on a blocking body.
    fn check_blocking(&mut self, errors: &mut Errors) {
        for Written { key, .. } in [self.deadline.take(), self.timeout.take()].into_iter().flatten()
        {
            let message = format!(
                "`{key}` cannot interrupt a blocking body; use `max_elapsed`, which ends the \
                 retries between attempts, or make the body `async`"
            );
            errors.add(key, message);
        }
        if let Some(notify) = self.notify.take_if(|notify| is_async_closure(&notify.value)) {
            errors.add(notify.key, "a blocking body cannot await `notify`; remove its `async`");
        }
    }

    /// Whether `keep` names `place`, or something that `place` is a field of.
    pub fn keeps(&self, place: &str) -> bool {
        self.keep.iter().any(|kept| kept.covers(place))
    }

    /// The options whose values live as long as the call, with whatever they borrow.
    fn held(&self) -> impl Iterator<Item = &Written> {
        [&self.cancel, &self.shutdown, &self.delays].into_iter().flatten()
    }

    /// The options that are evaluated at each use.
    pub fn evaluated_in_loop(&self) -> impl Iterator<Item = &Written> {
        let Self { on, on_ok, notify, interrupted, progress, budget, breaker, .. } = self;
        [on, on_ok, notify, interrupted, progress, budget, breaker].into_iter().flatten()
    }

    /// Whether an option needs the variable `name` while the loop runs.
    pub fn uses_in_loop(&self, name: &str) -> bool {
        self.evaluated_in_loop()
            .chain(self.held())
            .any(|option| !uses_of(name, option.value.to_token_stream()).is_empty())
    }

    /// The fields of `name` that options may borrow for the whole call, or `None` for all of it.
    pub fn fields_held_by_options(&self, name: &str) -> Option<Vec<String>> {
        let mut fields = Vec::new();
        for reach in self.held().flat_map(|option| uses_of(name, option.value.to_token_stream())) {
            let Reach::Field(field) = reach else { return None };
            fields.push(field);
        }
        Some(fields)
    }

    /// The first option that can end a call with no result of the body's.
    pub fn interrupter(&self) -> Option<&Written> {
        [&self.cancel, &self.shutdown, &self.deadline, &self.breaker, &self.timeout]
            .into_iter()
            .flatten()
            .next()
    }
}

/// Refuses a breaker whose attempts only `deadline` would ever end.
fn check_breaker(raw: &Raw, names_timeout: bool, errors: &mut Errors) {
    let (Some(breaker), Some(deadline)) = (raw.get("breaker"), raw.get("deadline")) else { return };
    let limits = (raw.get("timeout").map(literals::duration), literals::duration(deadline));
    let fix = match limits {
        _ if !names_timeout => {
            "add `timeout = \"5s\"`, or `timeout = None` if the body has a timeout of its own"
        }
        (Some(Ok(Value::Known(timeout))), Ok(Value::Known(deadline))) if timeout > deadline => {
            "make `timeout` the shorter of the two"
        }
        _ => return,
    };
    let message = format!(
        "this breaker would never hear of a hang: `deadline` is the caller's limit, and does not \
         count against the dependency; {fix}"
    );
    errors.add(&breaker.key, message);
}
