//! Retrying a closure, with a policy as a value. `__name` logs each call under the function
//! around the closure.

use std::any::type_name;

use retry_runtime_macro::retry;

use crate::error::Decision;
use crate::policy::Policy;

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
    #[retry(crate = crate, policy = self, on = |error| D::into(on(error)), keep(attempt, on), __name = type_name::<A>())]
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
        async move { attempt().await }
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
    #[retry(crate = crate, policy = self, on = |error| D::into(on(error)), keep(attempt, on), __name = type_name::<A>())]
    pub fn run_blocking_if<T, E, A, D>(
        &self,
        mut attempt: A,
        mut on: impl FnMut(&E) -> D,
    ) -> Result<T, E>
    where
        A: FnMut() -> Result<T, E>,
        D: Into<Decision>,
    {
        attempt()
    }
}
