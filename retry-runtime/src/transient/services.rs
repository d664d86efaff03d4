//! What the codes of HTTP, gRPC and databases say.

use std::time::Duration;

use crate::cause::Cause;
use crate::error::Decision;

/// What a server, or a pool in its place, answered.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub(super) cause: Cause,
    pub(super) decision: Decision,
}

pub(super) const PUSHBACK: &str = "grpc-retry-pushback-ms";

/// The codes of gRPC, in their numerical order.
pub(super) const GRPC_CODES: [&str; 17] = [
    "Ok",
    "Cancelled",
    "Unknown",
    "InvalidArgument",
    "DeadlineExceeded",
    "NotFound",
    "AlreadyExists",
    "PermissionDenied",
    "ResourceExhausted",
    "FailedPrecondition",
    "Aborted",
    "OutOfRange",
    "Unimplemented",
    "Internal",
    "Unavailable",
    "DataLoss",
    "Unauthenticated",
];

/// A status with no headers to go by.
pub(super) fn http(status: u16) -> Answer {
    let passes = matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 520..=524 | 529);
    Answer { cause: Cause::Http(status), decision: passes.into() }
}

/// A pushback that is negative or unreadable means stop. Any other invites a retry, also of the two
/// codes whose meaning depends on the service.
pub(super) fn grpc(code: &'static str, pushback: Option<&str>) -> Answer {
    let decision = match (code, pushback.map(|text| text.trim().parse())) {
        ("Unavailable", None) => Decision::Retry,
        ("Unavailable" | "ResourceExhausted" | "Aborted", Some(Ok(millis))) => {
            Decision::RetryAfter(Duration::from_millis(millis))
        }
        _ => Decision::Stop,
    };
    Answer { cause: Cause::Grpc(code), decision }
}

/// `condition` is one after which nothing has been committed, if there is one.
pub(super) fn database(condition: Option<&'static str>) -> Answer {
    Answer {
        cause: Cause::Database(condition.unwrap_or("error")),
        decision: condition.is_some().into(),
    }
}

/// Never by class: 40003 and 08007 mean that the outcome is unknown.
pub(super) fn postgres(sqlstate: &str) -> Answer {
    database(match sqlstate {
        "40001" => Some("conflict"),
        "40P01" => Some("deadlock"),
        "55P03" => Some("locked"),
        "53300" | "57P03" | "08001" | "08004" => Some("unavailable"),
        "57P05" | "25P03" => Some("session ended"),
        _ => None,
    })
}

pub(super) fn mysql(number: u16) -> Answer {
    database(match number {
        1213 => Some("deadlock"),
        1205 | 3572 => Some("locked"),
        1040 | 1203 => Some("unavailable"),
        _ => None,
    })
}

/// The low byte of an extended code is the primary one: 5 is `SQLITE_BUSY`, and 6 `SQLITE_LOCKED`.
pub(super) fn sqlite(extended_code: u32) -> Answer {
    database(matches!(extended_code & 0xff, 5 | 6).then_some("locked"))
}
