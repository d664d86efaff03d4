//! Writes the loop. Every step of it is a call into the runtime, which makes the decisions.

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprPath, PathSegment, Type};

use crate::arguments::Argument;
use crate::errors::Errors;
use crate::instrument::Instrumented;
use crate::options::{Options, Written, is_async_closure};
use crate::prologue::{self, Prologue};
use crate::tokens::{at, bare, braced, has_word, is_punct, rename_self};
use crate::uses;

/// `quote!`, with locals that the user's code cannot see.
macro_rules! code {
    ($($tokens:tt)*) => { quote_spanned!(Span::mixed_site()=> $($tokens)*) };
}

/// The code that is one attempt.
pub struct Retried {
    pub body: Group,
    /// The declared result.
    pub output: Type,
    pub arguments: Vec<Argument>,
    pub is_async: bool,
}

pub struct Expansion {
    /// Reads the policy, if it is not a constant. It goes ahead of `retry_loop`.
    pub policy: TokenStream,
    pub retry_loop: TokenStream,
    /// Whether the receiver has to be `mut`.
    pub assigns_self: bool,
}

pub fn expand(retried: Retried, options: &Options, errors: &mut Errors) -> syn::Result<Expansion> {
    let Retried { body, mut output, mut arguments, is_async } = retried;

    let mut instrumented = Instrumented::detect(&body);
    let user_body = instrumented.as_mut().and_then(Instrumented::user_body);
    for argument in arguments.iter_mut().filter(|_| user_body.is_some()) {
        // The span's fields use arguments too.
        argument.usage.mentioned = has_word(body.stream(), &argument.text);
    }
    let mut body = uses::analyze(user_body.unwrap_or(body), &mut arguments, options, errors)?;
    prologue::check_keep(&arguments, options, errors);
    let prologue = Prologue::new(&arguments, &body, options, is_async);

    let output_span = at(output.span());
    EraseImplTrait.visit_type_mut(&mut output);
    let steps = Steps { options, prologue: &prologue, output: &output, output_span, is_async };
    if let Some(instrumented) = instrumented {
        body = instrumented.rebuild(&body, &steps.header());
    }
    let mut retry_loop = steps.retry_loop(&body);
    if let Some(alias) = &prologue.self_alias {
        let renamed = rename_self(retry_loop);
        retry_loop = quote!(#alias #renamed);
    }
    let build = &options.policy.build;
    let policy =
        if options.policy.is_const { TokenStream::new() } else { code!(let __policy = #build;) };
    Ok(Expansion { policy, retry_loop, assigns_self: prologue.saved_self.is_some() })
}

struct Steps<'a> {
    options: &'a Options,
    prologue: &'a Prologue,
    output: &'a Type,
    output_span: Span,
    is_async: bool,
}

impl Steps<'_> {
    fn retry_loop(&self, body: &Group) -> TokenStream {
        let (setup, admit, attempt) = (self.setup(), self.admit(), self.attempt(body));
        let result = quote_spanned!(self.output_span=> __retry::Fallible::view(&__result));
        let last =
            if self.options.report { code!(__retry::Some(__result)) } else { code!(__result) };
        let conclude = self.conclude(&self.outcome(&result), &code!(#result.err()), &last);
        let keep_error = self.options.report.then(|| code!(__last = __result.err();));
        let wait = self.wait();
        // The inner block drops the failed result ahead of the wait.
        code! {
            #setup
            'call: loop {
                #admit
                let __wait = 'attempt: { #attempt #conclude #keep_error __wait };
                #wait
            }
        }
    }

    /// Reads the options that are read once.
    fn setup(&self) -> TokenStream {
        let Options { deadline, timeout, cancel, delays, .. } = self.options;
        let clock = if self.is_async {
            code!(__retry::Clock::Async)
        } else {
            code!(__retry::Clock::Blocking)
        };
        let mut setup = self.prologue.setup.clone();
        if self.has_limits() {
            let start = if self.starts_clock() {
                code!(start(#clock))
            } else {
                code!(for_policy(#clock, &__policy))
            };
            let deadline = deadline.iter().map(|it| &it.value);
            let timeout = timeout.iter().map(|it| &it.value);
            setup.extend(code! {
                let mut __limits = __retry::Limits::#start #(.deadline(#deadline))* #(.timeout(#timeout))*;
            });
        }
        if let Some(Written { value, .. }) = cancel {
            setup.extend(quote_spanned! {at(value.span())=>
                let __cancel = __retry::pin!(#value);
                let mut __cancel = __retry::Cancel::new(__cancel);
            });
        }
        if let Some(Written { value, .. }) = delays {
            setup.extend(
                quote_spanned!(at(value.span())=> let mut __delays = __retry::delays(#value);),
            );
        }
        for Written { value, .. } in
            [&self.options.budget, &self.options.breaker].into_iter().flatten()
        {
            // A `const` would be a new one at each use, and never act. This does not compile with one.
            if is_static_or_const(value) {
                setup.extend(quote_spanned!(at(value.span())=> { static _SHARED: &dyn ::core::marker::Sync = &#value; }));
            }
        }
        if self.options.bind.is_some() {
            setup.extend(code!(let __key = __retry::idempotency_key();));
        }
        if self.options.report {
            setup.extend(code!(let mut __last = __retry::None;));
        }
        code!(#setup let mut __call = __retry::Call::new(#clock);)
    }

    fn starts_clock(&self) -> bool {
        let Options { deadline, timeout, report, policy, .. } = self.options;
        deadline.is_some() || timeout.is_some() || *report || policy.has_max_elapsed
    }

    fn has_limits(&self) -> bool {
        self.starts_clock() || self.options.policy.is_inherited
    }

    fn rules(&self) -> TokenStream {
        let Options { policy, cancel, delays, budget, breaker, .. } = self.options;
        let build = &policy.build;
        let policy = if policy.is_const { code!(const { &#build }) } else { code!(&__policy) };
        let mut rules = code!(__retry::Rules::new(__retry::type_name_of_val(&|| ()), #policy));
        rules.extend(self.has_limits().then(|| code!(.limits(&mut __limits))));
        rules.extend(cancel.as_ref().map(|_| code!(.cancel(&mut __cancel))));
        rules.extend(delays.as_ref().map(|_| code!(.delays(&mut __delays))));
        for (method, option) in [(code!(budget), budget), (code!(breaker), breaker)] {
            if let Some(Written { value, .. }) = option {
                rules.extend(quote_spanned!(at(value.span())=> .#method(&(#value))));
            }
        }
        rules
    }

    /// Ends the call if no attempt may begin. A wait or attempt that is cut short comes back here.
    fn admit(&self) -> TokenStream {
        let mut admit = TokenStream::new();
        if let Some(Written { key, .. }) = self.options.interrupter() {
            let rules = self.rules();
            let result = if self.options.report {
                self.report(&code!(__last.map(__retry::Err)))
            } else {
                quote_spanned!(at(key.span())=> __retry::Err(__retry::FromInterrupted::convert(__why)))
            };
            admit =
                code!(if let __retry::Err(__why) = __call.admit(#rules) { break 'call #result; });
        }
        admit.extend(self.options.report.then(|| code!(__last = __retry::None;)));
        admit
    }

    /// Opens the attempt with a `return` that never runs, and gives `?` and coercions their types.
    /// What follows it is unreachable to the borrow checker, but not to the lint of that name.
    fn header(&self) -> TokenStream {
        let Self { output, prologue: Prologue { captures, .. }, .. } = self;
        let never = if self.options.report {
            code!(never_reported::<#output, _, _>)
        } else {
            code!(never::<#output>)
        };
        code!(if false && return __retry::#never() { #captures })
    }

    /// Declares `__result`.
    fn attempt(&self, body: &Group) -> TokenStream {
        let Prologue { renewals, saved_self, .. } = self.prologue;
        let (save, restore) = saved_self.clone().unwrap_or_default();
        let bind = self.options.bind.as_ref().map(|name| {
            let rules = self.rules();
            code!(let #name = __call.describe(#rules, __key);)
        });
        // The user's braces around a lone expression, or what `#[cfg]` makes one, would now be
        // linted as needless. Around an unfinished one they stay, so that the compiler sees its
        // syntax error as the same one.
        let tokens: Vec<_> = body.stream().into_iter().collect();
        let is_lone = is_punct(tokens.first(), '#')
            || !is_punct(tokens.last(), '.') && !tokens.iter().any(|it| is_punct(Some(it), ';'));
        let body = if is_lone { braced(body.stream(), at(body.span())) } else { body.clone() };
        let header = self.header();
        let block = code!({ #header #renewals #body });

        let Options { cancel, deadline, timeout, .. } = self.options;
        if !self.is_async {
            return code!(#bind #save let __result = __call.attempt_blocking(|| #block); #restore);
        }
        let attempt = code!(__call.attempt(async #block));
        if cancel.is_none() && deadline.is_none() && timeout.is_none() {
            return code!(#bind #save let __result = #attempt.await; #restore);
        }
        let (race, timed_out) = (self.race(&attempt), self.timed_out());
        code! {
            #bind #save
            let __raced = #race;
            #restore
            let __result = match __raced {
                __retry::Raced::Finished(__result) => __result,
                #timed_out
                _ => continue 'call,
            };
        }
    }

    fn race(&self, work: &TokenStream) -> TokenStream {
        let limits =
            if self.has_limits() { code!(__retry::Some(&__limits)) } else { code!(__retry::None) };
        let cancel = self.cancel();
        code!(__retry::race(#work, #limits, #cancel).await)
    }

    fn cancel(&self) -> TokenStream {
        if self.options.cancel.is_some() { code!(&mut __cancel) } else { code!(&mut ()) }
    }

    /// The match arm for an attempt that outran `timeout`.
    fn timed_out(&self) -> Option<TokenStream> {
        let Options { timeout, report, on, .. } = self.options;
        let timeout = timeout.as_ref()?;
        let (culprit, conversion) = match (report, on) {
            // The same span as in `admit`, so that a missing impl is one error.
            (false, _) => (self.options.interrupter()?, code!(FromInterrupted)),
            (true, Some(_)) => (timeout, code!(FromTimedOut)),
            (true, None) => {
                let outcome =
                    code!(__retry::Outcome::Error(__retry::Decision::Retry, __retry::None));
                let no_error = code!(__last.as_ref());
                let conclude = self.conclude(&outcome, &no_error, &code!(__last.map(__retry::Err)));
                return Some(
                    code!(__retry::Raced::TimedOut => { #conclude break 'attempt __wait; }),
                );
            }
        };
        Some(quote_spanned! {at(culprit.key.span())=>
            __retry::Raced::TimedOut => __retry::Err(__retry::#conversion::convert(__call.time_out())),
        })
    }

    fn outcome(&self, result: &TokenStream) -> TokenStream {
        let judge = |classifier: &Option<Written>, default| match classifier {
            None => code!(__retry::Decision::#default),
            Some(Written { value, .. }) => {
                let answer = call(value, "classify", &quote_spanned!(at(value.span())=> __it));
                quote_spanned!(at(value.span())=> __retry::Verdict::decision(#answer))
            }
        };
        let (on_ok, on) =
            (judge(&self.options.on_ok, code!(Stop)), judge(&self.options.on, code!(Retry)));
        code! {
            match #result {
                __retry::Ok(__it) => __retry::Outcome::Value(#on_ok),
                __retry::Err(__it) => __retry::Outcome::Error(#on, __retry::Text(__it).get()),
            }
        }
    }

    /// Ends the call with the `last` result, or declares `__wait` and announces it.
    fn conclude(
        &self,
        outcome: &TokenStream,
        error: &TokenStream,
        last: &TokenStream,
    ) -> TokenStream {
        let rules = self.rules();
        let result = if self.options.report { self.report(last) } else { last.clone() };
        let mut conclude = code!(let __retry::Some(__wait) = __call.next_wait(#outcome, #rules) else { break 'call #result };);
        if let Some(Written { value, .. }) = &self.options.notify {
            let span = at(value.span());
            let notify =
                call(value, "notify", &quote_spanned!(span=> __call.attempts(), #error, __wait));
            conclude.extend(if is_async_closure(value) {
                let notified = self.race(&notify);
                code!(#notified; if !__call.still_retries(__wait, #rules) { break 'call #result; })
            } else {
                quote_spanned!(span=> __retry::Notified::done(#notify);)
            });
        }
        conclude
    }

    fn report(&self, last: &TokenStream) -> TokenStream {
        let output = self.output;
        code!(<#output as __retry::Reported<_, _>>::from_report(__call.report(&__limits, #last)))
    }

    fn wait(&self) -> TokenStream {
        let cancel = self.cancel();
        match (self.is_async, &self.options.cancel) {
            (false, _) => code!(__retry::wait_blocking(__wait, #cancel);),
            (true, None) => code!(__retry::wait(__wait).await;),
            (true, Some(_)) => {
                code!(__retry::race(__retry::wait(__wait), __retry::None, #cancel).await;)
            }
        }
    }
}

/// Calls the user's callback. A closure goes through `helper`, whose bound types its parameters.
fn call(callback: &Expr, helper: &str, arguments: &TokenStream) -> TokenStream {
    let span = at(callback.span());
    let helper = Ident::new(helper, span);
    match bare(callback) {
        Expr::Closure(closure) => quote_spanned!(span=> __retry::#helper(#arguments, #closure)),
        Expr::Path(path) => quote_spanned!(span=> #path(#arguments)),
        other => quote_spanned!(span=> (#other)(#arguments)),
    }
}

/// Whether `value` reads like `NAME` or `module::NAME`.
fn is_static_or_const(value: &Expr) -> bool {
    let Expr::Path(ExprPath { qself: None, path, .. }) = bare(value) else { return false };
    let is_upper =
        |segment: &PathSegment| segment.ident.to_string().starts_with(char::is_uppercase);
    path.segments.iter().position(is_upper) == Some(path.segments.len() - 1)
}

/// `impl Trait` cannot be written inside a body, but `_` can.
struct EraseImplTrait;

impl VisitMut for EraseImplTrait {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = Type::Verbatim(code!(_)),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}
