//! Bodies that nest so deep that their expansion would never end, if its time doubled at each level.
#![allow(clippy::all, clippy::pedantic, reason = "the bodies are odd on purpose")]

mod support;

use retry_runtime::retry;
use retry_runtime::testing::record_blocking;
use support::{Fault, Wire};

macro_rules! keyed {
    ({ key: $value:expr }) => {
        $value
    };
}

/// A test whose body is `$inner` wrapped in `$wrap!`, once for each `x`. It always has the value 1.
macro_rules! nested {
    ($name:ident, $wrap:ident, $pair:ident, [] $($inner:tt)*) => {
        #[test]
        fn $name() {
            #[retry]
            fn run(wire: &Wire<u8>, $pair: (u8, String), done: &mut Option<u8>) -> Result<usize, Fault> {
                let value = $($inner)*;
                let sent = wire.send(value)?;
                done.take();
                Ok(sent)
            }
            let wire = Wire::new();
            assert_eq!(record_blocking(|| run(&wire, (1, String::new()), &mut None)).output, Ok(3));
            wire.assert_each_attempt_sent(1);
        }
    };
    ($name:ident, matched, $pair:ident, [x $($rest:tt)*] $($inner:tt)*) => {
        nested!($name, matched, $pair, [$($rest)*] match $($inner)* { n if n > 1 => n, n if n < 1 => n, n => n });
    };
    ($name:ident, guarded, $pair:ident, [x $($rest:tt)*] $($inner:tt)*) => {
        nested!($name, guarded, $pair, [$($rest)*] match 1 { n if n == ($($inner)*) => n, _ => 0 });
    };
    ($name:ident, chained, $pair:ident, [x $($rest:tt)*] $($inner:tt)*) => {
        nested!($name, chained, $pair, [$($rest)*] Some($($inner)*).map(|n: u8| n).unwrap());
    };
    ($name:ident, in_macros, $pair:ident, [x $($rest:tt)*] $($inner:tt)*) => {
        nested!($name, in_macros, $pair, [$($rest)*] keyed!({ key: u8::from($($inner)*) }));
    };
}

macro_rules! forty_deep {
    ($($name:ident: $wrap:ident;)*) => {$(
        nested!($name, $wrap, pair, [
            x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x x
        ] pair.0);
    )*};
}

forty_deep! {
    matches_in_scrutinees: matched;
    matches_in_guards: guarded;
    method_chains_in_operands: chained;
    macros_in_macros: in_macros;
}
