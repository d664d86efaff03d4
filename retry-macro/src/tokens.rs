//! Questions and edits that work on raw tokens, inside macros too.

use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, Path};

/// Points errors at `span`, while names stay hygienic and lints see generated code.
pub fn at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

pub fn braced(stream: TokenStream, span: Span) -> Group {
    let mut group = Group::new(Delimiter::Brace, stream);
    group.set_span(span);
    group
}

/// `group` around other tokens.
pub fn refill(group: &Group, stream: TokenStream) -> TokenTree {
    let mut refilled = Group::new(group.delimiter(), stream);
    refilled.set_span(group.span());
    refilled.into()
}

pub fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

pub fn is_word(token: Option<&TokenTree>, wanted: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == wanted)
}

pub fn last_segment(path: &Path) -> String {
    path.segments.last().map_or_else(String::new, |segment| segment.ident.to_string())
}

/// The name of the function that `callee` is a path to, or nothing.
pub fn callee_name(callee: &Expr) -> String {
    match bare(callee) {
        Expr::Path(function) => last_segment(&function.path),
        _ => String::new(),
    }
}

/// `expr` without its parentheses, the invisible ones of `macro_rules!` included.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        _ => expr,
    }
}

/// `self.buffer` for `&mut self.buffer`: a variable and its fields, with nothing in between.
pub fn field_path(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Path(path) => {
            Some(path.path.get_ident()?.unraw().to_string().replace("__self", "self"))
        }
        Expr::Reference(inner) => field_path(&inner.expr),
        Expr::Field(inner) => {
            Some(format!("{}.{}", field_path(&inner.base)?, inner.member.to_token_stream()))
        }
        _ => None,
    }
}

pub fn any_token(tokens: TokenStream, test: &impl Fn(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => any_token(group.stream(), test),
        _ => test(&token),
    })
}

pub fn has_word(tokens: TokenStream, word: &str) -> bool {
    any_token(tokens, &|token| is_word(Some(token), word))
}

/// Whether `literal`, read as a format string, captures the variable `name`.
pub fn formats(literal: &Literal, name: &str) -> bool {
    let text = literal.to_string().replace("{{", "");
    text.split('{').skip(1).any(|rest| {
        let placeholder = rest.split('}').next().unwrap_or(rest);
        let (argument, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        argument.trim() == name || spec.contains(&format!("{name}$"))
    })
}

/// Renames the receiver to `__self`, as `#[async_trait]` does.
pub fn rename_self(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    // A nested function has a `self` of its own, and `use` names a module with it.
    let mut in_item = false;
    for index in 0..tokens.len() {
        let next = tokens.get(index + 1);
        match &tokens[index] {
            TokenTree::Group(group) if in_item => in_item = group.delimiter() != Delimiter::Brace,
            token if in_item => in_item = !is_punct(Some(token), ';'),
            TokenTree::Group(group) => tokens[index] = refill(group, rename_self(group.stream())),
            TokenTree::Ident(word) if word == "self" && !is_punct(next, ':') => {
                tokens[index] = Ident::new("__self", word.span()).into();
            }
            TokenTree::Ident(word) => {
                in_item =
                    word == "use" || word == "fn" && matches!(next, Some(TokenTree::Ident(_)));
            }
            _ => {}
        }
    }
    tokens.into_iter().collect()
}
