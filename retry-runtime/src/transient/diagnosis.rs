//! What the clues of a whole chain add up to.

use std::io::ErrorKind;

use super::clue::{Answer, Clue};
use crate::cause::{Cause, Finding};
use crate::error::Decision;

/// How far the request had got.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Connecting,
    /// Nothing further down the chain can show that the server did not act.
    MayHaveActed,
}

/// Of each kind of clue, the outermost holds.
#[derive(Default)]
pub(super) struct Diagnosis {
    pub(super) answer: Option<Answer>,
    fault: Option<Cause>,
    suspect: Option<Cause>,
    stage: Option<Stage>,
    is_broken: bool,
    /// Whether a client of HTTP or gRPC has been seen, whose private errors have everyday names.
    pub(super) in_client: bool,
    pub(super) in_database: bool,
}

impl Diagnosis {
    pub(super) fn note(&mut self, clue: Clue) {
        match clue {
            Clue::Database => self.in_database = true,
            Clue::SessionLost => {
                self.in_database = true;
                self.fault.get_or_insert(Cause::Lost);
            }
            // The `io::Error` around it could only say that it timed out.
            Clue::Fault(Cause::Deadline) if self.fault == Some(Cause::Timeout) => {
                self.fault = Some(Cause::Deadline);
            }
            _ if self.fault.is_some() => {}
            Clue::Wrapper => {}
            Clue::Client => self.in_client = true,
            Clue::Connecting => self.enter(Stage::Connecting),
            Clue::Sent => self.enter(Stage::MayHaveActed),
            Clue::Broken => {
                self.enter(Stage::MayHaveActed);
                self.is_broken = true;
            }
            Clue::Fault(cause) => self.fault = Some(cause),
            Clue::Suspect(cause) => {
                if matches!(self.suspect, None | Some(Cause::Io(ErrorKind::Other))) {
                    self.suspect = Some(cause);
                }
                // That is how rustls wraps its errors.
                self.in_client |= cause == Cause::Io(ErrorKind::InvalidData);
            }
            Clue::Answer(answer) => {
                self.answer = self.answer.or(Some(answer));
                self.in_client |= matches!(answer.cause, Cause::Grpc(_));
            }
        }
    }

    /// The clues from here on may be right, but they prove nothing.
    pub(super) fn doubt(&mut self) {
        if self.fault.is_none() {
            self.stage.get_or_insert(Stage::MayHaveActed);
        }
    }

    fn enter(&mut self, stage: Stage) {
        self.in_client = true;
        self.stage.get_or_insert(stage);
    }

    /// What went wrong on the way to the server or back.
    pub(super) fn fault(&self) -> Option<Cause> {
        let is_connecting = self.stage == Some(Stage::Connecting);
        match (self.fault, self.suspect) {
            // A socket that times out reports the last ICMP error that it got, however late.
            (Some(Cause::Refused | Cause::Unreachable), _) if self.is_broken && !is_connecting => {
                Some(Cause::Lost)
            }
            (Some(fault), _) => Some(fault),
            _ if self.is_broken => Some(Cause::Lost),
            // A Unix socket has no file while its server is down.
            (_, Some(Cause::Io(ErrorKind::NotFound))) if is_connecting || self.in_database => {
                Some(Cause::Refused)
            }
            (_, suspect) => suspect,
        }
    }

    /// Whether that fault can pass.
    pub(super) fn is_passing(&self) -> bool {
        self.fault().is_some_and(Cause::is_passing)
    }

    /// Retries only with proof that nothing was done.
    pub(super) fn if_unsent(&self) -> Decision {
        match (self.stage, self.answer) {
            (Some(Stage::MayHaveActed), _) => Decision::Stop,
            (Some(Stage::Connecting), _) => self.is_passing().into(),
            (None, Some(answer)) if answer.is_refusal => answer.decision,
            // No error number is among these, since an open connection can fail with any.
            (None, _) => matches!(
                self.fault,
                Some(Cause::Lookup | Cause::StreamRefused | Cause::CircuitOpen)
            )
            .into(),
        }
    }

    pub(super) fn finding(&self) -> Finding {
        let cause = match self.answer {
            Some(answer) if self.fault.is_none() && !self.is_broken => Some(answer.cause),
            _ => self.fault(),
        };
        Finding { cause, is_unsent: self.if_unsent() != Decision::Stop }
    }
}
