//! Questions and edits that work on raw tokens, inside macros too.

use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Block, Expr, Path, UnOp};

/// What `#[async_trait]` renames `self` to. Where we have to rename it, we do the same.
pub const SELF_ALIAS: &str = "__self";

/// The name that the user knows a variable by.
pub fn label(name: &str) -> &str {
    if name == SELF_ALIAS { "self" } else { name }
}

/// Points errors at `span`, while names stay hygienic and lints see generated code.
pub fn at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

pub fn braced(stream: TokenStream, span: Span) -> Group {
    let mut group = Group::new(Delimiter::Brace, stream);
    group.set_span(span);
    group
}

/// `token`, if it is a block in braces.
pub fn as_block(token: TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else { return None };
    match group.delimiter() {
        Delimiter::Brace => Some(group),
        // `$body:block` in a `macro_rules!`.
        Delimiter::None => {
            let mut inside = group.stream().into_iter();
            as_block(inside.next()?).filter(|_| inside.next().is_none())
        }
        _ => None,
    }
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

/// A name as text, without the `r#` of a raw one.
pub fn text(name: &Ident) -> String {
    name.unraw().to_string()
}

/// The name of the variable that `expr` is.
pub fn variable(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Path(path) => path.path.get_ident().map(text),
        _ => None,
    }
}

/// The variable that `expr` is, or is a part of by way of fields and `*` alone.
pub fn place_root(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Field(field) => place_root(&field.base),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => place_root(&unary.expr),
        other => variable(other),
    }
}

/// `self.buffer` for `&mut self.buffer`: a variable and its fields, with nothing in between, as
/// `keep` names them.
pub fn field_path(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Path(_) => variable(expr).map(|name| label(&name).into()),
        Expr::Reference(inner) => field_path(&inner.expr),
        Expr::Field(inner) => {
            Some(format!("{}.{}", field_path(&inner.base)?, inner.member.to_token_stream()))
        }
        _ => None,
    }
}

/// The `self` of such a path as `self.buffer`.
pub fn root_of(place: &str) -> &str {
    place.split('.').next().unwrap_or(place)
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

/// The variables that `literal` captures, if it is read as a format string.
pub fn captured_names(literal: &Literal) -> Vec<String> {
    let mut names = Vec::new();
    for rest in literal.to_string().replace("{{", "").split('{').skip(1) {
        let placeholder = rest.split('}').next().unwrap_or(rest);
        let (argument, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        names.push(argument.trim().into());
        // The `width` of `{:>width$}`.
        for ahead in spec.rsplit('$').skip(1) {
            let word =
                ahead.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
            names.extend(word.map(|word| word.trim_start_matches('0').into()));
        }
    }
    names
}

/// Whether `literal`, read as a format string, captures the variable `name`.
pub fn formats(literal: &Literal, name: &str) -> bool {
    captured_names(literal).iter().any(|captured| captured == name)
}

pub fn group_of(block: &Block) -> Group {
    let statements = block.stmts.iter().map(ToTokens::to_token_stream);
    braced(statements.collect(), block.brace_token.span.join())
}

/// Whether `name` is one of the space-separated `names`.
pub fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// How far into a variable a use of it goes.
pub enum Reach {
    Whole,
    Field(String),
    Method(String),
}

/// Each use of the variable `name` in `tokens`.
pub fn uses_of(name: &str, tokens: TokenStream) -> Vec<Reach> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut uses = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => uses.extend(uses_of(name, group.stream())),
            TokenTree::Literal(literal) if formats(literal, name) => uses.push(Reach::Whole),
            TokenTree::Ident(word) if word.unraw() == name && !is_member(&tokens[..index]) => {
                uses.push(reach(&tokens[index + 1..]));
            }
            _ => {}
        }
    }
    uses
}

/// Whether a name after `before` is some other value's field: after one dot, but not after two.
fn is_member(before: &[TokenTree]) -> bool {
    let mut backwards = before.iter().rev();
    is_punct(backwards.next(), '.') && !is_punct(backwards.next(), '.')
}

/// How far the tokens `after` a variable go into it.
fn reach(after: &[TokenTree]) -> Reach {
    let [dot, member, rest @ ..] = after else { return Reach::Whole };
    if !is_punct(Some(dot), '.') {
        Reach::Whole
    } else if matches!(rest.first(), Some(TokenTree::Group(_))) || is_punct(rest.first(), ':') {
        Reach::Method(member.to_string())
    } else {
        Reach::Field(member.to_string())
    }
}
