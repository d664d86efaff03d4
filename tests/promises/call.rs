//! One call with drawn options, and the promises that it has to keep.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use retry_runtime::{
    Decision, Interrupted, Reason, RetryError, StatusError, retry, testing, transient,
};

use crate::world::{HINT, Reply, World, ms};

const MAX_WAIT: Duration = ms(800);
/// How soon after its last failure a dependency is served again.
const RECOVERY: Duration = ms(3000);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub attempts: usize,
    pub timeout: Option<Duration>,
    pub deadline: Option<Duration>,
    pub max_elapsed: Duration,
    pub cancel: Option<Duration>,
    pub shutdown: Option<Duration>,
    pub has_budget: bool,
    pub has_breaker: bool,
}

impl Settings {
    pub fn draw(rng: &mut Xoshiro256PlusPlus) -> Self {
        let mut limit = |chance| rng.random_bool(chance).then(|| ms(rng.random_range(40..3000)));
        Self {
            timeout: limit(0.8),
            deadline: limit(0.2),
            max_elapsed: limit(0.2).unwrap_or(Duration::MAX),
            cancel: limit(0.1),
            shutdown: limit(0.2),
            attempts: rng.random_range(1..=5),
            has_budget: rng.random_bool(0.3),
            has_breaker: rng.random_bool(0.8),
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Status(#[from] StatusError),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

#[derive(Debug)]
struct Request {
    reply: Reply,
    began: Instant,
    ended: Instant,
    is_answered: bool,
    key: retry_runtime::Uuid,
}

/// What one call was seen to do.
#[derive(Debug, Default)]
struct Trace {
    requests: RefCell<Vec<Request>>,
    has_used_a_signal: Cell<bool>,
}

impl Trace {
    /// Comes after `delay`, and like `watch::Receiver::changed` is used up by the poll that sees it.
    fn signal(&self, delay: Option<Duration>) -> impl Future<Output = ()> {
        let comes = delay.map(|delay| testing::now() + delay);
        async move {
            let Some(comes) = comes else { return std::future::pending().await };
            testing::sleep(comes.saturating_duration_since(testing::now())).await;
            self.has_used_a_signal.set(true);
        }
    }
}

/// Notes a request when it ends, whether with an answer or by being dropped.
struct Running<'a> {
    world: &'a World,
    trace: &'a Trace,
    timeout: Option<Duration>,
    request: Option<Request>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let request = Request { ended: testing::now(), ..self.request.take().unwrap() };
        let is_rejected = request.is_answered && !matches!(request.reply, Reply::Status(200 | 404));
        if is_rejected || self.timeout.is_some_and(|limit| request.ended - request.began >= limit) {
            self.world.last_failure.set(Some(request.ended));
        }
        self.trace.requests.borrow_mut().push(request);
    }
}

#[retry(
    attempts = settings.attempts,
    max = MAX_WAIT,
    on = transient::reqwest,
    timeout = settings.timeout,
    deadline = settings.deadline,
    max_elapsed = settings.max_elapsed,
    cancel = trace.signal(settings.cancel),
    shutdown = trace.signal(settings.shutdown),
    budget = settings.has_budget.then_some(&world.budget),
    breaker = settings.has_breaker.then_some(&world.breaker),
    bind = attempt,
    report,
)]
async fn call(
    world: &World,
    settings: &Settings,
    trace: &Trace,
) -> Result<(), RetryError<Failure>> {
    let (reply, began, key) = (world.next_reply(), testing::now(), attempt.idempotency_key());
    let request = Request { reply, began, ended: began, is_answered: false, key };
    let mut running = Running { world, trace, timeout: settings.timeout, request: Some(request) };
    let answer = reply.arrive().await;
    running.request.as_mut().unwrap().is_answered = true;
    Ok(answer?)
}

