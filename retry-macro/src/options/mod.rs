//! The options, checked and ready to expand. A bad one is reported and left out.

mod parse;
mod policy;
mod spelling;
mod values;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, Path};

pub use self::parse::Written;
use self::parse::{Kept, Raw};
use self::policy::Policy;
use self::values::Value;
use crate::errors::{Errors, fail};
use crate::tokens::{Reach, bare, callee_name, last_segment, uses_of};

pub struct Options {
    pub policy: Policy,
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
}

impl Options {
    pub fn parse(tokens: TokenStream, is_async: bool, errors: &mut Errors) -> Self {
        let mut raw = Raw::parse(tokens, errors);
        let names_timeout = raw.has("timeout");
        raw.remove_unset();
        let mut options = Self {
            policy: Policy::parse(&mut raw, errors),
            delays: raw.take("delays").and_then(|it| errors.check(delays(it))),
            on: raw.take("on").and_then(|it| errors.check(callable(it))),
            on_ok: raw.take("on_ok").and_then(|it| errors.check(callable(it))),
            notify: raw.take("notify").and_then(|it| errors.check(callable(it))),
            interrupted: raw.take("interrupted").and_then(|it| errors.check(callable(it))),
            deadline: raw.take("deadline").and_then(|it| errors.check(duration(it))),
            timeout: raw.take("timeout").and_then(|it| errors.check(duration(it))),
            cancel: raw.take("cancel"),
            shutdown: raw.take("shutdown"),
            progress: raw.take("progress"),
            budget: raw.take("budget").and_then(|it| errors.check(shared(it, "Budget"))),
            breaker: raw.take("breaker").and_then(|it| errors.check(shared(it, "Breaker"))),
            bind: raw.take("bind").and_then(|it| errors.check(name(&it))),
            runtime: raw.take("crate").and_then(|it| errors.check(path(&it))),
            keep: raw.keep,
            report: raw.report,
        };
        if !is_async {
            options.check_blocking(errors);
        }
        if let (Some(breaker), Some(_), false) =
            (&options.breaker, &options.deadline, names_timeout)
        {
            let message = "this breaker would never hear of a hang: `deadline` is the caller's limit, and \
                           does not count against the dependency; add `timeout = \"5s\"`, or \
                           `timeout = None` if the body has a timeout of its own";
            errors.add(&breaker.key, message);
        }
        options
    }

    /// Reports and removes what cannot work on a blocking function.
    fn check_blocking(&mut self, errors: &mut Errors) {
        for Written { key, .. } in [self.deadline.take(), self.timeout.take()].into_iter().flatten()
        {
            let message = format!(
                "`{key}` cannot interrupt a blocking function; use `max_elapsed`, which ends the \
                 retries between attempts, or make the function `async`"
            );
            errors.add(key, message);
        }
        if let Some(notify) = self.notify.take_if(|notify| is_async_closure(&notify.value)) {
            errors.add(notify.key, "a blocking function cannot await `notify`; remove its `async`");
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
            .any(|it| !uses_of(name, it.value.to_token_stream()).is_empty())
    }

    /// The fields of `name` that options may borrow for the whole call, or `None` for all of it.
    pub fn fields_held_by_options(&self, name: &str) -> Option<Vec<String>> {
        let uses = self.held().flat_map(|it| uses_of(name, it.value.to_token_stream()));
        uses.map(|it| if let Reach::Field(field) = it { Some(field) } else { None }).collect()
    }

    /// The first option that can end a call with no result of the body's.
    pub fn interrupter(&self) -> Option<&Written> {
        [&self.cancel, &self.shutdown, &self.deadline, &self.breaker, &self.timeout]
            .into_iter()
            .flatten()
            .next()
    }
}

fn duration(mut written: Written) -> syn::Result<Written> {
    if let Value::Known(duration) = values::duration(&written)? {
        written.value = Expr::Verbatim(values::duration_tokens(duration));
    }
    Ok(written)
}

/// Reads the strings in `delays = "1s"` and `delays = ["1s", "5s"]`.
fn delays(mut written: Written) -> syn::Result<Written> {
    let elements: Vec<_> = match &mut written.value {
        Expr::Array(list) => list.elems.iter_mut().collect(),
        Expr::Repeat(list) => vec![&mut *list.expr],
        single => vec![single],
    };
    for element in elements {
        let delay = Written { key: written.key.clone(), value: element.clone() };
        if let Value::Known(delay) = values::delay(&delay)? {
            *element = Expr::Verbatim(values::duration_tokens(delay));
        }
    }
    Ok(written)
}

fn callable(written: Written) -> syn::Result<Written> {
    let Written { key, value } = &written;
    let (count, parameters) = match key.to_string().as_str() {
        "notify" => (3, "|attempt, error, wait|"),
        "on_ok" => (1, "|value|"),
        "interrupted" => (1, "|why|"),
        _ => (1, "|error|"),
    };
    match bare(value) {
        Expr::Lit(_) | Expr::Array(_) | Expr::Tuple(_) => fail(
            value,
            format!("`{key}` takes a function's name or a closure: `{key} = {parameters} ...`"),
        ),
        Expr::Closure(closure) if closure.inputs.len() != count => {
            let (start, end) = (&closure.inputs_begin, &closure.inputs_end);
            fail(quote!(#start #end), format!("the closure for `{key}` takes `{parameters}`"))
        }
        _ => Ok(written),
    }
}

pub fn is_async_closure(value: &Expr) -> bool {
    fn ends_in_async(expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Block(body) => {
                matches!(body.block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if ends_in_async(last))
            }
            other => matches!(other, Expr::Async(_)),
        }
    }
    matches!(bare(value), Expr::Closure(closure) if closure.asyncness.is_some() || ends_in_async(&closure.body))
}

/// Refuses `Budget::new()` in the attribute, which would start afresh at each use and never act.
fn shared(written: Written, kind: &str) -> syn::Result<Written> {
    let mut root = bare(&written.value);
    loop {
        root = match root {
            Expr::MethodCall(call) => bare(&call.receiver),
            Expr::Reference(reference) => bare(&reference.expr),
            Expr::Call(call) if callee_name(&call.func) == "Some" && call.args.len() == 1 => {
                bare(&call.args[0])
            }
            Expr::Call(call) => bare(&call.func),
            _ => break,
        };
    }
    match root {
        Expr::Path(callee)
            if matches!(last_segment(&callee.path).as_str(), "new" | "named" | "default")
                && callee.path.segments.iter().any(|segment| segment.ident == kind) =>
        {
            let key = &written.key;
            let message = format!(
                "a `{kind}` works only when calls share it; declare `static SHARED: {kind} = ...;` \
                 and write `{key} = SHARED`, or write `{key}` alone for a default one"
            );
            fail(&written.value, message)
        }
        _ => Ok(written),
    }
}

fn path(Written { value, .. }: &Written) -> syn::Result<Path> {
    match bare(value) {
        Expr::Path(path) => Ok(path.path.clone()),
        _ => fail(value, "`crate` takes a path without quotes, as in `crate = retry_runtime`"),
    }
}

fn name(written: &Written) -> syn::Result<Ident> {
    match path(written).as_ref().map(Path::get_ident) {
        Ok(Some(name)) => Ok(name.clone()),
        _ => fail(&written.value, "`bind` takes a name without quotes, as in `bind = attempt`"),
    }
}
