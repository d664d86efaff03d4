//! sqlx 0.8 and 0.9, and the codes of PostgreSQL, MySQL, MariaDB and SQLite.
//!
//! A code is a refusal only if the server cannot send it for a transaction that it has committed.

#![allow(clippy::doc_markdown, reason = "the names of the databases are no code")]

use std::error::Error;
use std::io;

use crate::cause::Cause;
use crate::error::Decision;
use crate::transient::clue::{Answer, Clue, Reading, fault};
use crate::transient::reader;
use crate::transient::shape::Shape;

pub(super) const NAMES: &[&str] =
    &["PoolTimedOut", "PgDatabaseError", "MySqlDatabaseError", "SqliteError"];

/// The text of `Error::Io`.
const COMMUNICATING: &str = "error communicating with database";
const POOL_TIMED_OUT: &str = "pool timed out while waiting for an open connection";

pub(super) fn by_shape<'a>(shape: &'a Shape, link: &dyn Error) -> Option<Reading<'a>> {
    // Any enum can have these variants, and text can be the name of one. Only sqlx's have its words too.
    let says = |words| reader::first_line(link).contains(words);
    let number = |label| shape.field(label)?.name.parse().ok();
    let clue = match shape.name.as_str() {
        "PoolTimedOut" if says(POOL_TIMED_OUT) => refusal("unavailable"),
        "Io" if says(COMMUNICATING) => return Some((Clue::Database, shape.part(0))),
        // Some versions take a hang-up in the negotiation of TLS for a zero byte.
        "Protocol" if says("unexpected response from SSLRequest: 0x00") => {
            return Some(fault(Cause::Lost));
        }
        "PgDatabaseError" => postgres(shape.field("code")?.unquoted()),
        "MySqlDatabaseError" => {
            mysql(number("number")?, shape.field("message").map_or("", Shape::unquoted))
        }
        "SqliteError" => sqlite(number("code")?),
        _ => return None,
    };
    Some((clue, None))
}

pub(super) fn by_text(text: &str) -> Option<Clue> {
    (text == POOL_TIMED_OUT).then_some(Clue::Database)
}

/// Whether a link whose `Debug` tells nothing is a transparent wrapper of `Error::Io`.
pub(in crate::transient) fn hides_database(link: &dyn Error) -> bool {
    link.source().is_some_and(<dyn Error>::is::<io::Error>)
        && reader::first_line(link).contains(COMMUNICATING)
}

/// Never by class: 40003 and 08007 mean that the outcome is unknown.
fn postgres(sqlstate: &str) -> Clue {
    match sqlstate {
        "40001" => refusal("conflict"),
        "40P01" => refusal("deadlock"),
        "55P03" => refusal("locked"),
        "25006" => refusal("read only"),
        "53300" | "57P03" | "08001" | "08004" => refusal("unavailable"),
        // The timeouts of an idle session, which the server checks before it starts on a command.
        "57P05" | "25P03" => refusal("session ended"),
        // A shutdown, a crash, a broken connection. Each can come just after the commit.
        "57P01" | "57P02" | "08006" => Clue::SessionLost,
        _ => FAILURE,
    }
}

fn mysql(number: u32, message: &str) -> Clue {
    match number {
        1020 | 3101 => refusal("conflict"),
        1213 => refusal("deadlock"),
        1205 | 3572 => refusal("locked"),
        // Any option can prevent a statement, and only this one passes with a failover.
        1290 if message.contains("read-only") || message.contains("read_only") => {
            refusal("read only")
        }
        1836 => refusal("read only"),
        1040 | 1203 => refusal("unavailable"),
        // A shutdown, a killed connection, and one that was closed for being idle.
        1053 | 1927 | 4031 => Clue::SessionLost,
        _ => FAILURE,
    }
}

/// The low byte of an extended code is the primary one: 5 is `SQLITE_BUSY`, and 6 `SQLITE_LOCKED`.
fn sqlite(extended_code: u32) -> Clue {
    if matches!(extended_code & 0xff, 5 | 6) { refusal("locked") } else { FAILURE }
}

const FAILURE: Clue = Clue::Answer(Answer {
    cause: Cause::Database("error"),
    decision: Decision::Stop,
    is_refusal: false,
});

/// A condition that can pass, and after which nothing has been committed.
fn refusal(condition: &'static str) -> Clue {
    Clue::Answer(Answer {
        cause: Cause::Database(condition),
        decision: Decision::Retry,
        is_refusal: true,
    })
}
