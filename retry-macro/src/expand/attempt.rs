//! The block that is one attempt.

use proc_macro2::{Group, TokenStream};

use super::arguments::Supplies;
use crate::input::{Hole, Repeated};
use crate::tokens::{at, braced, is_punct};

/// The user's body, after the statements that give it its arguments.
pub fn block(repeated: &Repeated, supplies: &Supplies, has_report: bool) -> TokenStream {
    let Repeated { body, wrapper, output, .. } = repeated;
    let Supplies { captures, opening, .. } = supplies;
    let never = if has_report {
        code!(<#output as __retry::Reported<_, _>>::never)
    } else {
        code!(__retry::never::<#output>)
    };
    // A `return` that never runs gives `?` and coercions their types. What follows it is
    // unreachable to the borrow checker, but not to the lint of that name.
    let header = code!(if false && return #never() { #captures });
    let body = match wrapper {
        Some(wrapper) => {
            let with_header = Hole::Header.fill(wrapper.stream(), &header);
            unlinted(&braced(Hole::Body.fill(with_header, &body.stream()), wrapper.span()))
        }
        None => unlinted(body),
    };
    code!({ #header #opening #body })
}

/// The body's braces now stand inside ours, where the compiler would call them needless around a
/// single expression. Braces with the macro's own span are spared that lint. A body that ends in a
/// `.` is still being typed, and keeps its braces so that its syntax error is reported once.
fn unlinted(body: &Group) -> Group {
    let tokens: Vec<_> = body.stream().into_iter().collect();
    let has_statements = tokens.iter().any(|token| is_punct(Some(token), ';'));
    // `#[cfg]` can leave a single expression too.
    let may_be_single =
        is_punct(tokens.first(), '#') || !is_punct(tokens.last(), '.') && !has_statements;
    if may_be_single { braced(body.stream(), at(body.span())) } else { body.clone() }
}
