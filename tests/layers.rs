//! Each part of the two crates uses only the parts below it.

use std::fs;
use std::path::Path;

/// The source of a module, without its unit tests.
fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) if path.ends_with("tests.rs") => String::new(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

fn assert_layered(folder: &str, lowest_first: &[&str]) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name == "lib" {
            continue;
        }
        let height = lowest_first.iter().position(|layer| *layer == name).expect(name);
        for line in source(&path).lines().filter(|line| !line.trim_start().starts_with("//")) {
            for used in line.split("crate::").skip(1) {
                let is_below = lowest_first[..=height].iter().any(|layer| used.starts_with(layer));
                assert!(is_below, "{name} reaches upwards: {line}");
            }
        }
    }
}

#[test]
fn the_runtime_has_no_circle_of_imports() {
    let layers = [
        "error",
        "cause",
        "time",
        "policy",
        "telemetry",
        "guard",
        "call",
        "transient",
        "expects",
        "private",
        "closures",
        "testing",
        "manual",
    ];
    assert_layered("retry-runtime/src", &layers);
}

#[test]
fn the_macro_has_no_circle_of_imports() {
    assert_layered("retry-macro/src", &["tokens", "errors", "options", "input", "check", "expand"]);
}
