//! Retrying a closure, for code with no function to annotate.

use std::any::type_name;
use std::panic::Location;

use crate::call::Call;
use crate::call::options::{Outcome, Rules};
use crate::call::timing::Limits;
use crate::time::{self, Clock};
use crate::{Decision, Policy};

impl Policy {
    /// Runs the futures that `attempt` makes until one is `Ok`, or the retries end.
    ///
    /// ```
    /// # use retry_runtime::Policy;
    /// # async fn ping(host: &str) -> std::io::Result<()> { Ok(()) }
    /// # async fn example() -> std::io::Result<()> {
    /// Policy::new().attempts(5).run(|| ping("db")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    #[track_caller]
    pub fn run<T, E, F: Future<Output = Result<T, E>>>(
        self,
        attempt: impl FnMut() -> F,
    ) -> impl Future<Output = Result<T, E>> {
        self.run_if(attempt, |_| true)
    }

    /// [`run`](Self::run), for the errors that `on` accepts with `true` or a [`Decision`].
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    #[track_caller]
    pub fn run_if<T, E, A, F, D>(
        self,
        mut attempt: A,
        mut on: impl FnMut(&E) -> D,
    ) -> impl Future<Output = Result<T, E>>
    where
        A: FnMut() -> F,
        F: Future<Output = Result<T, E>>,
        D: Into<Decision>,
    {
        let location = Location::caller();
        async move {
            let mut limits = Limits::for_policy(Clock::Async, &self);
            let mut call = Call::new(Clock::Async);
            loop {
                let wait = {
                    let result = call.attempt(attempt()).await;
                    let rules = self.rules::<A>(location, &mut limits);
                    let Some(wait) = call.next_wait(judge(&result, &mut on), rules) else {
                        break result;
                    };
                    wait
                };
                time::wait(wait).await;
            }
        }
    }

    /// [`run`](Self::run) for a blocking closure. It waits by blocking the thread.
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    #[track_caller]
    pub fn run_blocking<T, E>(&self, attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        self.run_blocking_if(attempt, |_| true)
    }

    /// [`run_if`](Self::run_if) for a blocking closure.
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    #[track_caller]
    pub fn run_blocking_if<T, E, A, D>(
        &self,
        mut attempt: A,
        mut on: impl FnMut(&E) -> D,
    ) -> Result<T, E>
    where
        A: FnMut() -> Result<T, E>,
        D: Into<Decision>,
    {
        let location = Location::caller();
        let mut limits = Limits::for_policy(Clock::Blocking, self);
        let mut call = Call::new(Clock::Blocking);
        loop {
            let result = call.attempt_blocking(&mut attempt);
            let rules = self.rules::<A>(location, &mut limits);
            let Some(wait) = call.next_wait(judge(&result, &mut on), rules) else { break result };
            drop(result);
            time::wait_blocking(wait, &mut ());
        }
    }

    fn rules<'a, A>(
        &'a self,
        location: &'static Location<'static>,
        limits: &'a mut Limits,
    ) -> Rules<'a> {
        Rules::new(type_name::<A>(), self).at(Some(location)).limits(limits)
    }
}

fn judge<T, E, D: Into<Decision>>(
    result: &Result<T, E>,
    on: impl FnOnce(&E) -> D,
) -> Outcome<'static> {
    match result {
        Ok(_) => Outcome::Value(Decision::Stop),
        Err(error) => Outcome::Error(on(error).into(), None),
    }
}
