//! No snippet that talks to a server goes untested.

use std::fs;
use std::path::{Path, PathBuf};

/// A snippet with one of these talks to a server.
const SIGNS: [&str; 11] = [
    ".send().await",
    "::connect(",
    "Middleware",
    "Socket",
    "bb8::",
    "deadpool::",
    "redis::",
    "sqlx::query",
    "tokio_postgres::",
    "tonic::",
    "ureq::",
];

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

#[test]
fn every_snippet_that_talks_to_a_server_is_in_a_test() {
    let mut tests = String::new();
    for path in [files_in("tests/recipes", "rs"), files_in("tests/recipes/pages", "rs")].concat() {
        tests += &fs::read_to_string(path).unwrap();
    }
    let mut untested = Vec::new();
    for path in [files_in("retry-runtime/manual", "md"), vec!["README.md".into()]].concat() {
        let page = Path::new(&path).file_name().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        let mut heading = "";
        let mut is_rust = false;
        for line in text.lines() {
            if line.starts_with("```") {
                is_rust = line == "```rust";
            } else if !is_rust && line.starts_with('#') {
                heading = line.trim_start_matches('#').trim();
            } else if is_rust && SIGNS.iter().any(|sign| line.contains(sign)) {
                let call = format!("snippet!({page:?}, {heading:?})");
                if !tests.contains(&call) {
                    untested.push(call);
                }
            }
        }
    }
    untested.dedup();
    assert!(untested.is_empty(), "no test has:\n{}", untested.join("\n"));
}
