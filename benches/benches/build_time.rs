//! What each crate adds to a debug build, per function, in a program of 300 retried functions.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const FUNCTIONS: u32 = 300;

const PRELUDE: &str = r#"
#![allow(warnings)]
use std::{io, time::Duration};
use backon::{ExponentialBuilder, Retryable};
use tokio_retry::strategy::{ExponentialBackoff, jitter};
const BASE: Duration = Duration::from_millis(200);
const MAX: Duration = Duration::from_secs(5);
const CONFIG: retry_if::ExponentialBackoffConfig = retry_if::ExponentialBackoffConfig {
    max_retries: 4, t_wait: BASE, backoff: 2.0, t_wait_max: None, backoff_max: Some(MAX),
};
fn backoff() -> ExponentialBuilder { ExponentialBuilder::new().with_max_times(4).with_min_delay(BASE).with_max_delay(MAX) }
fn waits() -> std::iter::Take<ExponentialBackoff> { ExponentialBackoff::from_millis(2).factor(100).max_delay(MAX).take(4) }
fn is_transient(error: &io::Error) -> bool { error.kind() == io::ErrorKind::TimedOut }
fn failed(result: &io::Result<u64>) -> bool { result.as_ref().is_err_and(is_transient) }
async fn send(url: &str, id: u64) -> io::Result<u64> { Ok(url.len() as u64 + id) }
"#;

/// A name, an attribute, and the code around the body.
const CONTENDERS: &[(&str, &str, &str)] = &[
    ("bare", "", "BODY"),
    (
        "by_hand",
        "",
        "for n in 0.. { let result = async { BODY }.await; if n == 4 || !failed(&result) { return result; } tokio::time::sleep(BASE).await; } unreachable!()",
    ),
    (
        "ours",
        r#"#[retry_runtime::retry(attempts = 5, base = "200ms", max = "5s", on = is_transient)]"#,
        "BODY",
    ),
    (
        "ours_block",
        "",
        r#"retry_runtime::retrying!(attempts = 5, base = "200ms", max = "5s", on = is_transient, async { BODY }).await"#,
    ),
    ("retry_if", "#[retry_if::retry(CONFIG, failed)]", "BODY"),
    ("backon_macros", "#[backon_macros::backon(backoff = backoff, when = is_transient)]", "BODY"),
    ("backon", "", "(|| async { BODY }).retry(backoff()).when(is_transient).await"),
    (
        "tokio_retry",
        "",
        "tokio_retry::RetryIf::start(waits(), || async { BODY }, is_transient).await",
    ),
    (
        "tokio_retry2",
        "",
        "tokio_retry2::Retry::spawn(waits(), || async { async { BODY }.await.map_err(tokio_retry2::RetryError::transient) }).await",
    ),
    (
        "tryhard",
        "",
        "tryhard::retry_fn(|| async { BODY }).retries(4).exponential_backoff(BASE).max_delay(MAX).await",
    ),
];

fn program(attribute: &str, wrapper: &str) -> String {
    let (mut functions, mut calls) = (String::new(), String::new());
    for n in 0..FUNCTIONS {
        let body =
            wrapper.replace("BODY", &format!("let reply = send(url, id).await?; Ok(reply + {n})"));
        _ = writeln!(
            functions,
            "{attribute} async fn f{n}(url: &str, id: u64) -> io::Result<u64> {{ {body} }}"
        );
        _ = writeln!(calls, "    run(Box::pin(f{n}(\"url\", 1)));");
    }
    let run = "fn run(_: std::pin::Pin<Box<dyn Future<Output = io::Result<u64>>>>) {}";
    format!("{PRELUDE}{functions}{run}\nfn main() {{\n{calls}}}\n")
}

fn build(project: &Path, name: &str, source: &str) -> Duration {
    fs::write(project.join(format!("src/bin/{name}.rs")), source).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--bin", name, "--target-dir", "target"]);
    let started = Instant::now();
    assert!(cargo.current_dir(project).env("CARGO_INCREMENTAL", "0").status().unwrap().success());
    started.elapsed()
}

fn main() {
    let (here, project) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("build_time"),
    );
    fs::create_dir_all(project.join("src/bin")).unwrap();
    let dependencies = r#"backon = "1"
backon-macros = "1"
retry-if = "0.3"
tokio = { version = "1", features = ["time"] }
tokio-retry = "0.3"
tokio-retry2 = "0.9"
tracing = { version = "0.1", default-features = false }
tryhard = "0.5""#;
    let runtime = here.join("../retry-runtime");
    let manifest = format!(
        "[workspace]\n[package]\nname = \"build-time\"\nedition = \"2024\"\n[dependencies]\n{dependencies}\nretry-runtime.path = {runtime:?}\n"
    );
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(here.join("Cargo.lock"), project.join("Cargo.lock")).unwrap();

    let only: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let mut bare = None;
    println!("| | build | added per function |");
    for (name, attribute, wrapper) in CONTENDERS {
        if bare.is_none() || only.is_empty() || only.iter().any(|wanted| wanted == name) {
            let source = program(attribute, wrapper);
            let best = (0..5).map(|_| build(&project, name, &source)).min().unwrap();
            println!(
                "| {name} | {best:.2?} | {:.1?} |",
                best.saturating_sub(*bare.get_or_insert(best)) / FUNCTIONS
            );
        }
    }
}
