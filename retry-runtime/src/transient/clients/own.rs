//! This crate's errors, which make themselves known.

use super::http;
use crate::error::Own;
use crate::transient::clue::{Answer, Clue, Reading};
use crate::transient::shape::Shape;

pub(super) const NAMES: &[&str] = &["StatusError"];

pub(in crate::transient) fn by_own(own: Own) -> Clue {
    match own {
        Own::Interrupted(why) => Clue::Fault(why.into()),
        Own::Status(status, decision) => Clue::Answer(Answer { decision, ..http::answer(status) }),
    }
}

pub(super) fn by_shape(shape: &Shape) -> Option<Reading<'_>> {
    match shape.own {
        Some(own) => Some((by_own(own), None)),
        None if shape.name == "RetryError" => {
            Some((Clue::Wrapper, shape.field("last_error")?.part(0)))
        }
        None => None,
    }
}
