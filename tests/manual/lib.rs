//! Compiles and runs the Rust snippets of the README and the manual, as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    performance: "docs/performance.md",
    arguments: "retry-runtime/manual/arguments.md",
    blocks: "retry-runtime/manual/blocks.md",
    classifiers: "retry-runtime/manual/classifiers.md",
    client: "retry-runtime/manual/client.md",
    config: "retry-runtime/manual/config.md",
    handlers: "retry-runtime/manual/handlers.md",
    http: "retry-runtime/manual/http.md",
    libraries: "retry-runtime/manual/libraries.md",
    migrating: "retry-runtime/manual/migrating.md",
    options: "retry-runtime/manual/options.md",
    outages: "retry-runtime/manual/outages.md",
    platforms: "retry-runtime/manual/platforms.md",
    recipes: "retry-runtime/manual/recipes.md",
    safety: "retry-runtime/manual/safety.md",
    telemetry: "retry-runtime/manual/telemetry.md",
    testing: "retry-runtime/manual/testing.md",
    transactions: "retry-runtime/manual/transactions.md",
    workers: "retry-runtime/manual/workers.md",
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::PAGES;

    #[test]
    fn every_page_is_compiled_and_every_page_of_the_manual_is_published() {
        let published = fs::read_to_string("retry-runtime/src/manual.rs").unwrap();
        for entry in
            ["docs", "retry-runtime/manual"].into_iter().flat_map(|it| fs::read_dir(it).unwrap())
        {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|it| it == "md") {
                assert!(
                    !path.is_symlink() && PAGES.iter().any(|it| Path::new(it) == path),
                    "{}",
                    path.display()
                );
                assert!(
                    path.starts_with("docs")
                        || published.contains(path.file_stem().unwrap().to_str().unwrap())
                );
            }
        }
    }

    #[test]
    fn no_snippet_has_a_hidden_line_and_no_link_is_dead() {
        for page in PAGES {
            let text = fs::read_to_string(page).unwrap();
            for snippet in text.split("```rust").skip(1).filter_map(|rest| rest.split("```").next())
            {
                assert!(!snippet.lines().any(|line| line.trim_start().starts_with("# ")), "{page}");
            }
            for rest in text.split("](").skip(1).chain(text.split("]: ").skip(1)) {
                let file = rest.split([')', '#', '\n']).next().unwrap();
                assert!(Path::new(page).with_file_name(file).exists(), "{page}: {file}");
            }
        }
    }
}
