//! What becomes of an attempt's result: the user's callbacks, and what the caller gets.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use super::retry_loop::Loop;
use crate::options::{Written, is_async_closure};
use crate::tokens::{at, bare, has_word};

impl Loop<'_> {
    /// Ends the call, or declares `__wait`.
    pub(super) fn judge(&self) -> TokenStream {
        let decide = |Written { value, .. }: &Written| {
            let answer = call(value, "classify", &quote_spanned!(at(value.span())=> __it));
            quote_spanned!(at(value.span())=> __retry::Verdict::decision(#answer))
        };
        let (options, finished) = (self.runtime_options(), self.finished());
        let read_progress = self.options.progress.as_ref().map(|Written { value, .. }| {
            quote_spanned!(at(value.span())=> __progressed = ::core::mem::replace(&mut __progress, #value) != __progress;)
        });
        let fail = |decision: &TokenStream, failure| code!({ #read_progress __call.fail(#decision, &#failure, &mut #options) });
        let (retry, opaque) =
            (code!(__retry::Decision::Retry), || code!(__retry::Inspected::OPAQUE));

        let mut ok = code!({ __call.succeed(&#options); break 'call #finished });
        if let Some(decision) = self.options.on_ok.as_ref().map(decide) {
            let fail = fail(&code!(__decision), opaque());
            ok = code!(match #decision { __retry::Decision::Stop => #ok, __decision => #fail });
        }
        let decision = self.options.on.as_ref().map_or_else(|| retry.clone(), decide);
        let error = fail(&decision, self.inspected());
        let wait = self.match_result(&ok, &error, &fail(&retry, opaque()));
        code!(let __retry::Some(__wait) = (#wait) else { break 'call #finished };)
    }

    /// What the runtime may see of `__result`.
    pub(super) fn failure(&self) -> TokenStream {
        let opaque = code!(__retry::Inspected::OPAQUE);
        self.match_result(&opaque, &self.inspected(), &opaque)
    }

    /// What the runtime may see of the error `__it`. A ready classifier links the reader of shapes anyway.
    fn inspected(&self) -> TokenStream {
        let on = self.options.on.as_ref();
        let is_ready_made = on.is_some_and(|on| has_word(on.value.to_token_stream(), "transient"));
        let with_shapes = is_ready_made.then(|| code!(.with_shapes()));
        code!(__retry::inspect(__it).get() #with_shapes)
    }

    pub(super) fn notify(&self) -> Option<TokenStream> {
        let Written { value, .. } = self.options.notify.as_ref()?;
        let (span, none) = (at(value.span()), code!(__retry::None));
        let error = self.match_result(&none, &code!(__retry::Some(__it)), &none);
        let notify =
            call(value, "notify", &quote_spanned!(span=> __call.attempts(), #error, __wait));
        if !is_async_closure(value) {
            return Some(quote_spanned!(span=> __retry::Notified::done(#notify);));
        }
        let (cancel, options, finished) =
            (self.signal(true), self.runtime_options(), self.finished());
        let cutoff = match self.options.deadline {
            Some(_) => code!(__timing.as_ref().and_then(__retry::Timing::cutoff)),
            None => none,
        };
        let done = quote_spanned!(span=> __retry::Notified::done(__output));
        Some(code! {
            if let __retry::Ok(__output) = __retry::race(#notify, #cutoff, #cancel).await { #done; }
            if !__call.still_retries(__wait, &mut #options) { break 'call #finished; }
        })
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

    /// Under `report`, a timeout that no `on` has to judge needs no error. `__result` is then an `Option`.
    pub(super) fn may_lack_result(&self) -> bool {
        self.options.report && self.options.timeout.is_some() && self.options.on.is_none()
    }

    /// `__result` as an `Option`.
    pub(super) fn last_result(&self) -> TokenStream {
        if self.may_lack_result() { code!(__result) } else { code!(__retry::Some(__result)) }
    }

    /// The function's result when the call ends with `__result`.
    pub(super) fn finished(&self) -> TokenStream {
        if self.options.report { self.report(&self.last_result()) } else { code!(__result) }
    }

    /// The function's result when `__why` has ended the call.
    pub(super) fn interrupted(&self) -> Option<TokenStream> {
        let Written { key, .. } = self.options.interrupter()?;
        Some(if self.options.report {
            self.report(&code!(__last_error.map(__retry::Err)))
        } else {
            self.convert(&code!(__why), key, &code!(FromInterrupted))
        })
    }

    /// The `__result` of an attempt that outran `timeout`.
    pub(super) fn timed_out(&self) -> TokenStream {
        let (culprit, conversion) = match (&self.options.timeout, self.options.interrupter()) {
            _ if self.may_lack_result() => return code!(__retry::None),
            (Some(timeout), _) if self.options.report => (timeout, code!(FromTimedOut)),
            // The same span as in `interrupted`, so that a missing impl is one error.
            (Some(_), Some(first)) => (first, code!(FromInterrupted)),
            _ => return code!(__retry::never()),
        };
        self.convert(&code!(__retry::Interrupted::TimedOut), &culprit.key, &conversion)
    }

    /// `why` as an `Err`, by way of `interrupted` or else of the trait `conversion`.
    fn convert(&self, why: &TokenStream, culprit: &Ident, conversion: &TokenStream) -> TokenStream {
        let by_trait = || quote_spanned!(at(culprit.span())=> __retry::#conversion::convert(#why));
        let error = self
            .options
            .interrupted
            .as_ref()
            .map_or_else(by_trait, |it| call(&it.value, "convert", why));
        code!(__retry::Err(#error))
    }

    fn report(&self, last: &TokenStream) -> TokenStream {
        let output = &self.attempt.output;
        code!(<#output as __retry::Reported<_, _>>::from_report(__call.report(__timing.as_ref(), #last)))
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
