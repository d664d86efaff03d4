//! What types alone show, which is all that a program with no ready classifier has.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use super::chain::Subject;
use super::walk::{find_by_shapes, find_by_types};
use crate::cause::Cause;
use crate::error::{Interrupted, Reason, RetryError};

/// What `#[error(transparent)]` makes.
#[derive(Debug)]
struct Transparent<E>(E);

impl<E: Error> fmt::Display for Transparent<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl<E: Error> Error for Transparent<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

fn assert_found(error: &dyn Error, cause: Option<Cause>) {
    for find in [find_by_types, find_by_shapes] {
        for error in [error, &Transparent(error), &Transparent(Transparent(error))] {
            let finding = find(Subject::Borrowing(error));
            assert_eq!(finding.cause, cause, "{error:?}");
            assert_eq!(finding.is_unsent, cause == Some(Cause::CircuitOpen), "{error:?}");
        }
    }
}

#[test]
fn an_interruption_is_found_though_its_type_is_hidden() {
    use Interrupted::{Cancelled, CircuitOpen, DeadlineExceeded, TimedOut};
    for why in [Cancelled, CircuitOpen, DeadlineExceeded, TimedOut] {
        assert_found(&why, Some(why.into()));
        assert_found(&io::Error::from(why), Some(why.into()));
    }
}

#[test]
fn an_interruption_that_was_seen_earlier_is_not_taken_for_the_cause() {
    assert!(Interrupted::CircuitOpen.source().is_none());
    assert_found(&fmt::Error, None);
}

#[test]
fn a_cancellation_or_an_interruption_speaks_for_a_report() {
    let report = |reason, interrupted| RetryError {
        attempts: 2,
        elapsed: Duration::ZERO,
        reason,
        last_error: Some(io::Error::from(io::ErrorKind::ConnectionReset)),
        interrupted,
    };
    assert_found(&report(Reason::Exhausted, None), Some(Cause::Lost));
    assert_found(&report(Reason::Exhausted, Some(Interrupted::TimedOut)), Some(Cause::Timeout));
    assert_found(&report(Reason::Cancelled, None), Some(Cause::Cancelled));
    assert_found(&report(Reason::Cancelled, Some(Interrupted::TimedOut)), Some(Cause::Cancelled));
}
