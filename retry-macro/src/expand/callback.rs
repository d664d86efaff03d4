//! Calling the functions and closures that the user gave as options.

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;
use syn::Expr;
use syn::spanned::Spanned;

use crate::options::Written;
use crate::tokens::{at, bare};

/// The `Decision` of `on` or `on_ok` about the variable `subject`.
pub fn decide(classifier: &Written, subject: &str) -> TokenStream {
    let span = at(classifier.value.span());
    let subject = Ident::new(subject, span);
    let answer = call(classifier, "classify", &quote_spanned!(span=> #subject));
    quote_spanned!(span=> __retry::Verdict::decision(#answer))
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
    match interrupted {
        Some(interrupted) => call(interrupted, "convert", why),
        None => quote_spanned!(at(culprit.key.span())=> __retry::#conversion::convert(#why)),
    }
}
