//! Running the body once.

use proc_macro2::{Group, TokenStream};

use super::arguments::Supplies;
use super::retry_loop::Loop;
use crate::input::Hole;
use crate::options::Options;
use crate::tokens::{at, braced, is_punct};

impl Loop<'_> {
    /// Opens the attempt with a `return` that never runs, and gives `?` and coercions their types.
    /// What follows it is unreachable to the borrow checker, but not to the lint of that name.
    fn header(&self) -> TokenStream {
        let (output, captures) = (&self.attempt.output, &self.supplies.captures);
        let never = if self.options.report {
            code!(<#output as __retry::Reported<_, _>>::never)
        } else {
            code!(__retry::never::<#output>)
        };
        code!(if false && return #never() { #captures })
    }

    /// Runs the body, and declares `__result`.
    pub(super) fn run_attempt(&self) -> TokenStream {
        let Options { policy, bind, cancel, deadline, timeout, breaker, .. } = self.options;
        let Supplies { before, asks_may_retry, opening, after, .. } = self.supplies;
        let (header, options) = (self.header(), self.runtime_options());
        let body = unlinted(&self.attempt.wrapper.as_ref().map_or_else(
            || self.attempt.body.clone(),
            |wrapper| {
                let wrapped = Hole::Header.fill(wrapper.stream(), &header);
                braced(Hole::Body.fill(wrapped, &self.attempt.body.stream()), wrapper.span())
            },
        ));
        let block = code!({ #header #opening #body });

        let has_cutoff = deadline.is_some() || timeout.is_some() || breaker.is_some();
        let has_scope = has_cutoff || policy.watches_attempts;
        let scope = has_scope.then(|| code!(let __scope = __call.begin(&mut #options);));
        let may_retry =
            asks_may_retry.then(|| code!(let __may_retry = __call.may_retry(&mut #options);));
        let bind =
            bind.as_ref().map(|name| code!(let #name = __call.describe(&mut #options, __key);));
        let before = code!(#scope #bind #may_retry #before);
        let attempt = match (self.attempt.is_async, has_scope) {
            (false, false) => code!(__retry::run(|| #block)),
            (false, true) => code!(__scope.run(|| #block)),
            (true, false) => code!(async #block),
            (true, true) => code!(__scope.around(async #block)),
        };
        if !self.attempt.is_async || !has_cutoff && cancel.is_none() {
            let awaited = self.attempt.is_async.then(|| code!(.await));
            return code!(#before let __result = #attempt #awaited; #after);
        }
        let cutoff = if has_cutoff { code!(__scope.cutoff()) } else { code!(__retry::None) };
        let (cancel, interrupted, timed_out) =
            (self.signal(false), self.interrupted(), self.timed_out());
        let give_way = breaker.as_ref().map(|_| {
            code!(if __is_enclosing {
                __retry::give_way().await;
            })
        });
        let finished =
            if self.may_lack_result() { code!(__retry::Some(__result)) } else { code!(__result) };
        code! {
            #before
            let __raced = __retry::race(#attempt, #cutoff, #cancel).await;
            #after
            let __result = match __raced {
                __retry::Ok(__result) => #finished,
                __retry::Err(__retry::CutOff::Attempt) => #timed_out,
                __retry::Err(__retry::CutOff::Call { why: __why, is_enclosing: __is_enclosing }) => {
                    __call.interrupt(__why, &#options);
                    #give_way
                    break 'call #interrupted;
                }
            };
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
