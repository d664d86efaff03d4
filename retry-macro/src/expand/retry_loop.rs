//! The loop, and the state that it sets up. Every step is a call into the runtime, which decides.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, PathSegment};

use super::arguments::Supplies;
use crate::input::Attempt;
use crate::options::{Options, Written};
use crate::tokens::{Reach, at, bare, is_among, uses_of};

pub struct Loop<'a> {
    pub options: &'a Options,
    pub supplies: &'a Supplies,
    pub attempt: &'a Attempt,
    pub output_span: Span,
}

impl Loop<'_> {
    pub(super) fn whole(&self) -> TokenStream {
        let (setup, admit, attempt) = (self.setup(), self.admit(), self.run_attempt());
        let (judge, notify, wait) = (self.judge(), self.notify(), self.wait());
        let keep_error = self.options.report.then(|| {
            let last = self.last_result();
            code!(__last_error = #last.and_then(|it| it.err());)
        });
        let iteration = if self.options.budget.is_none() {
            // The inner block drops the failed result ahead of the wait.
            code!(let __wait = { #attempt #judge #notify #keep_error __wait }; #wait)
        } else {
            let (options, failure, finished) =
                (self.runtime_options(), self.failure(), self.finished());
            code! {
                #attempt #judge #notify
                let mut __wait = __wait;
                loop {
                    #wait
                    match __call.pay(&#failure, &mut #options) {
                        __retry::Payment::Made => break,
                        __retry::Payment::Later(__next) => __wait = __next,
                        __retry::Payment::Failed => break 'call #finished,
                    }
                }
                #keep_error
            }
        };
        code!(#setup 'call: loop { #admit #iteration })
    }

    /// Declares the policy, ahead of the loop.
    pub(super) fn policy(&self) -> TokenStream {
        let build = &self.options.policy.build;
        if self.options.policy.is_const {
            code!(const __POLICY: &__retry::Policy = &#build;)
        } else {
            code!(let __policy = #build;)
        }
    }

    fn policy_reference(&self) -> TokenStream {
        if self.options.policy.is_const { code!(__POLICY) } else { code!(&__policy) }
    }

    fn mode(&self) -> TokenStream {
        if self.attempt.is_async {
            code!(__retry::Mode::Async)
        } else {
            code!(__retry::Mode::Blocking)
        }
    }

    /// Reads the options that are read once.
    fn setup(&self) -> TokenStream {
        let Options { policy, deadline, timeout, cancel, shutdown, delays, progress, .. } =
            self.options;
        let (mode, mut setup) = (self.mode(), TokenStream::new());
        if self.starts_clock() {
            let deadline = deadline.iter().map(|Written { value, .. }| {
                quote_spanned!(at(value.span())=> __timing.deadline = __retry::Deadline::instant(#value, __timing.started);)
            });
            let timeout = timeout.iter().map(|it| &it.value);
            setup.extend(code! {
                #[allow(unused_mut)]
                let mut __timing = __retry::Timing::start(#mode) #(.timeout(#timeout))*;
                #(#deadline)*
                let mut __timing = __retry::Some(__timing);
            });
        } else if policy.is_inherited {
            setup.extend(code!(let mut __timing = __retry::Timing::for_policy(#mode, &__policy);));
        }
        setup.extend(self.supplies.setup.clone());
        for (name, option) in [(code!(__cancel), cancel), (code!(__shutdown), shutdown)] {
            if let Some(Written { value, .. }) = option {
                setup.extend(quote_spanned! {at(value.span())=>
                    let #name = __retry::pin!(#value);
                    let mut #name = __retry::Once::new(#name);
                });
            }
        }
        if let Some(Written { value, .. }) = delays {
            let delays = quote_spanned!(at(value.span())=> __retry::delays(#value));
            let (policy, has_progress) = (self.policy_reference(), progress.is_some());
            setup.extend(
                code!(let mut __delays = __retry::DelayList::new(#delays, #policy, #has_progress);),
            );
        }
        if let Some(Written { value, .. }) = progress {
            setup.extend(code!(#[allow(unused_assignments)] let (mut __progress, mut __progressed) = (#value, false);));
        }
        for (kind, own, guard) in self.guards() {
            let value = &guard.value;
            if guard.is_bare() {
                setup.extend(code!(static #own: __retry::#kind = __retry::#kind::new();));
            } else if is_static_or_const(value) {
                // A `const` would be a new one at each use, and never act. This does not compile with one.
                setup.extend(quote_spanned!(at(value.span())=> { static _SHARED: &dyn ::core::marker::Sync = &#value; }));
            }
        }
        setup.extend(self.guards().next().map(|_| {
            code!(
                use __retry::Guard as _;
            )
        }));
        setup.extend(self.options.bind.as_ref().map(|name| {
            // A key costs a system call.
            let key =
                if self.may_read_key(name) { code!(idempotency_key) } else { code!(Uuid::nil) };
            code!(let __key = __retry::#key();)
        }));
        setup.extend(self.options.report.then(|| code!(let mut __last_error = __retry::None;)));
        code!(#setup let __here = || (); let mut __call = __retry::Call::NEW;)
    }

    /// Whether the `Attempt` called `name` is used for anything but the methods that ignore its key.
    fn may_read_key(&self, name: &Ident) -> bool {
        let Attempt { body, wrapper, .. } = self.attempt;
        let options = self.options.evaluated_in_loop().map(|it| &it.value);
        let uses = uses_of(&name.unraw().to_string(), code!(#body #wrapper #(#options,)*));
        !uses.iter().all(|it| matches!(it, Reach::Method(method) if is_among(method, "number is_last time_left")))
    }

    /// Each guard that is written, with its type and the name of the function's own.
    fn guards(&self) -> impl Iterator<Item = (TokenStream, TokenStream, &Written)> {
        let budget = self.options.budget.iter().map(|it| (code!(Budget), code!(__BUDGET), it));
        budget.chain(self.options.breaker.iter().map(|it| (code!(Breaker), code!(__BREAKER), it)))
    }

    fn starts_clock(&self) -> bool {
        let Options { deadline, timeout, report, policy, .. } = self.options;
        deadline.is_some() || timeout.is_some() || *report || policy.reads_clock
    }

    /// The runtime's `Options`.
    pub(super) fn runtime_options(&self) -> TokenStream {
        let Options { policy, cancel, shutdown, delays, progress, .. } = self.options;
        let has_timing = self.starts_clock() || policy.is_inherited;
        let mut fields = TokenStream::new();
        fields.extend(has_timing.then(|| code!(timing: __timing.as_mut(),)));
        let stop = self.signal(true);
        fields.extend(
            cancel.as_ref().or(shutdown.as_ref()).map(|_| code!(stop: __retry::Some(#stop),)),
        );
        fields.extend(progress.as_ref().map(|_| code!(progressed: __retry::Some(__progressed),)));
        fields.extend(delays.as_ref().map(|_| code!(delays: __retry::Some(&mut __delays),)));
        for (_, own, guard @ Written { key, value }) in self.guards() {
            let value =
                if guard.is_bare() { own } else { quote_spanned!(at(value.span())=> (#value)) };
            fields.extend(quote_spanned!(at(key.span())=> #key: #value.as_budget_or_breaker(),));
        }
        let (mode, policy) = (self.mode(), self.policy_reference());
        let plain =
            code!(__retry::Options::new(__retry::type_name_of_val(&__here), #mode, #policy));
        if fields.is_empty() { plain } else { code!(__retry::Options { #fields ..#plain }) }
    }

    /// Ends the call if no attempt may begin. A wait that is cut short comes back here.
    fn admit(&self) -> TokenStream {
        let (options, interrupted) = (self.runtime_options(), self.interrupted());
        let admit = self.options.interrupter().map(|_| {
            code!(if let __retry::Err(__why) = __call.admit(&mut #options) { break 'call #interrupted; })
        });
        let forget_error = self.options.report.then(|| code!(__last_error = __retry::None;));
        code!(#admit #forget_error)
    }

    /// What cuts work short: `cancel`, and between attempts `shutdown` too.
    pub(super) fn signal(&self, is_between_attempts: bool) -> TokenStream {
        match (
            self.options.cancel.is_some(),
            self.options.shutdown.is_some() && is_between_attempts,
        ) {
            (true, true) => code!(&mut (&mut __cancel, &mut __shutdown)),
            (true, false) => code!(&mut __cancel),
            (false, true) => code!(&mut __shutdown),
            (false, false) => code!(&mut ()),
        }
    }

    fn wait(&self) -> TokenStream {
        let stop = self.signal(true);
        if !self.attempt.is_async {
            code!(__retry::wait_blocking(__wait, #stop);)
        } else if self.options.cancel.is_some() || self.options.shutdown.is_some() {
            code!(_ = __retry::race(__retry::wait(__wait), __retry::None, #stop).await;)
        } else {
            code!(__retry::wait(__wait).await;)
        }
    }
}

/// Whether `value` reads like `NAME` or `module::NAME`.
fn is_static_or_const(value: &Expr) -> bool {
    let Expr::Path(ExprPath { qself: None, path, .. }) = bare(value) else { return false };
    let is_upper =
        |segment: &PathSegment| segment.ident.to_string().starts_with(char::is_uppercase);
    path.segments.iter().position(is_upper) == Some(path.segments.len() - 1)
}
