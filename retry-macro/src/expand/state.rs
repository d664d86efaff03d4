//! What the options keep for the whole call. Only this file names these variables: the loop asks it
//! for expressions.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprPath, Stmt};

use crate::input::Repeated;
use crate::options::{Options, Written};
use crate::tokens::{Reach, at, is_among, last_segment, uses_of};

pub struct OptionState<'a> {
    options: &'a Options,
    is_async: bool,
    /// Whether the function can read its idempotency key, which costs a system call to make.
    pub has_key: bool,
}

impl<'a> OptionState<'a> {
    pub fn new(options: &'a Options, repeated: &Repeated) -> Self {
        Self { options, is_async: repeated.is_async, has_key: may_read_key(options, repeated) }
    }

    /// Makes the runtime known as `__retry`.
    pub fn import_runtime(&self) -> TokenStream {
        let renamed = self.options.runtime.as_ref().map(ToTokens::to_token_stream);
        let runtime = renamed.unwrap_or_else(|| quote!(::retry_runtime));
        quote!(use #runtime::__private as __retry;)
    }

    /// Declares the policy. That stands apart, since it may have to come ahead of an async block.
    pub fn declare_policy(&self) -> TokenStream {
        let build = &self.options.policy.build;
        if self.options.policy.is_const {
            code!(const __POLICY: &__retry::Policy = &#build;)
        } else {
            code!(let __policy = #build;)
        }
    }

    /// A statement for each side of an `async` that has no `move`, with which it owns the policy.
    /// The move never runs, so that the future holds the policy once.
    pub fn move_policy(&self) -> (TokenStream, TokenStream) {
        if self.options.policy.is_const {
            return (code!(), code!());
        }
        (
            code!(let __policy = __retry::Owned(__policy);),
            code!(if false && return __retry::never() {
                let _moved = __policy;
            }),
        )
    }

    /// Declares all the rest. `arguments` takes the arguments in, which ends the limits' view of them.
    pub fn declare(&self, arguments: &TokenStream) -> TokenStream {
        let Options { cancel, shutdown, delays, progress, budget, breaker, bind, .. } =
            self.options;
        let timing = self.declare_timing();
        let cancel = cancel.as_ref().map(|cancel| declare_signal(&code!(__cancel), cancel));
        let shutdown = shutdown.as_ref().map(|stop| declare_signal(&code!(__shutdown), stop));
        let delays = delays.as_ref().map(|Written { value, .. }| {
            let (policy, has_progress) = (self.policy(), progress.is_some());
            quote_spanned! {at(value.span())=>
                let mut __delays = __retry::IntoDelays::into_delays(#value, #policy, #has_progress);
            }
        });
        let progress = progress.as_ref().map(|Written { value, .. }| {
            quote_spanned!(at(value.span())=> let mut __progress = __retry::Progress::new(#value);)
        });
        let guards = self.has_guards().then(|| {
            code! {
            use __retry::Guard as _;
            let mut __permits = <__retry::Permits as ::core::default::Default>::default(); }
        });
        let budget =
            budget.as_ref().map(|guard| declare_guard(guard, &code!(__BUDGET), &code!(Budget)));
        let breaker =
            breaker.as_ref().map(|guard| declare_guard(guard, &code!(__BREAKER), &code!(Breaker)));
        let key = match bind {
            Some(_) if self.has_key => code!(let __key = __retry::idempotency_key();),
            Some(_) => code!(let __key = __retry::Uuid::nil();),
            None => code!(),
        };
        code! {
            #timing #arguments #cancel #shutdown #delays #progress #budget #breaker #guards #key
            let __here = || ();
        }
    }

    fn declare_timing(&self) -> Option<TokenStream> {
        let Options { deadline, timeout, policy, .. } = self.options;
        let mode = self.mode();
        if !self.starts_clock() {
            let by_policy =
                code!(let mut __timing = __retry::Timing::for_policy(#mode, &__policy););
            return policy.is_inherited.then_some(by_policy);
        }
        let timeout = timeout.as_ref().map(|Written { value, .. }| code!(.timeout(#value)));
        let deadline = deadline.as_ref().map(|Written { value, .. }| {
            quote_spanned! {at(value.span())=>
                __timing.deadline = __retry::Deadline::instant(#value, __timing.started);
            }
        });
        Some(code! {
            #[allow(unused_mut)]
            let mut __timing = __retry::Timing::start(#mode) #timeout;
            #deadline
            let mut __timing = __retry::Some(__timing);
        })
    }

    /// The runtime's `Terms`, which borrows all of this for one step.
    pub fn terms(&self) -> TokenStream {
        let Options { policy, delays, progress, budget, breaker, .. } = self.options;
        let mut fields = TokenStream::new();
        if self.starts_clock() || policy.is_inherited {
            fields.extend(code!(timing: __timing.as_mut(),));
        }
        if self.has_signal() {
            let signal = self.signal_between_attempts();
            fields.extend(code!(stop: __retry::Some(#signal),));
        }
        if progress.is_some() {
            fields.extend(code!(progressed: __retry::Some(__progress.has_changed),));
        }
        if delays.is_some() {
            fields.extend(code!(delays: __retry::Some(&mut __delays),));
        }
        if self.has_key {
            fields.extend(code!(has_key: true,));
        }
        if self.has_guards() {
            let budget = find_guard(budget.as_ref(), code!(__BUDGET));
            let breaker = find_guard(breaker.as_ref(), code!(__BREAKER));
            fields.extend(code! {
                guards: __retry::Some(&mut __retry::NamedGuards {
                    budget: #budget,
                    breaker: #breaker,
                    permits: &mut __permits,
                }),
            });
        }

        let (mode, policy) = (self.mode(), self.policy());
        let name = if let Some(Written { value, .. }) = &self.options.logged_name {
            code!(#value)
        } else {
            code!(__retry::type_name_of_val(&__here))
        };
        let plain = code!(__retry::Terms::new(#name, #mode, #policy));
        if fields.is_empty() { plain } else { code!(__retry::Terms { #fields ..#plain }) }
    }

    /// The statement that reads `progress` again.
    pub fn read_progress(&self) -> Option<TokenStream> {
        let value = &self.options.progress.as_ref()?.value;
        Some(quote_spanned!(at(value.span())=> __progress.update(#value);))
    }

    /// What cuts an attempt short.
    pub fn signal_during_attempt(&self) -> TokenStream {
        if self.options.cancel.is_some() { code!(&mut __cancel) } else { code!(&mut ()) }
    }

    /// What cuts a wait short.
    pub fn signal_between_attempts(&self) -> TokenStream {
        match (&self.options.cancel, &self.options.shutdown) {
            (Some(_), Some(_)) => code!(&mut (&mut __cancel, &mut __shutdown)),
            (None, Some(_)) => code!(&mut __shutdown),
            (_, None) => self.signal_during_attempt(),
        }
    }

    /// An `Option<&Timing>`.
    pub fn timing(&self) -> TokenStream {
        if self.starts_clock() { code!(__timing.as_ref()) } else { code!(__retry::None) }
    }

    /// When work is dropped, as the runtime's `Timing` says through `method`.
    pub fn cutoff(&self, method: &TokenStream) -> TokenStream {
        if self.has_time_limit() {
            code!(__timing.as_ref().and_then(__retry::Timing::#method))
        } else {
            code!(__retry::None)
        }
    }

    /// The idempotency key, where there is a `bind`.
    pub fn key(&self) -> Option<TokenStream> {
        self.options.bind.as_ref().map(|_| code!(__key))
    }

    pub fn has_signal(&self) -> bool {
        self.options.cancel.is_some() || self.options.shutdown.is_some()
    }

    pub fn has_time_limit(&self) -> bool {
        self.options.deadline.is_some() || self.options.timeout.is_some()
    }

    fn has_guards(&self) -> bool {
        self.options.budget.is_some() || self.options.breaker.is_some()
    }

    fn starts_clock(&self) -> bool {
        self.has_time_limit() || self.options.report || self.options.policy.reads_clock
    }

    fn policy(&self) -> TokenStream {
        if self.options.policy.is_const { code!(__POLICY) } else { code!(&__policy) }
    }

    fn mode(&self) -> TokenStream {
        if self.is_async { code!(__retry::Mode::Async) } else { code!(__retry::Mode::Blocking) }
    }
}

fn declare_signal(name: &TokenStream, Written { value, .. }: &Written) -> TokenStream {
    quote_spanned! {at(value.span())=>
        let #name = __retry::pin!(#value);
        let mut #name = __retry::Once::new(#name);
    }
}

/// A bare guard is a static called `own`.
fn declare_guard(guard: &Written, own: &TokenStream, kind: &TokenStream) -> TokenStream {
    if guard.is_bare() {
        return code!(static #own: __retry::#kind = __retry::#kind::new(););
    }
    // A guard in a `const` would be a new one at each use, and never act. It is a temporary, unlike
    // a static or a `const` of plain data, and so cannot be borrowed for ever.
    let checks = statics_and_consts(&guard.value).into_iter().map(|name| {
        quote_spanned!(at(name.span())=> __retry::a_guard_must_be_a_static_and_not_a_const(&#name);)
    });
    checks.collect()
}

/// The guard that the option names just now, as an `Option` of a reference.
fn find_guard(option: Option<&Written>, own: TokenStream) -> TokenStream {
    let Some(guard @ Written { key, value }) = option else { return code!(__retry::None) };
    let value = if guard.is_bare() { own } else { quote_spanned!(at(value.span())=> (#value)) };
    quote_spanned!(at(key.span())=> #value.as_budget_or_breaker())
}

/// The paths in `value` that end in a name in capitals.
fn statics_and_consts(value: &Expr) -> Vec<ExprPath> {
    struct Collect(Vec<ExprPath>);
    impl VisitMut for Collect {
        fn visit_expr_path_mut(&mut self, path: &mut ExprPath) {
            let name = last_segment(&path.path);
            if name.contains(char::is_uppercase) && !name.contains(char::is_lowercase) {
                self.0.push(path.clone());
            }
        }

        /// What it declares is out of scope where the checks stand.
        fn visit_block_mut(&mut self, block: &mut Block) {
            if !block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(_))) {
                visit_mut::visit_block_mut(self, block);
            }
        }
    }
    let mut collect = Collect(Vec::new());
    collect.visit_expr_mut(&mut value.clone());
    collect.0
}

/// Whether what `bind` names is used for anything but the methods that ignore its key.
fn may_read_key(options: &Options, Repeated { body, wrapper, .. }: &Repeated) -> bool {
    let Some(name) = &options.bind else { return false };
    let callbacks = options.evaluated_in_loop().map(|option| &option.value);
    let ignores_key = |reach: &Reach| match reach {
        Reach::Method(method) => is_among(method, "number is_last time_left"),
        Reach::Whole | Reach::Field(_) => false,
    };
    let uses = uses_of(&name.unraw().to_string(), code!(#body #wrapper #(#callbacks,)*));
    !uses.iter().all(ignores_key)
}
