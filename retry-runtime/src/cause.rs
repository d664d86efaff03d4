//! Why an attempt failed, in words that are safe to log.

use std::{fmt, io};

use crate::error::Interrupted;

/// All that a call learns from an error, besides the verdict of `on`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Finding {
    pub(crate) cause: Option<Cause>,
    /// Whether `transient::unsent` or `transient::sqlx` would take it as proof that nothing was done.
    pub(crate) is_unsent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    Timeout,
    /// A caller's `deadline`, which unlike a timeout says nothing about the dependency.
    Deadline,
    Lookup,
    Refused,
    Lost,
    Unreachable,
    /// The machine has no port, file descriptor or buffer to spare.
    Resources,
    StreamRefused,
    StreamReset,
    Proxy,
    CircuitOpen,
    Cancelled,
    Tls,
    Protocol,
    Io(io::ErrorKind),
    Http(u16),
    Grpc(&'static str),
    Database(&'static str),
}

impl Cause {
    /// Whether the dependency did not answer, or a gateway in front of it says that it did not.
    pub(crate) fn is_no_answer(self) -> bool {
        use Cause::{Grpc, Http, Lookup, Lost, Proxy, Refused, Timeout, Unreachable};
        matches!(self, Timeout | Lookup | Refused | Lost | Unreachable | Proxy | Http(502..=504 | 520..=524) | Grpc("Unavailable" | "DeadlineExceeded"))
    }

    /// Whether it is a fault of the network that can pass.
    pub(crate) fn is_passing(self) -> bool {
        !matches!(self, Self::Cancelled | Self::Tls | Self::Protocol | Self::Io(_))
            || self == Self::Io(io::ErrorKind::Interrupted)
    }
}

impl From<Interrupted> for Cause {
    fn from(why: Interrupted) -> Self {
        match why {
            Interrupted::Cancelled => Self::Cancelled,
            Interrupted::DeadlineExceeded => Self::Deadline,
            Interrupted::TimedOut => Self::Timeout,
            Interrupted::CircuitOpen => Self::CircuitOpen,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Timeout | Self::Deadline => "timeout",
            Self::Lookup => "lookup failed",
            Self::Refused => "connection refused",
            Self::Lost => "connection lost",
            Self::Unreachable => "unreachable",
            Self::Resources => "out of local resources",
            Self::StreamRefused => "stream refused",
            Self::StreamReset => "stream reset",
            Self::Proxy => "proxy failed",
            Self::CircuitOpen => "circuit open",
            Self::Cancelled => "cancelled",
            Self::Tls => "tls rejected",
            Self::Protocol => "protocol error",
            Self::Io(kind) => return write!(f, "io {kind}"),
            Self::Http(status) => return write!(f, "http {status}"),
            Self::Grpc(code) => return write!(f, "grpc {code}"),
            Self::Database(condition) => return write!(f, "database {condition}"),
        })
    }
}
