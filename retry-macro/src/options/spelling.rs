//! The names of the options, and what people write in their place.

/// Each option, with an example of it.
const OPTIONS: &[(&str, &str)] = &[
    ("attempts", "attempts = 5"),
    ("base", "base = \"200ms\""),
    ("factor", "factor = 2"),
    ("max", "max = \"5s\""),
    ("jitter", "jitter = \"full\""),
    ("delays", "delays = [\"1s\", \"5s\"]"),
    ("on", "on = is_transient"),
    ("on_ok", "on_ok = is_pending"),
    ("max_retry_after", "max_retry_after = \"60s\""),
    ("max_elapsed", "max_elapsed = \"30s\""),
    ("deadline", "deadline = \"30s\""),
    ("timeout", "timeout = \"5s\""),
    ("cancel", "cancel = token.cancelled()"),
    ("shutdown", "shutdown = token.cancelled()"),
    ("reset_after", "reset_after = \"1m\""),
    ("progress", "progress = file.len()"),
    ("breaker", "breaker = BREAKER"),
    ("budget", "budget = BUDGET"),
    ("nested", "nested = \"independent\""),
    ("policy", "policy = POLICY"),
    ("notify", "notify = |attempt, error, wait| ..."),
    ("bind", "bind = attempt"),
    ("keep", "keep(argument)"),
    ("interrupted", "interrupted = |why| ..."),
    ("report", "report"),
    ("crate", "crate = retry_runtime"),
];

/// Other libraries' names, and what to write here.
const FOREIGN: &[(&[&str], &str)] = &[
    (
        &["max_retries", "retries", "max_times"],
        "write `attempts`, which counts the first run too: 3 retries are `attempts = 4`",
    ),
    (&["max_attempts", "tries", "max_tries", "times", "stop", "count"], "write `attempts = 5`"),
    (
        &["when", "if", "retry_if", "retry_on", "condition", "predicate", "should_retry"],
        "write `on = is_transient`",
    ),
    (
        &[
            "delay",
            "min_delay",
            "initial_delay",
            "base_delay",
            "initial_interval",
            "interval",
            "wait",
        ],
        "write `base = \"200ms\"` for a wait that grows, or `delays = \"1s\"` for a fixed one",
    ),
    (&["max_delay", "max_interval", "max_wait", "max_backoff", "cap"], "write `max = \"5s\"`"),
    (&["multiplier", "exponent"], "write `factor = 2`"),
    (&["backoff", "strategy"], "set `base`, `factor` and `max`, or give a list as `delays`"),
    (&["max_elapsed_time", "total_delay"], "write `max_elapsed = \"30s\"`"),
    (&["on_retry", "before_sleep"], "write `notify = |attempt, error, wait| ...`"),
    (&["adjust"], "return `Decision::RetryAfter` from `on`"),
    (&["sleep", "context"], "leave it out: it is not needed here"),
];

/// The type name to log calls under. It is for the runtime's own closure forms, and is never suggested.
pub const LOGGED_NAME: &str = "__name";

pub fn known(name: &str) -> Option<&'static str> {
    OPTIONS.iter().map(|(option, _)| *option).chain([LOGGED_NAME]).find(|option| *option == name)
}

pub fn example(name: &str) -> &'static str {
    OPTIONS.iter().find(|(option, _)| *option == name).map_or("", |(_, example)| example)
}

/// The option that `name` is a slip for, if any, and the advice to give.
pub fn correct(name: &str) -> (Option<&'static str>, String) {
    let name = name.to_lowercase();
    if let Some((_, advice)) = FOREIGN.iter().find(|(names, _)| names.contains(&name.as_str())) {
        return (None, (*advice).to_owned());
    }
    let options = OPTIONS.iter().map(|(option, _)| *option);
    let nearest = options.clone().map(|option| (strsim::osa_distance(&name, option), option)).min();
    match nearest {
        Some((distance, option)) if distance <= option.len().div_ceil(4) => {
            (Some(option), format!("did you mean `{option}`?"))
        }
        _ => (None, format!("the options are {}", options.collect::<Vec<_>>().join(", "))),
    }
}
