//! What each crate adds to a small tokio program: to its stripped release binary, and to a cold
//! debug build. That build runs one job at a time, so its time is close to its CPU time.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const PROGRAM: &str = r#"
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot read")]
    Io(#[from] std::io::Error),
    #[error("empty")]
    Empty,
}
fn is_transient(error: &Error) -> bool { matches!(error, Error::Io(_)) }
async fn send(name: &str) -> Result<usize, Error> {
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    match std::fs::read(name)?.len() { 0 => Err(Error::Empty), length => Ok(length) }
}
FUNCTION
#[tokio::main]
async fn main() { println!("{:?}", fetch("Cargo.toml").await.map_err(|error| is_transient(&error))); }
"#;

/// A name, a dependency and the function.
const CONTENDERS: &[(&str, &str, &str)] = &[
    ("bare", "", "async fn fetch(name: &str) -> Result<usize, Error> { send(name).await }"),
    ("ours", "retry-runtime.path = RUNTIME", OURS),
    (
        "ours_without_tracing",
        "retry-runtime = { path = RUNTIME, default-features = false, features = ['tokio'] }",
        OURS,
    ),
    (
        "ours_with_a_ready_classifier",
        "retry-runtime.path = RUNTIME",
        "#[retry_runtime::retry(attempts = 5, on = retry_runtime::transient::io)] async fn fetch(name: &str) -> Result<usize, Error> { send(name).await }",
    ),
    (
        "backon",
        "backon = '1'",
        "use backon::Retryable; async fn fetch(name: &str) -> Result<usize, Error> { (|| send(name)).retry(backon::ExponentialBuilder::new().with_jitter()).when(is_transient).await }",
    ),
];

const OURS: &str = "#[retry_runtime::retry(attempts = 5, on = is_transient)] async fn fetch(name: &str) -> Result<usize, Error> { send(name).await }";

fn build(project: &Path, flags: &[&str]) -> Duration {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--target-dir", "target"]).args(flags).current_dir(project);
    let started = Instant::now();
    assert!(cargo.status().unwrap().success());
    started.elapsed()
}

fn main() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let runtime = format!("{:?}", here.join("../retry-runtime"));
    let mut bare = None;
    println!("| | binary | added | cold debug build | added |");
    for (name, dependency, function) in CONTENDERS {
        let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("footprint").join(name);
        fs::create_dir_all(project.join("src")).unwrap();
        let manifest = format!(
            "[workspace]\n[package]\nname = 'small'\nedition = '2024'\n[profile.release]\nstrip = true\n[dependencies]\n\
             thiserror = '2'\ntokio = {{ version = '1', features = ['macros', 'rt-multi-thread', 'time'] }}\n{}\n",
            dependency.replace("RUNTIME", &runtime)
        );
        fs::write(project.join("Cargo.toml"), manifest).unwrap();
        fs::write(project.join("src/main.rs"), PROGRAM.replace("FUNCTION", function)).unwrap();
        fs::copy(here.join("Cargo.lock"), project.join("Cargo.lock")).unwrap();

        build(&project, &["--release"]);
        let binary =
            project.join("target/release/small").with_extension(std::env::consts::EXE_EXTENSION);
        let size = fs::metadata(binary).unwrap().len() / 1000;
        let cold = |_| {
            _ = fs::remove_dir_all(project.join("target/debug"));
            build(&project, &["--jobs", "1"])
        };
        let time = (0..3).map(cold).min().unwrap();
        let (bare_size, bare_time) = *bare.get_or_insert((size, time));
        println!(
            "| {name} | {size} KB | {} KB | {time:.1?} | {:.1?} |",
            size - bare_size,
            time.saturating_sub(bare_time)
        );
    }
}
