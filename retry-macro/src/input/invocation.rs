//! The Rust inside a macro's tokens, which as a whole need not be Rust.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt, quote};
use syn::buffer::Cursor;
use syn::ext::IdentExt;
use syn::parse::discouraged::{AnyDelimiter, Speculative};
use syn::parse::{ParseStream, Parser};
use syn::{Expr, ExprMacro, Pat, Stmt, Token, token};

use crate::tokens::{field_path, is_punct, is_word, refill};

/// A macro's tokens, cut into pieces that print as those tokens again.
pub struct Invocation {
    pub name: String,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Expr(Box<Expr>),
    /// A `let` or an item.
    Declaration(Box<Stmt>),
    /// `name = value`, where the name is no variable.
    Named(TokenStream, Box<Expr>),
    Branch(Box<Branch>),
    /// A group that is no expression, such as an object in `json!`.
    Group(Group, Vec<Piece>),
    Token(TokenTree),
}

/// A branch of a `select!`: `pattern = event, if condition => handler`.
pub struct Branch {
    pub pattern: Option<(Pat, Token![=])>,
    /// A future, or crossbeam's `recv(..)`. An `else` has none.
    pub event: Option<Expr>,
    /// Whatever else stands ahead of the arrow.
    pub condition: Vec<Piece>,
    arrow: Token![=>],
    pub handler: Expr,
}

/// How much to make of the tokens.
#[derive(Clone, Copy)]
enum Depth {
    Branches,
    Expressions,
}

impl Invocation {
    pub fn read(name: String, tokens: TokenStream) -> Self {
        let depth = if name.starts_with("select") { Depth::Branches } else { Depth::Expressions };
        let read = |input: ParseStream<'_>| pieces(input, depth);
        let pieces = read.parse2(tokens).expect("any tokens can be read one by one");
        Self { name, pieces }
    }
}

fn pieces(input: ParseStream<'_>, depth: Depth) -> syn::Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    while !input.is_empty() {
        pieces.push(piece(input, &pieces, depth)?);
    }
    Ok(pieces)
}

/// The longest piece of Rust that starts here, or else one token.
fn piece(input: ParseStream<'_>, before: &[Piece], depth: Depth) -> syn::Result<Piece> {
    if may_start_rust(input) && !ends_in_dot(before) {
        let readers: &[fn(ParseStream<'_>) -> syn::Result<Piece>] = match depth {
            Depth::Branches => &[branch, code, bare_macro],
            Depth::Expressions => &[code, bare_macro],
        };
        for read in readers {
            let fork = input.fork();
            let Ok(piece) = read(&fork) else { continue };
            // `syn` reports tokens left over in a group, as in `a[b c]`, only at the end of a parse.
            if read.parse2(tokens_between(input.cursor(), fork.cursor())).is_ok() {
                input.advance_to(&fork);
                return Ok(piece);
            }
        }
    }
    let Some((TokenTree::Group(group), _)) = input.cursor().token_tree() else {
        return input.parse().map(Piece::Token);
    };
    let (_, _, inside) = input.parse_any_delimiter()?;
    Ok(Piece::Group(group, pieces(&inside, Depth::Expressions)?))
}

fn tokens_between(mut cursor: Cursor<'_>, end: Cursor<'_>) -> TokenStream {
    let mut tokens = Vec::new();
    while let Some((token, next)) = cursor.token_tree().filter(|_| cursor < end) {
        tokens.push(token);
        cursor = next;
    }
    tokens.into_iter().collect()
}

fn may_start_rust(input: ParseStream<'_>) -> bool {
    input.cursor().punct().is_none_or(|(punct, _)| "&*!-|".contains(punct.as_char()))
}

/// Whether a name after `pieces` would be a field or a method. After two dots it is not.
pub fn ends_in_dot(pieces: &[Piece]) -> bool {
    let mut backwards = pieces.iter().rev();
    let mut next_is_dot = || backwards.next().is_some_and(|piece| piece.is_punct('.'));
    next_is_dot() && !next_is_dot()
}

fn code(input: ParseStream<'_>) -> syn::Result<Piece> {
    let declares = input.cursor().ident().is_some_and(|(word, _)| {
        matches!(word.to_string().as_str(), "let" | "fn" | "impl" | "use" | "macro_rules")
    });
    if declares {
        return input.parse().map(Piece::Declaration);
    }
    match Expr::parse_with_earlier_boundary_rule(input)? {
        Expr::Assign(named) if field_path(&named.left).is_some() && !input.peek(Token![;]) => {
            let (name, equals) = (named.left, named.eq_token);
            Ok(Piece::Named(quote!(#name #equals), named.right))
        }
        expr => Ok(Piece::Expr(Box::new(expr))),
    }
}

/// An invocation that what follows it has kept from being read as an expression.
fn bare_macro(input: ParseStream<'_>) -> syn::Result<Piece> {
    let invocation = ExprMacro { attrs: Vec::new(), mac: input.parse()? };
    Ok(Piece::Expr(Box::new(Expr::Macro(invocation))))
}

fn branch(input: ParseStream<'_>) -> syn::Result<Piece> {
    let (pattern, event) = if input.peek(Ident::peek_any) && input.peek2(Token![=>]) {
        (None, None)
    } else if is_crossbeam_operation(input) {
        let (name, operands): (TokenTree, TokenTree) = (input.parse()?, input.parse()?);
        (None, Some(syn::parse2(quote!(#name #operands))?))
    } else {
        (Some((Pat::parse_multi(input)?, input.parse()?)), Some(input.parse()?))
    };
    let mut condition = Vec::new();
    while !input.peek(Token![=>]) {
        condition.push(piece(input, &condition, Depth::Expressions)?);
    }
    let arrow = input.parse()?;
    let handler = Expr::parse_with_earlier_boundary_rule(input)?;
    Ok(Piece::Branch(Box::new(Branch { pattern, event, condition, arrow, handler })))
}

/// Whether `recv(..) ->`, `send(..) ->` or `default(..) =>` comes next.
fn is_crossbeam_operation(input: ParseStream<'_>) -> bool {
    input.peek(syn::Ident)
        && input.peek2(token::Paren)
        && (input.peek3(Token![->]) || input.peek3(Token![=>]))
}

impl Piece {
    pub fn is_word(&self, wanted: &str) -> bool {
        matches!(self, Self::Token(token) if is_word(Some(token), wanted))
    }

    pub fn is_punct(&self, wanted: char) -> bool {
        matches!(self, Self::Token(token) if is_punct(Some(token), wanted))
    }
}

impl ToTokens for Piece {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Expr(expr) => expr.to_tokens(tokens),
            Self::Declaration(statement) => statement.to_tokens(tokens),
            Self::Named(label, value) => tokens.extend(quote!(#label #value)),
            Self::Branch(branch) => {
                let Branch { pattern, event, condition, arrow, handler } = &**branch;
                if let Some((pattern, equals)) = pattern {
                    tokens.extend(quote!(#pattern #equals));
                }
                tokens.extend(quote!(#event #(#condition)* #arrow #handler));
            }
            Self::Group(group, pieces) => tokens.append(refill(group, quote!(#(#pieces)*))),
            Self::Token(token) => token.to_tokens(tokens),
        }
    }
}