/// Makes a call, and checks it unless it is dropped.
pub async fn checked_call(world: &World, settings: Settings) -> Result<(), ()> {
    let (trace, started) = (Trace::default(), testing::now());
    let result = call(world, &settings, &trace).await;
    let requests = trace.requests.take();
    let ended = Ended { world, settings, started, requests, result };
    ended.check_attempts();
    ended.check_times();
    ended.check_result(trace.has_used_a_signal.get());
    let Err(report) = ended.result else { return Ok(()) };
    world.reasons.borrow_mut().push(report.reason());
    Err(())
}

struct Ended<'a> {
    world: &'a World,
    settings: Settings,
    started: Instant,
    requests: Vec<Request>,
    result: Result<(), RetryError<Failure>>,
}

impl Ended<'_> {
    #[track_caller]
    fn promise(&self, is_kept: bool, promise: &str) {
        let Self { world, settings, requests, result, .. } = self;
        assert!(is_kept, "{promise}: seed {}\n{settings:?}\n{requests:#?}\n{result:?}", world.seed);
    }

    fn check_attempts(&self) {
        self.promise(self.requests.len() <= self.settings.attempts, "no more than `attempts`");
        for pair in self.requests.windows(2) {
            let (earlier, wait) = (&pair[0], pair[1].began - pair[0].ended);
            self.promise(earlier.key == pair[1].key, "one key for the call");
            match earlier.reply {
                Reply::Status(200 | 404) => self.promise(false, "nothing follows a final answer"),
                Reply::Status(429) => self.promise(wait >= HINT, "no retry before `Retry-After`"),
                _ => self
                    .promise(wait <= MAX_WAIT || self.settings.has_budget, "no wait above `max`"),
            }
        }
    }

    fn check_times(&self) {
        let Settings { timeout, deadline, cancel, shutdown, max_elapsed, .. } = self.settings;
        for limit in [deadline, cancel].into_iter().flatten() {
            self.promise(testing::now() - self.started <= limit, "over at `deadline` or `cancel`");
        }
        for request in &self.requests {
            let (offset, length) = (request.began - self.started, request.ended - request.began);
            let mut stops = [deadline, cancel, shutdown, Some(max_elapsed)].into_iter().flatten();
            self.promise(stops.all(|stop| offset < stop), "no attempt after a limit or a signal");
            self.promise(timeout.is_none_or(|limit| length <= limit), "no attempt above `timeout`");
            let is_dropped_in_time = [timeout.map(|limit| offset + limit), deadline, cancel]
                .contains(&Some(offset + length));
            self.promise(request.is_answered || is_dropped_in_time, "`shutdown` drops no attempt");
        }
    }

    fn check_result(&self, has_used_a_signal: bool) {
        let reason = self.result.as_ref().err().map(RetryError::reason);
        self.promise(
            has_used_a_signal == (reason == Some(Reason::Cancelled)),
            "a used signal is reported",
        );
        let last_answer = self.requests.last().filter(|request| request.is_answered);
        let has_succeeded = last_answer.is_some_and(|request| request.reply == Reply::Status(200));
        self.promise(has_succeeded == self.result.is_ok(), "a success is returned");

        let Err(report) = &self.result else { return };
        self.promise(
            report.attempts() as usize == self.requests.len(),
            "the attempts are reported",
        );
        if report.reason() == Reason::Exhausted {
            self.promise(self.requests.len() == self.settings.attempts, "all of `attempts`");
        }
        if self.requests.iter().any(|request| request.is_answered) {
            self.promise(report.last_error().is_some(), "an error of the body's is kept");
        }
        let may_have_acted =
            |request: &Request| !request.is_answered || request.reply != Reply::Status(429);
        if self.requests.iter().any(may_have_acted) {
            self.promise(transient::unsent(report) == Decision::Stop, "no false \"not sent\"");
        }
        if report.reason() == Reason::CircuitOpen {
            let since_failure = self.world.last_failure.get().map(|time| testing::now() - time);
            let is_fresh = since_failure.is_some_and(|age| age < RECOVERY);
            self.promise(is_fresh, "a refusal only within 3 s of a failure");
        }
    }
}
