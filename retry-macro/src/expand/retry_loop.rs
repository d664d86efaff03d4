//! Writes the loop. Every step of it is a call into the runtime, which makes the decisions.

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprPath, PathSegment, Type};

use crate::check::walk as uses;
use crate::errors::Errors;
use crate::expand::arguments::{self as prologue, Prologue};
use crate::input::arguments::Argument;
use crate::input::foreign::Instrumented;
use crate::options::{Options, Written, is_async_closure};
use crate::tokens::{at, bare, braced, has_word, is_punct, rename_self};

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
        let (judge, notify, wait) = (self.judge(), self.notify(), self.wait());
        let keep_error = self.options.report.then(|| {
            let last = self.last_result();
            code!(__last_error = #last.and_then(|it| it.err());)
        });
        // The inner block drops the failed result ahead of the wait.
        code! {
            #setup
            'call: loop {
                #admit
                let __wait = { #attempt #judge #notify #keep_error __wait };
                #wait
            }
        }
    }

    fn mode(&self) -> TokenStream {
        if self.is_async { code!(__retry::Mode::Async) } else { code!(__retry::Mode::Blocking) }
    }

    /// Reads the options that are read once.
    fn setup(&self) -> TokenStream {
        let Options { policy, deadline, timeout, cancel, delays, .. } = self.options;
        let (mode, build) = (self.mode(), &policy.build);
        let mut setup = self.prologue.setup.clone();
        setup.extend(policy.is_const.then(|| code!(const __POLICY: &__retry::Policy = &#build;)));
        if self.starts_clock() {
            let deadline = deadline.iter().map(|it| &it.value);
            let timeout = timeout.iter().map(|it| &it.value);
            setup.extend(code! {
                let mut __timing = __retry::Some(
                    __retry::Timing::start(#mode) #(.deadline(#deadline))* #(.timeout(#timeout))*
                );
            });
        } else if policy.is_inherited {
            setup.extend(code!(let mut __timing = __retry::Timing::for_policy(#mode, &__policy);));
        }
        if let Some(Written { value, .. }) = cancel {
            setup.extend(quote_spanned! {at(value.span())=>
                let __cancel = __retry::pin!(#value);
                let mut __cancel = __retry::Once::new(__cancel);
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
        setup.extend(self.options.report.then(|| code!(let mut __last_error = __retry::None;)));
        code!(#setup let __here = || (); let mut __call = __retry::Call::NEW;)
    }

    fn starts_clock(&self) -> bool {
        let Options { deadline, timeout, report, policy, .. } = self.options;
        deadline.is_some() || timeout.is_some() || *report || policy.has_max_elapsed
    }

    /// The runtime's `Options`.
    fn runtime_options(&self) -> TokenStream {
        let Options { policy, cancel, delays, budget, breaker, .. } = self.options;
        let has_timing = self.starts_clock() || policy.is_inherited;
        let mut fields = TokenStream::new();
        fields.extend(has_timing.then(|| code!(timing: __timing.as_mut(),)));
        fields.extend(cancel.as_ref().map(|_| code!(stop: __retry::Some(&mut __cancel),)));
        fields.extend(delays.as_ref().map(|_| code!(delays: __retry::Some(&mut __delays),)));
        for (field, option) in [(code!(budget), budget), (code!(breaker), breaker)] {
            if let Some(Written { value, .. }) = option {
                fields.extend(quote_spanned!(at(value.span())=> #field: __retry::Some(&(#value)),));
            }
        }
        let (mode, policy) =
            (self.mode(), if policy.is_const { code!(__POLICY) } else { code!(&__policy) });
        let plain =
            code!(__retry::Options::new(__retry::type_name_of_val(&__here), #mode, #policy));
        if fields.is_empty() { plain } else { code!(__retry::Options { #fields ..#plain }) }
    }

    /// Ends the call if no attempt may begin. A wait that is cut short comes back here.
    fn admit(&self) -> Option<TokenStream> {
        let (options, interrupted) = (self.runtime_options(), self.interrupted());
        let admit = self.options.interrupter().map(|_| {
            code!(if let __retry::Err(__why) = __call.admit(&mut #options) { break 'call #interrupted; })
        });
        let forget_error = self.options.report.then(|| code!(__last_error = __retry::None;));
        Some(code!(#admit #forget_error))
    }

    /// The function's result when `__why` has ended the call.
    fn interrupted(&self) -> Option<TokenStream> {
        let Written { key, .. } = self.options.interrupter()?;
        Some(if self.options.report {
            self.report(&code!(__last_error.map(__retry::Err)))
        } else {
            quote_spanned!(at(key.span())=> __retry::Err(__retry::FromInterrupted::convert(__why)))
        })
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

    /// Runs the body, and declares `__result`.
    fn attempt(&self, body: &Group) -> TokenStream {
        let Options { policy, bind, cancel, deadline, timeout, breaker, .. } = self.options;
        let Prologue { renewals, saved_self, .. } = self.prologue;
        let (save, restore) = saved_self.clone().unwrap_or_default();
        let (header, options, body) = (self.header(), self.runtime_options(), unlinted(body));
        let block = code!({ #header #renewals #body });

        let has_cutoff = deadline.is_some() || timeout.is_some();
        let has_scope = has_cutoff || breaker.is_some() || policy.may_set_nested;
        let mut before = save;
        before.extend(has_scope.then(|| code!(let __scope = __call.begin(&mut #options);)));
        before
            .extend(bind.iter().map(|it| code!(let #it = __call.describe(&mut #options, __key);)));
        let attempt = match (self.is_async, has_scope) {
            (false, false) => code!(__retry::run(|| #block)),
            (false, true) => code!(__scope.run(|| #block)),
            (true, false) => code!(async #block),
            (true, true) => code!(__scope.around(async #block)),
        };
        if !self.is_async || !has_cutoff && cancel.is_none() {
            let awaited = self.is_async.then(|| code!(.await));
            return code!(#before let __result = #attempt #awaited; #restore);
        }
        let cutoff = if has_cutoff { code!(__scope.cutoff()) } else { code!(__retry::None) };
        let (cancel, interrupted, timed_out) =
            (self.cancel(), self.interrupted(), self.timed_out());
        let finished =
            if self.may_lack_result() { code!(__retry::Some(__result)) } else { code!(__result) };
        code! {
            #before
            let __raced = __retry::race(#attempt, #cutoff, #cancel).await;
            #restore
            let __result = match __raced {
                __retry::Ok(__result) => #finished,
                __retry::Err(__retry::CutOff::Attempt) => #timed_out,
                __retry::Err(__retry::CutOff::Call(__why)) => {
                    __call.interrupt(__why, &#options);
                    break 'call #interrupted;
                }
            };
        }
    }

    fn cancel(&self) -> TokenStream {
        if self.options.cancel.is_some() { code!(&mut __cancel) } else { code!(&mut ()) }
    }

    /// Under `report`, a timeout that no `on` has to judge needs no error. `__result` is then an `Option`.
    fn may_lack_result(&self) -> bool {
        self.options.report && self.options.timeout.is_some() && self.options.on.is_none()
    }

    /// The `__result` of an attempt that outran `timeout`.
    fn timed_out(&self) -> TokenStream {
        let (culprit, conversion) = match (&self.options.timeout, self.options.interrupter()) {
            _ if self.may_lack_result() => return code!(__retry::None),
            (Some(timeout), _) if self.options.report => (timeout, code!(FromTimedOut)),
            // The same span as in `interrupted`, so that a missing impl is one error.
            (Some(_), Some(first)) => (first, code!(FromInterrupted)),
            _ => return code!(__retry::never()),
        };
        quote_spanned! {at(culprit.key.span())=>
            __retry::Err(__retry::#conversion::convert(__retry::Interrupted::TimedOut))
        }
    }

    /// `__result` as an `Option`.
    fn last_result(&self) -> TokenStream {
        if self.may_lack_result() { code!(__result) } else { code!(__retry::Some(__result)) }
    }

    /// The function's result when the call ends with `__result`.
    fn finished(&self) -> TokenStream {
        if self.options.report { self.report(&self.last_result()) } else { code!(__result) }
    }

    fn report(&self, last: &TokenStream) -> TokenStream {
        let output = self.output;
        code!(<#output as __retry::Reported<_, _>>::from_report(__call.report(__timing.as_ref(), #last)))
    }

    /// A `match` on `__result`, whose arms see its value or its error as `__it`.
    fn match_result(
        &self,
        ok: &TokenStream,
        error: &TokenStream,
        none: &TokenStream,
    ) -> TokenStream {
        let view = quote_spanned!(self.output_span=> __retry::Fallible::view(&__result));
        let arms = code!(__retry::Ok(__it) => #ok, __retry::Err(__it) => #error);
        if self.may_lack_result() {
            code!(match &__result { __retry::Some(__it) => match __it { #arms }, __retry::None => #none })
        } else {
            code!(match #view { #arms })
        }
    }

    /// Ends the call, or declares `__wait`.
    fn judge(&self) -> TokenStream {
        let decide = |Written { value, .. }: &Written| {
            let answer = call(value, "classify", &quote_spanned!(at(value.span())=> __it));
            quote_spanned!(at(value.span())=> __retry::Verdict::decision(#answer))
        };
        let (options, finished) = (self.runtime_options(), self.finished());
        let fail = |decision: &TokenStream, failure| code!(__call.fail(#decision, #failure, &mut #options));
        let (retry, opaque) = (code!(__retry::Decision::Retry), || code!(__retry::Failure::OPAQUE));

        let mut ok = code!({ __call.succeed(&#options); break 'call #finished });
        if let Some(decision) = self.options.on_ok.as_ref().map(decide) {
            let fail = fail(&code!(__decision), opaque());
            ok = code!(match #decision { __retry::Decision::Stop => #ok, __decision => #fail });
        }
        let decision = self.options.on.as_ref().map_or_else(|| retry.clone(), decide);
        let error = fail(&decision, code!(__retry::Text(__it).get()));
        let wait = self.match_result(&ok, &error, &fail(&retry, opaque()));
        code!(let __retry::Some(__wait) = (#wait) else { break 'call #finished };)
    }

    fn notify(&self) -> Option<TokenStream> {
        let Written { value, .. } = self.options.notify.as_ref()?;
        let (span, none) = (at(value.span()), code!(__retry::None));
        let error = self.match_result(&none, &code!(__retry::Some(__it)), &none);
        let notify =
            call(value, "notify", &quote_spanned!(span=> __call.attempts(), #error, __wait));
        if !is_async_closure(value) {
            return Some(quote_spanned!(span=> __retry::Notified::done(#notify);));
        }
        let (cancel, options, finished) = (self.cancel(), self.runtime_options(), self.finished());
        let cutoff = match self.options.deadline {
            Some(_) => code!(__timing.as_ref().and_then(__retry::Timing::cutoff)),
            None => none,
        };
        Some(code! {
            _ = __retry::race(#notify, #cutoff, #cancel).await;
            if !__call.still_retries(__wait, &mut #options) { break 'call #finished; }
        })
    }

    fn wait(&self) -> TokenStream {
        let cancel = self.cancel();
        match (self.is_async, &self.options.cancel) {
            (false, _) => code!(__retry::wait_blocking(__wait, #cancel);),
            (true, None) => code!(__retry::wait(__wait).await;),
            (true, Some(_)) => {
                code!(_ = __retry::race(__retry::wait(__wait), __retry::None, #cancel).await;)
            }
        }
    }
}

/// The body's braces now stand inside ours, where the compiler would call them needless around a
/// single expression. Braces with the macro's own span are spared that lint. A body that ends in a
/// `.` is still being typed, and keeps its braces so that its syntax error is reported once.
fn unlinted(body: &Group) -> Group {
    let tokens: Vec<_> = body.stream().into_iter().collect();
    // `#[cfg]` can leave a single expression too.
    let may_be_single = is_punct(tokens.first(), '#')
        || !is_punct(tokens.last(), '.') && !tokens.iter().any(|it| is_punct(Some(it), ';'));
    if may_be_single { braced(body.stream(), at(body.span())) } else { body.clone() }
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
