//! The attribute and config files agree on which values are good, and on what they mean.

mod support;

use retry_runtime::testing::record_blocking;
use retry_runtime::{Jitter, Nested, Policy, retry};
use serde_json::json;
use support::{ms, secs};

include!("support/option_values.rs");

#[test]
fn both_read_a_good_value_alike() {
    macro_rules! check {
        ($(($($name:ident = $value:expr),*) => $policy:expr;)*) => {$({
            #[retry($($name = $value),*)]
            fn run() -> Result<(), ()> {
                Err(())
            }
            let config = json!({ $(stringify!($name): $value),* });
            assert_eq!(serde_json::from_value::<Policy>(config).unwrap(), $policy);
            assert_eq!(record_blocking(run), record_blocking(|| $policy.run_blocking(|| Err(()))));
        })*};
    }
    accepted_values!(check);
}

/// `tests/ui.rs` checks that the snapshot is what the attribute says.
#[test]
fn both_refuse_a_bad_value_and_name_its_option() {
    let snapshot = include_str!("ui/macro/refused_values.stderr");
    let mut compile_errors = snapshot.lines().filter(|line| line.starts_with("error"));
    macro_rules! check {
        ($(($first:ident = $bad:expr $(, $name:ident = $value:expr)*);)*) => {$(
            let config = json!({ stringify!($first): $bad $(, stringify!($name): $value)* });
            let config_error = serde_json::from_value::<Policy>(config).unwrap_err().to_string();
            for error in [&*config_error, compile_errors.next().unwrap()] {
                assert!(error.contains(concat!("`", stringify!($first), "`")), "{error}");
            }
        )*};
    }
    refused_values!(check);
    assert_eq!(compile_errors.next(), None);
}
