//! Log events and metrics. Without their features, these functions are empty.
#![cfg_attr(
    not(all(feature = "tracing", feature = "metrics")),
    allow(unused, clippy::needless_pass_by_value)
)]

use std::fmt::Display;
use std::time::Duration;

use crate::cause::Cause;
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

/// Logs `event`. Its `elapsed` takes work, and so is found only if someone listens.
///
/// A plain call has not read the clock before it fails, so the first `elapsed()` starts the count.
/// A subscriber at WARN wants that count in the last event only, and so it is started for it here.
/// A `log` logger's level cannot be seen from here, and at WARN its event has no `elapsed`.
pub(crate) fn log(
    name: &'static str,
    attempt: u32,
    event: Event,
    cause: Option<&Cause>,
    elapsed: &mut dyn FnMut() -> Option<Duration>,
) {
    #[cfg(feature = "tracing")]
    {
        use tracing::level_filters::LevelFilter;
        use tracing::{Level, debug, field, info, warn};

        let is_first_retry = attempt == 1 && matches!(event, Event::Retrying(_));
        if is_first_retry && LevelFilter::current() >= LevelFilter::WARN {
            elapsed();
        }
        // tracing-opentelemetry turns an unsigned number into a string.
        let attempt = i64::from(attempt);
        let function = || function_path(name);
        let mut elapsed = || elapsed().map(field::debug);
        let cause = cause.map(field::display);
        // One call site for each level, since each adds a kilobyte to every program.
        let (level, message, wait, reason) = match event {
            Event::Retrying(wait) => (Level::INFO, "retrying", Some(field::debug(wait)), None),
            Event::Recovered => (Level::INFO, "recovered", None, None),
            // The breaker has said once that it is open.
            Event::GivingUp(Reason::CircuitOpen) => {
                (Level::DEBUG, "refused by the breaker", None, None)
            }
            // An ordinary outcome, such as a 404, unless someone wonders why there was no retry.
            Event::GivingUp(Reason::Permanent) if attempt == 1 => {
                (Level::DEBUG, "not retried", None, None)
            }
            Event::GivingUp(reason) => (Level::WARN, "giving up", None, Some(reason.label())),
        };
        if level == Level::WARN {
            warn!(target: TARGET, function = function(), attempt, elapsed = elapsed(), reason, cause, "{message}");
        } else if level == Level::INFO {
            info!(target: TARGET, function = function(), attempt, wait, elapsed = elapsed(), cause, "{message}");
        } else {
            debug!(target: TARGET, function = function(), attempt, cause, "{message}");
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
        attempt = i64::from(attempt),
        error = ?format!("{error:#}"),
        "attempt failed",
    );
}

#[inline]
pub(crate) fn count_call(name: &'static str, outcome: &'static str) {
    #[cfg(feature = "metrics")]
    metrics::counter!("retry_calls_total", "function" => function_label(name), "outcome" => outcome)
        .increment(1);
}

/// Also describes the metrics, once on each thread, since a recorder may be set late or for one thread.
#[cfg(feature = "metrics")]
fn function_label(name: &'static str) -> &'static str {
    use metrics::{Unit, describe_counter, describe_histogram};

    thread_local!(static IS_DESCRIBED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    if !IS_DESCRIBED.replace(true) {
        describe_counter!(
            "retry_calls_total",
            Unit::Count,
            "Calls of retried functions, by outcome"
        );
        describe_counter!("retry_retries_total", Unit::Count, "Attempts after the first");
        describe_counter!(
            "retry_breaker_changes_total",
            Unit::Count,
            "Breakers that opened or closed"
        );
        describe_histogram!("retry_wait_seconds", Unit::Seconds, "Waits between attempts");
    }
    function_path(name)
}

pub(crate) fn count_retry(name: &'static str) {
    #[cfg(feature = "metrics")]
    metrics::counter!("retry_retries_total", "function" => function_label(name)).increment(1);
}

pub(crate) fn record_wait(name: &'static str, wait: Duration) {
    #[cfg(feature = "metrics")]
    metrics::histogram!("retry_wait_seconds", "function" => function_label(name)).record(wait);
}

pub(crate) fn breaker_changed(name: &'static str, breaker: Option<&str>, is_open: bool) {
    #[cfg(feature = "tracing")]
    if is_open {
        tracing::warn!(target: TARGET, function = function_path(name), breaker, "breaker opened");
    } else {
        tracing::info!(target: TARGET, function = function_path(name), breaker, "breaker closed");
    }
    #[cfg(feature = "metrics")]
    {
        use metrics::Label;

        let state = if is_open { "open" } else { "closed" };
        let mut labels =
            vec![Label::new("function", function_label(name)), Label::new("state", state)];
        labels.extend(breaker.map(|breaker| Label::new("breaker", breaker.to_owned())));
        metrics::counter!("retry_breaker_changes_total", labels).increment(1);
    }
}

/// A failure went uncounted, since `breaker` names another one than before the attempt.
pub(crate) fn breaker_replaced(name: &'static str) {
    #[cfg(feature = "tracing")]
    tracing::warn!(target: TARGET, function = function_path(name), "breaker replaced during an attempt");
}
