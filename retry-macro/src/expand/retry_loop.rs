//! The loop. Every step is a call into the runtime, which decides.
//!
//! [`Loop::whole`] is the template, and declares each variable that more than one step sees. The steps
//! follow it in the order in which they run. One that no option asks for is empty.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

use super::arguments::Supplies;
use super::state::State;
use super::{attempt, callback};
use crate::input::Attempt;
use crate::options::{Options, is_async_closure};
use crate::tokens::{at, has_word};

pub struct Loop<'a> {
    pub options: &'a Options,
    pub state: &'a State<'a>,
    pub supplies: &'a Supplies,
    pub attempt: &'a Attempt,
    pub output_span: Span,
}

impl Loop<'_> {
    pub fn whole(&self) -> TokenStream {
        let Supplies { setup, before: hand_out_arguments, asks_may_retry, .. } = self.supplies;
        let (declare_state, terms) = (self.state.declare(setup), self.state.terms());
        let (admit, attempt, judge) = (self.admit(), self.run_attempt(), self.judge());
        let (notify, ended) = (self.notify(), self.ended());

        let declare_last_error =
            self.options.report.then(|| code!(let mut __last_error = __retry::None;));
        let forget_error = self.options.report.then(|| code!(__last_error = __retry::None;));
        let keep_error = self.options.report.then(|| {
            let result = self.optional_result();
            code!(__last_error = #result.and_then(|__result| __result.err());)
        });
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

        code! {
            #declare_state
            #declare_last_error
            let mut __call = __retry::Call::NEW;
            'call: loop {
                #admit
                #forget_error
                let __wait = {
                    #begin
                    #bind
                    #may_retry
                    #hand_out_arguments
                    let __result = #attempt;
                    let __retry::Some(__wait) = (#judge) else { break 'call #ended };
                    #notify
                    #wait_with_result
                    #keep_error
                    __wait
                };
                #wait_without_result
            }
        }
    }

    /// Ends the call if no attempt may begin. A wait that is cut short comes back here.
    fn admit(&self) -> Option<TokenStream> {
        let (terms, interrupted) = (self.state.terms(), self.interrupted(&code!(__why))?);
        Some(code! {
            if let __retry::Err(__why) = __call.admit(&mut #terms) { break 'call #interrupted; }
        })
    }

    /// Runs the body once, and gives its result.
    fn run_attempt(&self) -> TokenStream {
        let block = attempt::block(self.attempt, self.supplies, self.options.report);
        let work = match (self.attempt.is_async, self.has_scope()) {
            (false, false) => code!(__retry::run(|| #block)),
            (false, true) => code!(__scope.run(|| #block)),
            (true, false) => code!(async #block),
            (true, true) => code!(__scope.around(async #block)),
        };
        let then_restore_arguments = |expression: TokenStream| match &self.supplies.after {
            after if after.is_empty() => expression,
            after => code!({ let __done = #expression; #after __done }),
        };
        if !self.attempt.is_async {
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
        let (timed_out, interrupted) = (self.timed_out(), self.interrupted(&code!(__why)));
        code!({
            let __raced = #raced;
            match __raced {
                __retry::Ok(__done) => #finished,
                __retry::Err(__retry::Interrupted::TimedOut) => #timed_out,
                __retry::Err(__why) => {
                    __call.interrupt(__why, &#terms);
                    break 'call #interrupted;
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

        let ended = self.ended();
        let succeed = code!({ __call.succeed(&#terms); break 'call #ended });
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
        let (span, none) = (at(notify.value.span()), code!(__retry::None));
        let error = self.match_result(&none, &code!(__retry::Some(__error)), &none);
        let arguments = quote_spanned!(span=> __call.attempts(), #error, __wait);
        let call = callback::call(notify, "notify", &arguments);
        if !is_async_closure(&notify.value) {
            return Some(quote_spanned!(span=> __retry::Notified::done(#call);));
        }
        let signal = self.state.signal_between_attempts();
        let deadline = self.state.cutoff(&code!(cutoff_of_call));
        let (terms, ended) = (self.state.terms(), self.ended());
        let done = quote_spanned!(span=> __retry::Notified::done(__output));
        Some(code! {
            if let __retry::Ok(__output) = __retry::race(#call, #deadline, #signal).await { #done; }
            if !__call.still_retries(__wait, &mut #terms) { break 'call #ended; }
        })
    }

    fn wait(&self) -> TokenStream {
        let signal = self.state.signal_between_attempts();
        if !self.attempt.is_async {
            code!(__retry::wait_blocking(__wait, #signal);)
        } else if self.state.has_signal() {
            code!(_ = __retry::race(__retry::wait(__wait), __retry::None, #signal).await;)
        } else {
            code!(__retry::wait(__wait).await;)
        }
    }

    fn wait_and_pay(&self) -> TokenStream {
        let (wait, terms, ended) = (self.wait(), self.state.terms(), self.ended());
        let opaque = code!(__retry::Inspected::OPAQUE);
        let failure = self.match_result(&opaque, &self.inspect_error(), &opaque);
        code! {
            let mut __wait = __wait;
            loop {
                #wait
                match __call.pay(&#failure, &mut #terms) {
                    __retry::Payment::Made => break,
                    __retry::Payment::Later(__next) => __wait = __next,
                    __retry::Payment::Failed => break 'call #ended,
                }
            }
        }
    }

    /// The function's result when the call ends with `__result`.
    fn ended(&self) -> TokenStream {
        if self.options.report { self.report(&self.optional_result()) } else { code!(__result) }
    }

    /// The function's result when `why` has ended the call, if any option can do that.
    fn interrupted(&self, why: &TokenStream) -> Option<TokenStream> {
        let culprit = self.options.interrupter()?;
        if self.options.report {
            return Some(self.report(&code!(__last_error.map(__retry::Err))));
        }
        let interrupted = self.options.interrupted.as_ref();
        let error = callback::convert(why, interrupted, &code!(FromInterrupted), culprit);
        Some(code!(__retry::Err(#error)))
    }

    fn report(&self, last: &TokenStream) -> TokenStream {
        let (output, timing) = (&self.attempt.output, self.state.timing());
        code!(<#output as __retry::Reported<_, _>>::from_report(__call.report(#timing, #last)))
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
        code!(__retry::inspect(__error).get() #with_shapes)
    }

    /// `__result` as an `Option`.
    fn optional_result(&self) -> TokenStream {
        if self.may_lack_result() { code!(__result) } else { code!(__retry::Some(__result)) }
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
