//! Each mistake gets one error. Every case also uses its function, which must still be there.
//!
//! `TRYBUILD=overwrite cargo test --test ui` rewrites the expected output.

#[test]
fn the_attributes_own_errors() {
    trybuild::TestCases::new().compile_fail("tests/ui/macro/*.rs");
}

#[rustversion::attr(not(stable(1.95)), ignore = "these snapshots hold the wording of Rust 1.95")]
#[test]
fn errors_that_the_compiler_words() {
    trybuild::TestCases::new().compile_fail("tests/ui/compiler/*.rs");
}

#[test]
fn no_error_names_a_private_item() {
    for folder in ["tests/ui/macro", "tests/ui/compiler"] {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(!text.contains("__private") && !text.contains("__retry"), "{}", path.display());
        }
    }
}
