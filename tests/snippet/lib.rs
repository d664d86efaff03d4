//! Puts a snippet of the manual into a test, so that the test runs the very code that users read.

use std::path::Path;

use proc_macro::{TokenStream, TokenTree};

/// The items of the Rust snippets under one heading: `snippet!("http.md", "Other clients")`.
///
/// The page is a file of the manual, or `README.md`. Statements that follow a snippet's items are
/// left to its doctest. One thing is changed: `reqwest::Client::builder()` starts from the tests'
/// own builder, which picks the protocol and trusts their certificate.
///
/// # Panics
///
/// The page has no such heading, or no snippet under it.
#[proc_macro]
pub fn snippet(input: TokenStream) -> TokenStream {
    let mut arguments = Vec::new();
    for token in input {
        if let TokenTree::Literal(literal) = token {
            arguments.push(literal.to_string().trim_matches('"').to_owned());
        }
    }
    let [page, heading] = &arguments[..] else { panic!("expected a page and a heading") };

    let folder = if page == "README.md" { "" } else { "retry-runtime/manual" };
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets this");
    let path = Path::new(&root).join(folder).join(page);
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{page}: {error}"));

    let items = items_under(heading, &text);
    assert!(!items.is_empty(), "{page} has no snippet under the heading {heading:?}");
    let items = items.replace("reqwest::Client::builder()", "crate::web::client_builder()");
    // This makes cargo build the test again when the page changes.
    let watch = format!("const _: &str = include_str!({:?});", path.display().to_string());
    (watch + &items).parse().expect("the snippet is not Rust")
}

fn items_under(heading: &str, page: &str) -> String {
    let mut items = String::new();
    let mut is_under_heading = false;
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        if line.starts_with('#') {
            is_under_heading = line.trim_start_matches('#').trim() == heading;
        } else if let Some(language) = line.strip_prefix("```") {
            let block: Vec<_> = lines.by_ref().take_while(|line| *line != "```").collect();
            if is_under_heading && language == "rust" {
                for line in block.into_iter().take_while(|line| !is_statement(line)) {
                    items.push_str(line);
                    items.push('\n');
                }
            }
        }
    }
    items
}

fn is_statement(line: &str) -> bool {
    line.starts_with("let ") || line.starts_with("assert")
}
