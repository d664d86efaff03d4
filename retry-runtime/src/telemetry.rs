//! Log events and metrics. Without their features, these functions are empty.
#![cfg_attr(
    not(all(feature = "tracing", feature = "metrics")),
    allow(unused, clippy::needless_pass_by_value)
)]

use std::fmt::Display;
use std::time::Duration;

use crate::error::Reason;

const TARGET: &str = "retry_runtime";

#[derive(Clone, Copy)]
pub(crate) enum Event {
    Retrying(Duration),
    Recovered,
    GivingUp(Reason),
}

/// The path of the function around a closure, from the closure's type name.
fn function_path(mut name: &'static str) -> &'static str {
    while let Some(outer) = name.strip_suffix("::{{closure}}") {
        name = outer;
    }
    name
}

/// `elapsed` reads the clock, so it is called only for someone who listens. Its first call starts
/// it. The field is left out if that came too late, as it does for a `log` logger at WARN.
pub(crate) fn log(
    name: &'static str,
    attempt: u32,
    event: Event,
    mut elapsed: impl FnMut() -> Option<Duration>,
) {
    #[cfg(feature = "tracing")]
    {
        use tracing::level_filters::LevelFilter;
        use tracing::{field, info, warn};

        if attempt == 1 && LevelFilter::current() >= LevelFilter::WARN {
            elapsed();
        }
        let function = function_path(name);
        let mut elapsed = || elapsed().map(field::debug);
        match event {
            Event::Retrying(wait) => {
                info!(target: TARGET, function, attempt, ?wait, elapsed = elapsed(), "retrying");
            }
            Event::Recovered => {
                info!(target: TARGET, function, attempt, elapsed = elapsed(), "recovered");
            }
            Event::GivingUp(reason) => {
                let reason = reason.label();
                warn!(target: TARGET, function, attempt, elapsed = elapsed(), reason, "giving up");
            }
        }
    }
}

/// Error text can hold secrets. It gets an event of its own, so that a sink at INFO never sees
/// it, even beside one at DEBUG. `Debug` of the string escapes line breaks for every subscriber.
pub(crate) fn log_error(name: &'static str, attempt: u32, error: &dyn Display) {
    #[cfg(feature = "tracing")]
    tracing::debug!(
        target: TARGET,
        function = function_path(name),
        attempt,
        error = ?format!("{error:#}"),
        "attempt failed",
    );
}

#[inline]
pub(crate) fn count_call(name: &'static str, outcome: &'static str) {
    #[cfg(feature = "metrics")]
    metrics::counter!("retry_calls_total", "function" => function_path(name), "outcome" => outcome)
        .increment(1);
}

pub(crate) fn count_retry(name: &'static str, wait: Duration) {
    #[cfg(feature = "metrics")]
    {
        let labels = [("function", function_path(name))];
        metrics::counter!("retry_retries_total", &labels).increment(1);
        metrics::histogram!("retry_wait_seconds", &labels).record(wait);
    }
}
