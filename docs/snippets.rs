//! Compiles and runs the Rust snippets of the README and the manual, as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!($path)]
            mod $name {}
        )*

        #[test]
        fn every_page_is_listed() {
            for entry in std::fs::read_dir("docs").unwrap() {
                let name = entry.unwrap().file_name().into_string().unwrap();
                assert!(name.rsplit('.').next() != Some("md") || [$($path),*].contains(&&*name), "{name}");
            }
        }
    };
}

pages! {
    readme: "../README.md",
    architecture: "architecture.md",
    arguments: "arguments.md",
    config: "config.md",
    migrating: "migrating.md",
    options: "options.md",
    outages: "outages.md",
    performance: "performance.md",
    platforms: "platforms.md",
    safety: "safety.md",
    classifiers: "classifiers.md",
    http: "http.md",
    recipes: "recipes.md",
    transactions: "transactions.md",
    telemetry: "telemetry.md",
    testing: "testing.md",
    workers: "workers.md",
}
