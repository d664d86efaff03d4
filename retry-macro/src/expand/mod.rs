//! Writes the retried function or block. Everything has been checked, so nothing here can fail.

/// `quote!`, with locals that the user's code cannot see.
macro_rules! code {
    ($($tokens:tt)*) => { quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*) };
}

mod arguments;
mod attempt;
mod block;
mod callback;
mod fields;
mod function;
mod receiver;
mod retry_loop;
mod state;

pub use self::block::block;
pub use self::function::function;
