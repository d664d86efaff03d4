//! Collects mistakes, so that one compile reports them all.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Error;

#[derive(Default)]
pub struct Errors(Vec<Error>);

impl Errors {
    pub fn add(&mut self, culprit: impl ToTokens, message: impl Display) {
        self.0.push(Error::new_spanned(culprit, message));
    }

    pub fn check<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn into_tokens(self) -> impl Iterator<Item = TokenStream> {
        self.0.into_iter().map(Error::into_compile_error)
    }
}

pub fn fail<T>(culprit: impl ToTokens, message: impl Display) -> syn::Result<T> {
    Err(Error::new_spanned(culprit, message))
}
