//! Retrying a closure, for code with no function to annotate.

use std::any::type_name;
use std::time::Duration;

use super::{Call, Terms, Timing};
use crate::error::Decision;
use crate::policy::Policy;
use crate::time::{self, Mode};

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
    #[allow(clippy::manual_async_fn, reason = "an `async fn` would hold the policy twice")]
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
        async move {
            let (mut call, mut timing) = (Call::NEW, Timing::for_policy(Mode::Async, &self));
            loop {
                let wait = {
                    let scope = call.begin(&mut self.terms::<A>(Mode::Async, &mut timing));
                    let result = scope.around(async { attempt().await }).await;
                    let terms = &mut self.terms::<A>(Mode::Async, &mut timing);
                    let Some(wait) = call.judge(&result, &mut on, terms) else { break result };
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
    pub fn run_blocking<T, E>(&self, attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        self.run_blocking_if(attempt, |_| true)
    }

    /// [`run_if`](Self::run_if) for a blocking closure.
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    pub fn run_blocking_if<T, E, A, D>(
        &self,
        mut attempt: A,
        mut on: impl FnMut(&E) -> D,
    ) -> Result<T, E>
    where
        A: FnMut() -> Result<T, E>,
        D: Into<Decision>,
    {
        let (mut call, mut timing) = (Call::NEW, Timing::for_policy(Mode::Blocking, self));
        let terms = &mut self.terms::<A>(Mode::Blocking, &mut timing);
        loop {
            let result = call.begin(terms).run(&mut attempt);
            let Some(wait) = call.judge(&result, &mut on, terms) else { break result };
            drop(result);
            time::wait_blocking(wait, &mut ());
        }
    }

    fn terms<'a, A>(&'a self, mode: Mode, timing: &'a mut Option<Timing>) -> Terms<'a> {
        Terms { timing: timing.as_mut(), ..Terms::new(type_name::<A>(), mode, self) }
    }
}

impl Call {
    /// Takes in an attempt's result, and returns the wait before the next, if there is one.
    #[inline]
    fn judge<T, E, D: Into<Decision>>(
        &mut self,
        result: &Result<T, E>,
        on: impl FnOnce(&E) -> D,
        terms: &mut Terms<'_>,
    ) -> Option<Duration> {
        let Err(error) = result else {
            self.succeed(terms);
            return None;
        };
        self.fail(on(error).into(), &super::NoError { is_not_ready: false }, terms)
    }
}
