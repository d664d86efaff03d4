//! The loop. Every step is a call into the runtime, which decides.
//!
//! [`Loop::whole`] is the template, and declares each variable that more than one step sees. The steps
//! follow it in the order in which they run. One that no option asks for is empty.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

use super::arguments::Supplies;
use super::state::OptionState;
use super::{attempt, callback};
use crate::input::Repeated;
use crate::options::{Options, is_async_closure};
use crate::tokens::{at, has_word};

pub struct Loop<'a> {
    pub options: &'a Options,
    pub state: &'a OptionState<'a>,
    pub supplies: &'a Supplies,
    pub repeated: &'a Repeated,
    pub output_span: Span,
    /// Whether the type of the error may be known only from the code after the loop.
    pub may_be_untyped: bool,
}

impl Loop<'_> {
    pub fn whole(&self) -> TokenStream {
        let Supplies { setup, before: hand_out_arguments, asks_may_retry, .. } = self.supplies;
        let (declare_state, terms) = (self.state.declare(setup), self.state.terms());
        let (admit, attempt, judge) = (self.admit(), self.run_attempt(), self.judge());
        let (notify, last_result) = (self.notify(), self.last_result());

        let declare_earlier = self.keeps_earlier().then(|| {
            let keeps_values = self.state.has_key && self.options.on_ok.is_some();
            let room = if keeps_values { code!(__retry::None) } else { code!(()) };
            code!(let mut __earlier = __retry::Earlier::new(#room);)
        });
        let take_in_result =
            self.keeps_earlier().then(|| code!(__earlier.take_in(&mut __call, #last_result);));
        let begin = self.has_scope().then(|| code!(let __scope = __call.begin(&mut #terms);));
        let bind = (self.options.bind.as_ref().zip(self.state.key()))
            .map(|(name, key)| code!(let #name = __call.describe(&mut #terms, #key);));
        let may_retry =
            asks_may_retry.then(|| code!(let __may_retry = __call.may_retry(&mut #terms);));
        // A budget may refuse the retry after its wait, and the call then returns its last result.
        let (wait_with_result, wait_without_result) = match self.options.budget {
            Some(_) => (self.wait_and_pay(), code!()),
            None => (code!(), self.wait()),
        };

        let result = self.conclude(code! {
            'call: loop {
                #admit
                let __wait = {
                    #begin
                    #bind
                    #may_retry
                    #hand_out_arguments
                    let __result = #attempt;
                    let __retry::Some(__wait) = (#judge) else { break 'call #last_result };
                    #notify
                    #wait_with_result
                    #take_in_result
                    __wait
                };
                #wait_without_result
            }
        });
        code! {
            #declare_state
            #declare_earlier
            let mut __call = __retry::Call::NEW;
            #result
        }
    }

    /// Ends the call if no attempt may begin. A wait that is cut short comes back here.
    fn admit(&self) -> Option<TokenStream> {
        self.options.interrupter()?;
        let terms = self.state.terms();
        // Only a breaker puts an attempt off.
        let wait = self.options.breaker.as_ref().map(|_| self.wait());
        Some(code! {
            let __next = __call.admit(&mut #terms);
            match __next {
                __retry::Next::Now => {}
                __retry::Next::Later(__wait) => { #wait continue 'call; }
                __retry::Next::Never => break 'call __retry::None,
            }
        })
    }

    /// Runs the body once, and gives its result.
    fn run_attempt(&self) -> TokenStream {
        let block = attempt::block(self.repeated, self.supplies, self.options.report);
        let work = match (self.repeated.is_async, self.has_scope()) {
            (false, false) => code!(__retry::run(|| #block)),
            (false, true) => code!(__scope.run(|| #block)),
            (true, false) => code!(async #block),
            (true, true) => code!(__scope.around(async #block)),
        };
        let then_restore_arguments = |expression: TokenStream| match &self.supplies.after {
            after if after.is_empty() => expression,
            after => code!({ let __done = #expression; #after __done }),
        };
        if !self.repeated.is_async {
            return then_restore_arguments(work);
        }
        if !self.state.has_time_limit() && self.options.cancel.is_none() {
            return then_restore_arguments(code!(#work.await));
        }

        let cutoff = self.state.cutoff(&code!(cutoff_of_attempt));
        let (signal, terms) = (self.state.signal_during_attempt(), self.state.terms());
        let raced = then_restore_arguments(code!(__retry::race(#work, #cutoff, #signal).await));
        let finished =
            if self.may_lack_result() { code!(__retry::Some(__done)) } else { code!(__done) };
        let timed_out = self.timed_out();
        code!({
            let __raced = #raced;
            match __raced {
                __retry::Ok(__done) => #finished,
                __retry::Err(__retry::Interrupted::TimedOut) => { (#terms).time_out(); #timed_out }
                __retry::Err(__why) => {
                    __call.cut_off(__why, &#terms);
                    break 'call __retry::None;
                }
            }
        })
    }

    /// The result of an attempt that outran `timeout`.
    fn timed_out(&self) -> TokenStream {
        let Options { timeout, report, interrupted, .. } = self.options;
        let (culprit, conversion) = match (timeout, self.options.interrupter()) {
            _ if self.may_lack_result() => return code!(__retry::None),
            (Some(timeout), _) if *report => (timeout, code!(FromTimedOut)),
            // The same culprit as for the other interruptions, so that a missing impl is one error.
            (Some(_), Some(first)) => (first, code!(FromInterrupted)),
            _ => return code!(__retry::never()),
        };
        let why = code!(__retry::Interrupted::TimedOut);
        let error = callback::convert(&why, interrupted.as_ref(), &conversion, culprit);
        code!(__retry::Err(#error))
    }

    /// Tells the runtime how the attempt went, and gives the wait before the next, if there is one.
    fn judge(&self) -> TokenStream {
        let (terms, read_progress) = (self.state.terms(), self.state.read_progress());
        let fail = |decision: &TokenStream, failure: &TokenStream| code!({ #read_progress __call.fail(#decision, &#failure, &mut #terms) });
        let retry = code!(__retry::Decision::Retry);

        let last_result = self.last_result();
        let succeed = code!({ __call.succeed(&#terms); break 'call #last_result });
        let on_value = match &self.options.on_ok {
            Some(on_ok) => {
                let verdict = callback::classify(on_ok, "__value", "of_value");
                let rejected = code!(__retry::NoError { is_not_ready: __is_not_ready });
                let fail = fail(&code!(__decision), &rejected);
                code!(match #verdict {
                    (__retry::Decision::Stop, _) => #succeed,
                    (__decision, __is_not_ready) => #fail,
                })
            }
            None => succeed,
        };
        let on_error = match &self.options.on {
            Some(on) => fail(&callback::classify(on, "__error", "decision"), &self.inspect_error()),
            None => fail(&retry, &self.inspect_error()),
        };
        let on_timeout = fail(&retry, &code!(__retry::NoError { is_not_ready: false }));
        self.match_result(&on_value, &on_error, &on_timeout)
    }

    fn notify(&self) -> Option<TokenStream> {
        let notify = self.options.notify.as_ref()?;
        let span = at(notify.value.span());
        let (error, no_error) = if self.options.on_ok.is_some() || self.may_lack_result() {
            (code!(__retry::Some(__error)), code!(__retry::None))
        } else {
            (code!(__error), code!(__retry::never()))
        };
        let error = self.match_result(&no_error, &error, &no_error);
        let arguments = quote_spanned!(span=> __call.attempts(), #error, __wait);
        let call = callback::call(notify, "notify", &arguments);
        if !is_async_closure(&notify.value) {
            return Some(quote_spanned!(span=> __retry::Notified::done(#call);));
        }
        let signal = self.state.signal_between_attempts();
        let deadline = self.state.cutoff(&code!(cutoff_of_call));
        let (terms, last_result) = (self.state.terms(), self.last_result());
        let done = quote_spanned!(span=> __retry::Notified::done(__output));
        Some(code! {
            if let __retry::Ok(__output) = __retry::race(#call, #deadline, #signal).await { #done; }
            if !__call.still_retries(__wait, &mut #terms) { break 'call #last_result; }
        })
    }

    fn wait(&self) -> TokenStream {
        let signal = self.state.signal_between_attempts();
        if !self.repeated.is_async {
            code!(__retry::wait_blocking(__wait, #signal);)
        } else if self.state.has_signal() {
            code!(_ = __retry::race(__retry::wait(__wait), __retry::None, #signal).await;)
        } else {
            code!(__retry::wait(__wait).await;)
        }
    }

    fn wait_and_pay(&self) -> TokenStream {
        let (wait, terms, last_result) = (self.wait(), self.state.terms(), self.last_result());
        let opaque = code!(__retry::Inspected::OPAQUE);
        let failure = self.match_result(&opaque, &self.inspect_error(), &opaque);
        code! {
            let mut __wait = __wait;
            loop {
                #wait
                match __call.pay(&#failure, &mut #terms) {
                    __retry::Next::Now => break,
                    __retry::Next::Later(__next) => __wait = __next,
                    __retry::Next::Never => break 'call #last_result,
                }
            }
        }
    }

    /// Runs the loop of `attempts`, and makes the caller's result of what that ends with.
    fn conclude(&self, attempts: TokenStream) -> TokenStream {
        if self.options.report {
            let (output, timing) = (&self.repeated.output, self.state.timing());
            let report = code!(__earlier.report(&mut __call, __last, #timing));
            return code! {
                let __last = #attempts;
                <#output as __retry::Reported<_, _>>::from_report(#report)
            };
        }
        let concluded = match (self.state.has_key, self.options.interrupter()) {
            (true, _) => code!(__earlier.conclude(&mut __call, __last)),
            (false, Some(_)) => code!(__call.conclude(__last)),
            (false, None) => return attempts,
        };
        let interrupted = if let Some(culprit) = self.options.interrupter() {
            let (why, conversion) = (code!(__why), self.options.interrupted.as_ref());
            let error = callback::convert(&why, conversion, &code!(FromInterrupted), culprit);
            code!(__retry::Err(#error))
        } else {
            code!(__retry::never())
        };
        code! {
            let __last = #attempts;
            match #concluded { __retry::Ok(__result) => __result, __retry::Err(__why) => #interrupted }
        }
    }

    /// A `match` on `__result`, whose arms see `__value`, `__error` or nothing.
    fn match_result(
        &self,
        on_value: &TokenStream,
        on_error: &TokenStream,
        on_nothing: &TokenStream,
    ) -> TokenStream {
        if self.may_lack_result() {
            return code!(match &__result {
                __retry::Some(__retry::Ok(__value)) => #on_value,
                __retry::Some(__retry::Err(__error)) => #on_error,
                __retry::None => #on_nothing,
            });
        }
        let view = quote_spanned!(self.output_span=> __retry::Fallible::view(&__result));
        code!(match #view { __retry::Ok(__value) => #on_value, __retry::Err(__error) => #on_error })
    }

    /// What the runtime may see of `__error`. A ready classifier links the reader of shapes anyway.
    fn inspect_error(&self) -> TokenStream {
        let on = self.options.on.as_ref();
        let is_ready_made = on.is_some_and(|on| has_word(on.value.to_token_stream(), "transient"));
        let with_shapes = is_ready_made.then(|| code!(.with_shapes()));
        if self.may_be_untyped {
            return quote_spanned! {self.output_span=> {
                use __retry::{Inferred as _, Known as _};
                (&__retry::Untyped(__error)).look().get() #with_shapes
            }};
        }
        code!(__retry::inspect(__error).get() #with_shapes)
    }

    /// `__result` as the loop's value. That is an `Option` where the runtime concludes the call.
    fn last_result(&self) -> TokenStream {
        let is_optional = self.keeps_earlier() || self.options.interrupter().is_some();
        if is_optional && !self.may_lack_result() {
            code!(__retry::Some(__result))
        } else {
            code!(__result)
        }
    }

    /// Whether the call may end with what an attempt before the last has left.
    fn keeps_earlier(&self) -> bool {
        self.options.report || self.state.has_key
    }

    /// Under `report`, a timeout that no `on` has to judge needs no error. `__result` is then an `Option`.
    fn may_lack_result(&self) -> bool {
        self.options.report && self.options.timeout.is_some() && self.options.on.is_none()
    }

    /// Whether an attempt may impose something on the calls inside it, or has to be timed.
    fn has_scope(&self) -> bool {
        let Options { breaker, policy, .. } = self.options;
        self.state.has_time_limit() || breaker.is_some() || policy.watches_attempts
    }
}
