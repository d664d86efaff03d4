//! What the caller gets, where that can be something other than the last attempt's result.

use super::state::Call;
use super::timing::Timing;
use crate::error::{Interrupted, Reason, RetryError};

impl Call {
    /// The result of a function with `report`, from its last attempt's, if there is one.
    ///
    /// # Errors
    ///
    /// The last attempt gave no `Ok`.
    pub fn report<T, E>(
        &self,
        timing: Option<&Timing>,
        last: Option<Result<T, E>>,
    ) -> Result<T, RetryError<E>> {
        let last_error = match last {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) => Some(error),
            None => None,
        };
        let interrupted = last_error.is_none().then(|| match self.reason {
            Reason::Cancelled => Interrupted::Cancelled,
            _ if self.attempts > 0 && timing.is_some_and(Timing::has_timed_out) => {
                Interrupted::TimedOut
            }
            Reason::CircuitOpen => Interrupted::CircuitOpen,
            _ => Interrupted::DeadlineExceeded,
        });
        let elapsed = timing.map(|timing| timing.since(timing.started)).unwrap_or_default();
        Err(RetryError {
            attempts: self.attempts,
            elapsed,
            reason: self.reason,
            last_error,
            interrupted,
        })
    }
}
