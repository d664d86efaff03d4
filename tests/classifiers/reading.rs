//! Reading an error does no harm, whatever it holds and however it is formatted.

use std::backtrace::Backtrace;
use std::cell::Cell;
use std::error::Error;
use std::{fmt, io};

use retry_runtime::Decision::{Retry, Stop};
use retry_runtime::{Breaker, retry, transient};

use crate::Wrapper::Transparent;

thread_local! {
    static FORMATTED: Cell<usize> = const { Cell::new(0) };
}

/// It counts how often it is formatted. A real backtrace resolves its symbols at that point.
#[derive(Clone)]
struct Costly;

impl fmt::Debug for Costly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        FORMATTED.set(FORMATTED.get() + 1);
        f.write_str("0")
    }
}

impl snafu::GenerateImplicitData for Costly {
    fn generate() -> Self {
        Self
    }
}

impl snafu::AsBacktrace for Costly {
    fn as_backtrace(&self) -> Option<&Backtrace> {
        None
    }
}

/// An error that `write` formats, for both `Debug` and `Display`.
struct Written<F>(F);

fn written<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result>(write: F) -> Written<F> {
    Written(write)
}

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Debug for Written<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for Written<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> Error for Written<F> {}

fn reset() -> io::Error {
    io::ErrorKind::ConnectionReset.into()
}

#[test]
fn the_work_does_not_grow_with_what_an_error_holds() {
    #[derive(Debug, thiserror::Error)]
    #[error("rejected")]
    #[allow(dead_code)]
    enum Rejected {
        Listed(Vec<Costly>),
        Beside { status: u16, body: Costly },
        // The name of an error that we know, so all its parts are of interest.
        Status(Vec<Costly>),
    }
    let body = || vec![Costly; 1 << 20];
    assert_however_wrapped!(transient::reqwest, Rejected::Listed(body()), Stop);
    assert_however_wrapped!(
        transient::reqwest,
        Rejected::Beside { status: 500, body: Costly },
        Stop
    );
    assert_eq!(FORMATTED.get(), 0);

    assert_eq!(transient::reqwest(&Rejected::Status(body())), Stop);
    assert_eq!(transient::reqwest(&written(move |f| write!(f, "got {:?}", body()))), Stop);
    assert!(FORMATTED.get() < 1 << 14, "{}", FORMATTED.get());
}

#[test]
fn no_backtrace_is_formatted() {
    #[derive(Debug, snafu::Snafu)]
    enum Failure {
        #[snafu(display("reading: {source}\n{backtrace:?}"))]
        After {
            source: io::Error,
            #[snafu(implicit)]
            backtrace: Costly,
        },
        Before {
            #[snafu(implicit)]
            backtrace: Costly,
            source: io::Error,
        },
        Alone {
            #[snafu(implicit)]
            trace: Costly,
        },
        #[snafu(transparent)]
        Hidden {
            #[snafu(implicit)]
            backtrace: Costly,
            source: io::Error,
        },
    }
    #[derive(Debug, thiserror::Error)]
    #[error("reading")]
    #[allow(dead_code)]
    struct Unnamed(#[source] io::Error, Costly);

    let refused = || std::net::TcpStream::connect(crate::CLOSED).unwrap_err();
    assert_however_wrapped!(
        transient::reqwest,
        Failure::After { source: reset(), backtrace: Costly },
        Retry
    );
    assert_eq!(transient::reqwest(&Failure::Before { backtrace: Costly, source: reset() }), Retry);
    assert_eq!(
        transient::reqwest(&Failure::Hidden { backtrace: Costly, source: refused() }),
        Retry
    );
    assert_eq!(transient::reqwest(&Failure::Alone { trace: Costly }), Stop);
    assert_eq!(transient::reqwest(&Transparent(Unnamed(reset(), Costly))), Retry);
    assert_eq!(
        transient::reqwest(&written(|f| write!(f, "failed\n\nBacktrace:\n{Costly:?}"))),
        Stop
    );
    assert_eq!(FORMATTED.get(), 0);
}

#[test]
fn a_real_backtrace_leaves_the_cause_in_sight() {
    let error = crate::Traced::Forwarded { source: reset(), backtrace: Backtrace::force_capture() };
    assert_eq!(transient::io(&error), Retry);
}

#[test]
fn a_debug_that_unwraps_its_writes_is_given_no_error() {
    let unwrap = |result: fmt::Result| {
        FORMATTED.set(FORMATTED.get() + usize::from(result.is_err()));
        Ok(())
    };
    let careless = move |f: &mut fmt::Formatter<'_>| {
        unwrap(writeln!(f, "bad key {:?} in {:?} {:999}", "k", [1, 2], 0))?;
        unwrap(write!(f, "and a second line"))
    };
    assert_eq!(transient::reqwest(&written(careless)), Stop);
    assert_eq!(transient::reqwest(&Transparent(written(careless))), Stop);
    assert_eq!(transient::reqwest(&written(move |f| unwrap(write!(f, "{:?}", "key")))), Stop);
    assert_eq!(FORMATTED.get(), 0);
}

#[test]
fn a_debug_that_panics_still_gets_a_verdict_under_a_breaker() {
    #[retry(on = transient::io, breaker = breaker)]
    fn fail(breaker: &Breaker) -> anyhow::Result<()> {
        Err(written(|f| {
            if f.alternate() {
                f.debug_struct("Careless").field("key", &"k").finish().unwrap();
            }
            Ok(())
        })
        .into())
    }
    let breaker = Breaker::new().opens_at(1, 1);
    assert!(fail(&breaker).is_err() && !breaker.is_open());
}
