//! What one error in a chain of causes tells.

use super::shape::Shape;
use crate::cause::Cause;
use crate::error::Decision;

#[derive(Clone, Copy)]
pub(super) enum Clue {
    /// It tells only what its cause does.
    Wrapper,
    /// What follows comes from a client of HTTP or gRPC.
    Client,
    /// What follows happened while such a client connected, before it sent the request.
    Connecting,
    /// What follows happened once the request was on its way.
    Sent,
    /// The connection that carried the request broke.
    Broken,
    /// What follows happened to a connection to a database, at any point in its life.
    Database,
    /// A database ended the session, perhaps after it had committed.
    SessionLost,
    /// What went wrong on the way to the server or back.
    Fault(Cause),
    /// The same, unless what follows says better. By itself it is no proof.
    Suspect(Cause),
    Answer(Answer),
}

/// What a server, or a pool in its place, answered.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub(super) cause: Cause,
    pub(super) decision: Decision,
    /// Whether it shows that nothing was done.
    pub(super) is_refusal: bool,
}

/// The clue in a shape that we know, and the shape of that error's own cause.
pub(super) type Reading<'a> = (Clue, Option<&'a Shape>);

/// The reading of a fault that has no further cause.
pub(super) fn fault<'a>(cause: Cause) -> Reading<'a> {
    (Clue::Fault(cause), None)
}
