//! The statuses of HTTP, whichever client got them.

use crate::cause::Cause;
use crate::transient::clue::Answer;

/// What a status says with no headers to go by.
pub(in crate::transient) fn answer(status: u16) -> Answer {
    let passes = matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 520..=524 | 529);
    Answer {
        cause: Cause::Http(status),
        decision: passes.into(),
        is_refusal: matches!(status, 425 | 429),
    }
}
