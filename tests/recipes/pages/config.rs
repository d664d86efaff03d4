//! "Policies and config".

use retry_runtime::Interrupted;

use crate::prelude::*;
use crate::process::in_own_process;

snippet!("config.md", "One table, and the environment");

/// The page's own table.
fn table() -> &'static str {
    let page = include_str!("../../../retry-runtime/manual/config.md");
    page.split_once("```toml").unwrap().1.split_once("```").unwrap().0
}

fn assert_refused(toml: &str, key: &str) {
    let error = Search::configure(toml).err().expect("it was accepted").to_string();
    assert!(error.to_lowercase().contains(key), "{error}");
}

#[test]
fn it_reads_the_table_and_recovers() {
    let search = Search::configure(table()).unwrap();
    assert_eq!(search.policy, Policy::new().attempts(5).base(Duration::from_millis(100)));
    assert_eq!(search.timeout, Duration::from_secs(2));
    each_cut_over(Protocol::Http1, async |web| {
        let site = web.serve(|_, _| TEXT).await;
        let search = Search::configure(table()).unwrap();
        assert_eq!(search.get(&web.client(), &site.url).await.unwrap(), TEXT);
    });
}

#[test]
fn the_environment_overrides_the_policy_and_the_timeout() {
    let variables = [
        ("RETRY_ATTEMPTS", "8"),
        ("RETRY_FACTOR", "1.5"),
        ("RETRY_MAX_ELAPSED", "1m"),
        ("RETRY_TIMEOUT_MS", "500"),
    ];
    in_own_process(&variables, || {
        let search = Search::configure(table()).unwrap();
        let policy = Policy::new().attempts(8).factor(1.5).max_elapsed(Duration::from_secs(60));
        assert_eq!(search.policy, policy.base(Duration::from_millis(100)));
        assert_eq!(search.timeout, Duration::from_millis(500));
    });
}

#[test]
fn the_environment_sizes_the_guards() {
    let call_a_dead_server = |expected_requests, is_refused| {
        uncut_http(async |web| {
            let site = web.serve(|_, _| refusal(503, 0, "")).await;
            let (search, client) = (Search::configure(table()).unwrap(), web.client());
            search.get(&client, &site.url).await.unwrap_err();
            assert_eq!(site.requests().await.len(), expected_requests);
            let next = search.get(&client, &site.url).await.unwrap_err();
            assert_eq!(next.downcast_ref() == Some(&Interrupted::CircuitOpen), is_refused);
        });
    };
    // With no waits to speak of, the budget earns nothing and the breaker sends no probe.
    let at_once = ("RETRY_BASE", "1ns");
    in_own_process(&[at_once], || call_a_dead_server(5, false));
    in_own_process(&[at_once, ("RETRY_BUDGET_CAPACITY", "2")], || call_a_dead_server(3, false));
    let breaker = [at_once, ("RETRY_BREAKER_FAILURES", "1"), ("RETRY_BREAKER_WINDOW", "2")];
    in_own_process(&breaker, || call_a_dead_server(1, true));
}

#[test]
fn a_bad_variable_is_an_error_that_names_it() {
    for (key, value) in [
        ("atempts", "8"),
        ("timeout", "2s"),
        ("attempts", "0"),
        ("timeout_ms", "0"),
        ("timeout_ms", "2s"),
        ("budget_capacity", "-1"),
        ("budget_capacity", "1.5"),
        ("budget_capacity", "4294967296"),
        ("breaker_window", "0"),
        ("breaker_window", ""),
        ("breaker_failures", "33"),
    ] {
        let variable = format!("RETRY_{}", key.to_uppercase());
        in_own_process(&[(&variable, value)], || assert_refused(table(), key));
    }
}

#[test]
fn a_bad_table_is_an_error_that_names_the_key() {
    for (right, wrong, key) in [
        ("attempts", "atempts", "atempts"),
        ("budget_capacity", "budget_capcity", "budget_capacity"),
        ("= 32", "= 0", "breaker_window"),
        ("= 32", "= 20", "breaker_window"),
        ("[retry]", "[retries]", "retry"),
    ] {
        assert_refused(&table().replace(right, wrong), key);
    }
}
