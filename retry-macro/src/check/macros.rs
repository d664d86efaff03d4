//! The walk inside macro invocations, whose tokens need not be Rust.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Block, Expr, Lit, Token};

use super::walk::{Position, Use, Walk, consumes, text, variable};
use crate::tokens::{formats, is_among, is_punct, is_word, refill};

/// Macros that take their operands by reference.
const BORROWING: &str = "format format_args print println eprint eprintln write writeln panic todo \
                         unimplemented unreachable matches ensure json log event span trace debug \
                         info warn error params stringify";

impl Walk<'_> {
    pub(super) fn invocation(&mut self, name: &str, tokens: &mut TokenStream) {
        let has_format = matches!(tokens.clone().into_iter().next(), Some(TokenTree::Literal(_)));
        let borrows = is_among(name, BORROWING)
            || name.contains("assert")
            || name.ends_with("_span")
            || name.starts_with("query")
            || has_format && matches!(name, "anyhow" | "bail" | "eyre");
        // An unknown macro may treat `self.client` as a place, which must then stay one.
        let moves_fields = name == "vec";
        self.optional(|this| this.tokens(tokens, borrows, moves_fields));
        if name == "bail" || name == "ensure" {
            self.hazards.may_fail(None);
        }
    }

    /// Reads `tokens` as a list of expressions, as statements or, failing both, one by one.
    fn tokens(&mut self, tokens: &mut TokenStream, borrows: bool, moves_fields: bool) {
        if let Ok(mut operands) =
            Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.clone())
        {
            for operand in &mut operands {
                let operand = match operand {
                    Expr::Assign(named) if borrows => &mut named.right,
                    _ => operand,
                };
                if let Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. }) = operand {
                    self.format_string(&format.token());
                }
                let moves = !borrows && (moves_fields || variable(operand).is_some());
                if moves && !moves_fields {
                    self.pass_on(operand);
                } else {
                    self.optional(|this| this.operand(operand, moves));
                }
            }
            self.store(tokens, &operands);
        } else if let (false, Ok(stmts)) = (borrows, Block::parse_within.parse2(tokens.clone())) {
            let mut block = Block { brace_token: syn::token::Brace::default(), stmts };
            self.block(&mut block, Position::Used);
            self.store(
                tokens,
                &block.stmts.iter().map(ToTokens::to_token_stream).collect::<TokenStream>(),
            );
        } else {
            let trees = self.trees(tokens.clone(), borrows);
            self.store(tokens, &trees);
        }
    }

    fn trees(&mut self, tokens: TokenStream, borrows: bool) -> TokenStream {
        let mut trees: Vec<_> = tokens.into_iter().collect();
        for index in 0..trees.len() {
            let before = |distance| index.checked_sub(distance).map(|index| &trees[index]);
            let after = |distance: usize| trees.get(index + distance);
            match &trees[index] {
                TokenTree::Literal(literal) => self.format_string(literal),
                // `?name` is a field in a log macro, and a `?` after an operand is the operator.
                TokenTree::Punct(punct) if punct.as_char() == '?' => {
                    if matches!(before(1), Some(TokenTree::Group(_) | TokenTree::Ident(_))) {
                        self.hazards.may_fail(None);
                    }
                }
                TokenTree::Punct(_) => {}
                TokenTree::Ident(_) if is_punct(before(1), '.') && !is_punct(before(2), '.') => {}
                TokenTree::Ident(name) => {
                    let moves = match after(1) {
                        next if is_punct(next, '.') => after(2).is_some_and(|it| {
                            is_word(Some(it), "await") || consumes(&it.to_string(), None)
                        }),
                        Some(TokenTree::Group(next)) => {
                            next.delimiter() == Delimiter::Brace && !borrows
                        }
                        next => {
                            let is_lent = is_punct(before(1), '&') || is_word(before(1), "mut");
                            !borrows && !is_lent && !is_punct(next, ':')
                        }
                    };
                    self.mention(&text(name), if moves { Use::PassedOn } else { Use::Borrowed });
                }
                TokenTree::Group(group) => {
                    let mut inner = group.stream();
                    let is_call = matches!(before(1), Some(TokenTree::Ident(_)));
                    if let (Some(TokenTree::Ident(name)), true) =
                        (before(2), is_punct(before(1), '!'))
                    {
                        self.invocation(&name.to_string(), &mut inner);
                    } else if is_word(before(1), "move") {
                        self.captured(true, |this| this.tokens(&mut inner, false, true));
                    } else {
                        self.optional(|this| this.tokens(&mut inner, borrows && !is_call, is_call));
                    }
                    trees[index] = refill(group, inner);
                }
            }
        }
        trees.into_iter().collect()
    }

    fn format_string(&mut self, literal: &proc_macro2::Literal) {
        for argument in self.arguments.iter().filter(|it| formats(literal, &it.text)) {
            self.mention(&argument.text, Use::Borrowed);
        }
    }

    /// A macro sees its tokens exactly as they were written, unless a field has to be cloned.
    fn store(&self, tokens: &mut TokenStream, walked: &impl ToTokens) {
        if self.replacing.is_some() {
            *tokens = walked.to_token_stream();
        }
    }
}
