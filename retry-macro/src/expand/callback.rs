//! Calling the functions and closures that the user gave as options.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use crate::options::Written;
use crate::tokens::{at, bare};

/// What `on` or `on_ok` says about the variable `subject`, as the method `reading` of `Verdict` gives it.
pub fn classify(classifier: &Written, subject: &str, reading: &str) -> TokenStream {
    let span = at(classifier.value.span());
    let [subject, reading] = [subject, reading].map(|name| Ident::new(name, span));
    let answer = call(classifier, "classify", &subject.to_token_stream());
    quote_spanned!(span=> __retry::Verdict::#reading(#answer))
}

/// Calls `callback`. A closure goes through the runtime's `helper`, whose bound types its parameters.
pub fn call(callback: &Written, helper: &str, arguments: &TokenStream) -> TokenStream {
    let span = at(callback.value.span());
    let helper = Ident::new(helper, span);
    match bare(&callback.value) {
        Expr::Closure(closure) => quote_spanned!(span=> __retry::#helper(#arguments, #closure)),
        Expr::Path(path) => quote_spanned!(span=> #path(#arguments)),
        other => quote_spanned!(span=> (#other)(#arguments)),
    }
}

/// The user's error for the `Interrupted` in `why`. Their `interrupted` makes it, or else the trait
/// `conversion`, whose absence is blamed on the option `culprit`.
pub fn convert(
    why: &TokenStream,
    interrupted: Option<&Written>,
    conversion: &TokenStream,
    culprit: &Written,
) -> TokenStream {
    if let Some(interrupted) = interrupted {
        call(interrupted, "convert", why)
    } else {
        quote_spanned!(at(culprit.key.span())=> __retry::#conversion::convert(#why))
    }
}
