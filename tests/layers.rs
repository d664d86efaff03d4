//! Each part of the two crates uses only the parts below it, and no file one that uses it.

use std::collections::BTreeMap;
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
fn the_runtime_is_in_layers() {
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
fn the_macro_is_in_layers() {
    assert_layered("retry-macro/src", &["tokens", "errors", "options", "input", "check", "expand"]);
}

/// The path of a module within its crate.
type Module = Vec<String>;

/// The code of each file under `folder`, without comments, and without unit tests.
fn read_modules(folder: &Path, parent: &[String], modules: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.to_vec();
        module.extend((name != "mod" && name != "lib").then(|| name.to_owned()));
        if path.is_dir() {
            read_modules(&path, &module, modules);
        } else if name != "tests" {
            let text = source(&path);
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            modules
                .insert(module, code.collect::<Vec<_>>().join("\n").replace("pub(in crate::", ""));
        }
    }
}

/// The paths in `code` that start with `keyword`, without that, and with `{a, b}` spelt out.
fn paths_after<'a>(keyword: &str, code: &'a str) -> Vec<Vec<&'a str>> {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let mut paths = Vec::new();
    for rest in code.split(keyword).skip(1) {
        let (stem, rest) = rest.split_at(rest.find(|c| !is_in_path(c)).unwrap());
        let group = rest.strip_prefix('{').and_then(|group| group.split('}').next());
        for item in group.unwrap_or_default().split(',') {
            let segments = stem.split("::").chain(item.trim().split("::"));
            paths.push(segments.filter(|segment| !segment.is_empty()).collect());
        }
    }
    paths
}

/// The other files that `module` uses.
fn imports(module: &Module, modules: &BTreeMap<Module, String>) -> Vec<Module> {
    let code = &modules[module];
    // In an inline module, `super` is the file itself.
    let outside_inline_modules = code.replace("    use super::", "").replace("(super::", "");
    let parent = &module[..module.len().saturating_sub(1)];
    let starts = [
        ("crate::", code, &[][..]),
        ("self::", code, module),
        ("super::", &outside_inline_modules, parent),
    ];
    let mut imports = Vec::new();
    for (keyword, code, start) in starts {
        for path in paths_after(keyword, code) {
            let mut used: Module =
                start.iter().cloned().chain(path.into_iter().map(String::from)).collect();
            while !modules.contains_key(&used) {
                used.pop();
            }
            imports.extend((used != *module).then_some(used));
        }
    }
    imports
}

#[test]
fn no_file_is_in_a_circle_of_imports() {
    for folder in ["retry-runtime/src", "retry-macro/src"] {
        let mut modules = BTreeMap::new();
        read_modules(folder.as_ref(), &[], &mut modules);
        let mut left: BTreeMap<_, _> =
            modules.keys().map(|module| (module, imports(module, &modules))).collect();
        // Takes away the files that use none of those left, until only circles and their users remain.
        let is_free = |left: &BTreeMap<&Module, Vec<Module>>, module: &Module| {
            left[module].iter().all(|used| !left.contains_key(used))
        };
        while let Some(free) = left.keys().copied().find(|module| is_free(&left, module)) {
            left.remove(free);
        }
        assert!(left.is_empty(), "{folder}: {:?}", left.keys());
    }
}
