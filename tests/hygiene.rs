//! The expansion takes no name from the user's scope, and gives it none. `.ci/run` also passes
//! this file through pedantic clippy.
#![forbid(unreachable_code, unsafe_code)]
#![deny(warnings, unused_results, unused_qualifications, unreachable_pub, let_underscore_drop)]

use retry_runtime::testing::record;

#[no_implicit_prelude]
#[allow(dead_code, non_upper_case_globals)]
mod hostile {
    mod core {}
    mod std {}
    struct Result;
    struct Ok;
    struct Err;
    struct Some;
    struct Duration;
    trait Clone {}
    const call: u8 = 0;
    const result: u8 = 0;

    #[::retry_runtime::retry(
        attempts = attempt,
        base = "1s",
        factor = delay,
        jitter = "none",
        on = |error| *error == policy,
        on_ok = |()| false,
        notify = |_, _, _| (),
        cancel = ::std::future::pending::<()>(),
        timeout = "1h",
        bind = limits,
        report,
    )]
    pub(crate) async fn run(
        attempt: u32,
        delay: u8,
        policy: super::Code,
        name: impl ::std::convert::Into<::std::string::String>,
        key: impl ::std::fmt::Debug,
        pair: (u32, u32),
        mut last: ::std::vec::Vec<u32>,
    ) -> ::std::result::Result<(), ::retry_runtime::RetryError<super::Code>> {
        let _used = ::std::convert::identity((name, ::std::convert::identity(key)));
        last.push(limits.number() + pair.0);
        ::std::future::ready(::std::result::Result::Err(super::Code(last.len()))).await
    }
}

#[derive(Debug, PartialEq)]
struct Code(usize);

impl From<retry_runtime::Interrupted> for Code {
    fn from(_: retry_runtime::Interrupted) -> Self {
        Self(0)
    }
}

#[tokio::test]
async fn the_users_names_do_not_matter() {
    let recording = record(hostile::run(3, 4, Code(1), "", (), (0, 0), Vec::new())).await;
    assert_eq!(
        recording.waits.iter().map(std::time::Duration::as_secs).collect::<Vec<_>>(),
        [1, 4]
    );
}

mod facade {
    pub(crate) use retry_runtime as inner;
}

#[test]
fn the_runtime_may_go_by_another_path() {
    #[facade::inner::retry(crate = facade::inner)]
    fn run() -> Result<(), ()> {
        Err(())
    }
    assert_eq!(retry_runtime::testing::record_blocking(run).waits.len(), 2);
    assert_eq!(facade::inner::retrying!(crate = facade::inner, || Ok::<_, ()>(1)), Ok(1));
}

/// Compiling these is the test.
#[allow(dead_code)]
#[rustfmt::skip]
mod no_new_warnings {
    use retry_runtime::{retry, retrying};
    use std::future::ready;
    use std::io::Result;

    #[retry] async fn one_line() -> Result<u8> { ready(Ok(1)).await }
    #[retry] fn one_line_blocking(text: &str) -> Result<u8> { text.parse().map_err(std::io::Error::other) }
    #[retry] fn configured() -> Result<u8> { #[cfg(any())] println!(); Err(std::io::Error::other("")) }
    #[retry] fn unfinished() -> Result<u8> { todo!() }
    #[retry(timeout = "1s")] async fn unfinished_async() -> Result<u8> { todo!() }
    #[retry] async fn endless() -> Result<u8> { loop { ready(()).await; } }
    #[retry] async fn never_ok() -> Result<std::convert::Infallible> { loop { ready(Result::Ok(())).await?; } }
    #[retry] fn consumed(text: String) -> Result<u8> { Err(std::io::Error::other(text)) }
    #[retry(keep(out))] async fn borrowed(text: String, out: &mut String) -> Result<()> { out.push_str(&text); ready(Ok(())).await }
    #[retry] fn converted(text: impl Into<String>, path: impl AsRef<std::path::Path>) -> Result<()> { std::fs::write(path, text.into()) }
    #[retry] fn field(pair: (String, String)) -> Result<u8> { Err(std::io::Error::other(pair.0)) }
    #[retry] fn opens_with_items() -> Result<String> { use std::fs; fs::read_to_string("") }

    async fn block() -> Result<u8> { retrying!(async { ready(Ok(1)).await }).await }
    fn closure(text: &str) -> Result<u8> { retrying!(|| text.parse().map_err(std::io::Error::other)) }
    fn untyped(text: &str) -> Result<usize> { retrying!(move || { Ok(std::fs::read(text)?.len()) }) }
    async fn endless_block() -> Result<u8> { retrying!(budget, async { loop { ready(Result::Ok(())).await?; } }).await }
}
