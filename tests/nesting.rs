//! What an enclosing retried function imposes on those inside it, and what it does not.

mod support;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{Interrupted, Nested, Policy, Reason, RetryError, retry};
use support::{Fault, Service, classify, ms, secs};
use tokio::time::{Instant, sleep};

type Outcome = Result<usize, Fault>;

#[retry(base = "1ms", on = classify)]
async fn inner(service: &Service) -> Outcome {
    service.send().await
}

#[retry(base = "1ms", nested = "shared")]
async fn middle(service: &Service) -> Outcome {
    inner(service).await
}

#[retry(base = "1ms", nested = "shared")]
async fn outer(service: &Service) -> Outcome {
    middle(service).await
}

/// Three attempts of `body`, which is told the attempt's number.
#[retry(bind = attempt, on = classify)]
async fn plain(body: impl AsyncFn(u32) -> Outcome) -> Outcome {
    body(attempt.number()).await
}

/// [`plain`], with `nested = "shared"`.
#[retry(bind = attempt, nested = "shared")]
async fn shared(body: impl AsyncFn(u32) -> Outcome) -> Outcome {
    body(attempt.number()).await
}

#[retry]
fn blocking_inner(service: &Service) -> Outcome {
    service.call()
}

mod by_default {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn each_layer_gets_all_its_attempts() {
        let service = Service::dead();
        let result = plain(async |_| plain(async |_| inner(&service).await).await).await;
        assert_eq!(result, Err(Fault::Transient(27)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_poisoned_job_takes_nothing_from_later_jobs() {
        #[retry(attempts = 4)]
        async fn handle(job: &Service) -> Outcome {
            job.send().await
        }
        let (poisoned, jobs) = (Service::dead(), [(); 3].map(|()| Service::failing(1)));
        let disconnect = None;
        let queue = [Some(&poisoned), disconnect].into_iter().chain(jobs.iter().map(Some));
        let (queue, handled) = (RefCell::new(queue.collect::<VecDeque<_>>()), RefCell::new(vec![]));
        let consumed = plain(async |_| {
            loop {
                let Some(job) = queue.borrow_mut().pop_front() else { return Ok(0) };
                let result = handle(job.ok_or(Fault::Transient(0))?).await;
                handled.borrow_mut().push(result);
            }
        });
        assert_eq!(consumed.await, Ok(0));
        assert_eq!(handled.take(), [Err(Fault::Transient(4)), Ok(2), Ok(2), Ok(2)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_supervisor_recovers_with_its_second_worker() {
        #[retry(attempts = 5, jitter = "none")]
        async fn connect(listens_at: Option<Instant>) -> Result<(), Fault> {
            listens_at.filter(|at| *at <= Instant::now()).map(drop).ok_or(Fault::Transient(0))
        }
        let starts = plain(async |start| {
            connect((start > 1).then(|| Instant::now() + ms(300))).await?;
            Ok(start as usize)
        });
        assert_eq!(starts.await, Ok(2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_dead_replica_takes_nothing_from_the_next() {
        let replicas = [Service::dead(), Service::failing(1), Service::dead()];
        assert_eq!(plain(async |number| inner(&replicas[number as usize - 1]).await).await, Ok(2));
    }

    #[tokio::test]
    async fn a_hint_that_was_handled_does_not_reach_the_outer_call() {
        #[retry(attempts = "unlimited", jitter = "none", cancel = std::future::pending::<()>())]
        async fn consume(connection: &Service) -> Outcome {
            _ = inner(&Service::dead().with(Fault::Busy(secs(3600)))).await;
            connection.send().await
        }
        let recording = record(consume(&Service::failing(2))).await;
        assert_eq!((recording.output, recording.waits), (Ok(3), vec![ms(200), ms(400)]));
    }

    #[tokio::test(start_paused = true)]
    async fn a_hint_travels_in_the_error() {
        let service = Service::dead().with(Fault::Busy(secs(30)));
        assert!(plain(async |_| inner(&service).await).await.is_err());
        assert!(service.gaps().iter().all(|gap| (secs(30)..=secs(36)).contains(gap)));
    }
}

mod when_shared {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn three_layers_of_three_make_seven_calls_whatever_else_succeeds() {
        assert_eq!(outer(&Service::dead()).await, Err(Fault::Transient(7)));

        let (healthy, dead) = (Service::failing(0), Service::dead());
        let middle = async |_| inner(&healthy).await.and(inner(&dead).await);
        assert_eq!(shared(async |_| shared(middle).await).await, Err(Fault::Transient(7)));
    }

    #[test]
    fn a_recursion_of_depth_ten_makes_twenty_one() {
        #[retry(nested = "shared")]
        fn recurse(service: &Service, depth: u8) -> Outcome {
            if depth == 1 { service.call() } else { recurse(service, depth - 1) }
        }
        assert_eq!(
            record_blocking(|| recurse(&Service::dead(), 10)).output,
            Err(Fault::Transient(21))
        );
    }

    #[tokio::test(start_paused = true)]
    async fn an_unmarked_layer_obeys_and_imposes_nothing() {
        let service = Service::dead();
        let result = shared(async |_| plain(async |_| inner(&service).await).await).await;
        assert_eq!(result, Err(Fault::Transient(9 + 1 + 1)));
    }

    #[tokio::test(start_paused = true)]
    async fn an_independent_layer_keeps_its_attempts_and_shields_those_inside() {
        #[retry(nested = "independent")]
        async fn independent(service: &Service) -> Outcome {
            inner(service).await
        }
        let service = Service::dead();
        assert_eq!(shared(async |_| independent(&service).await).await, Err(Fault::Transient(27)));
    }

    #[tokio::test]
    async fn async_blocking_closure_and_policy_forms_nest_in_each_other() {
        const SHARED: Policy = Policy::new().nested(Nested::Shared);
        #[retry(policy = SHARED)]
        async fn outermost(service: &Service) -> Outcome {
            SHARED.run(|| std::future::ready(SHARED.run_blocking(|| blocking_inner(service)))).await
        }
        assert_eq!(record(outermost(&Service::dead())).await.output, Err(Fault::Transient(9)));
    }

    #[tokio::test(start_paused = true)]
    async fn the_inner_call_knows_that_it_has_one_attempt() {
        #[retry(report, bind = attempt)]
        async fn reporting(last: &Cell<u32>) -> Result<usize, RetryError<Fault>> {
            if attempt.is_last() {
                last.set(attempt.number());
            }
            Err(Fault::Transient(0))
        }
        let seen = RefCell::new(Vec::new());
        _ = shared(async |_| {
            let last = Cell::new(0);
            let reason = reporting(&last).await.unwrap_err().reason();
            seen.borrow_mut().push((last.get(), reason));
            Err(Fault::Transient(0))
        })
        .await;
        assert_eq!(seen.take(), [(3, Reason::Exhausted), (1, Reason::Nested), (1, Reason::Nested)]);
    }

    #[tokio::test(start_paused = true)]
    async fn unrelated_calls_on_the_same_thread_keep_their_attempts() {
        let (nested, alone) = (Service::dead(), Service::dead());
        let unrelated = async {
            for _ in 0..20 {
                _ = inner(&alone).await;
            }
        };
        _ = tokio::join!(outer(&nested), unrelated);
        assert_eq!((nested.calls(), alone.calls()), (7, 60));
    }

    #[tokio::test(start_paused = true)]
    async fn it_holds_under_join_and_select() {
        let [a, b, c] = [(); 3].map(|()| Service::dead());
        _ = shared(async |_| {
            _ = tokio::join!(middle(&a), inner(&b));
            Err(Fault::Permanent)
        })
        .await;
        _ = shared(async |_| {
            tokio::select! {
                result = middle(&c) => result,
                () = sleep(secs(60)) => Ok(0),
            }
        })
        .await;
        assert_eq!([a.calls(), b.calls(), c.calls()], [7, 5, 7]);
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
    async fn it_holds_on_many_threads() {
        let tasks: Vec<_> =
            (0..500).map(|_| tokio::spawn(async { outer(&Service::dead()).await })).collect();
        for task in tasks {
            assert_eq!(task.await.unwrap(), Err(Fault::Transient(7)));
        }
    }

    #[test]
    fn it_holds_when_every_poll_is_on_a_new_thread() {
        let service = Service::dead();
        let mut call = std::pin::pin!(record(outer(&service)));
        let mut poll = || {
            std::thread::scope(|scope| scope.spawn(|| call.as_mut().now_or_never()).join().unwrap())
        };
        while poll().is_none() {}
        assert_eq!(service.calls(), 7);
    }

    #[tokio::test(start_paused = true)]
    async fn it_does_not_cross_spawn() {
        let service = Arc::new(Service::dead());
        let spawned = async |_| {
            let service = service.clone();
            tokio::spawn(async move { inner(&service).await }).await.unwrap()
        };
        assert_eq!(shared(spawned).await, Err(Fault::Transient(9)));
    }

    #[test]
    fn it_does_not_reach_tasks_that_an_attempt_happens_to_poll() {
        #[retry(base = "1ms", nested = "shared")]
        fn drive(
            runtime: &tokio::runtime::Runtime,
            service: &Arc<Service>,
            spawn: bool,
        ) -> Outcome {
            let service = service.clone();
            let call = async move { inner(&service).await };
            if spawn {
                runtime.block_on(runtime.spawn(call)).unwrap()
            } else {
                runtime.block_on(call)
            }
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        assert_eq!(drive(&runtime, &Arc::new(Service::dead()), true), Err(Fault::Transient(9)));
        assert_eq!(drive(&runtime, &Arc::new(Service::dead()), false), Err(Fault::Transient(5)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_or_a_dropped_future_leaves_nothing_behind() {
        let service = Service::dead();
        let panics = shared(async |number| {
            Ok(inner(&service).await.ok().or((number == 1).then_some(0)).unwrap())
                .and(service.call())
        });
        assert!(AssertUnwindSafe(panics).catch_unwind().await.is_err());
        let hangs = shared(
            async |number| if number == 1 { inner(&service).await } else { service.hang().await },
        );
        assert!(tokio::time::timeout(secs(60), hangs).await.is_err());

        assert_eq!(inner(&Service::dead()).await, Err(Fault::Transient(3)));
        assert_eq!(outer(&Service::dead()).await, Err(Fault::Transient(7)));
    }
}

mod time_limits {
    use super::*;

    #[retry(attempts = 9, base = "400ms", jitter = "none", report)]
    async fn origin(service: &Service) -> Result<usize, RetryError<Fault>> {
        service.send().await
    }

    #[tokio::test(start_paused = true)]
    async fn an_inner_call_ends_in_time_for_a_fallback() {
        async fn or_cached(service: &Service) -> Outcome {
            let report = origin(service).await.unwrap_err();
            assert_eq!(report.reason(), Reason::DeadlineExceeded);
            assert_eq!(report.into_last_error(), Some(Fault::Transient(2)));
            Ok(99)
        }
        #[retry(deadline = "1s")]
        async fn deadline(service: &Service) -> Outcome {
            plain(async |_| or_cached(service).await).await
        }
        #[retry(timeout = "1s", deadline = "1h")]
        async fn timeout(service: &Service) -> Outcome {
            or_cached(service).await
        }
        let service = Service::dead();
        assert_eq!((deadline(&service).await, service.elapsed()), (Ok(99), ms(400)));
        let service = Service::dead();
        assert_eq!((timeout(&service).await, service.elapsed()), (Ok(99), ms(400)));
    }

    #[tokio::test(start_paused = true)]
    async fn an_inner_call_that_hangs_leaves_time_for_a_fallback_only_with_a_limit_of_its_own() {
        #[retry(deadline = limit)]
        async fn live(service: &Service, limit: Option<Duration>) -> Outcome {
            service.hang().await
        }
        #[retry(deadline = "1s")]
        async fn or_cached(limit: Option<Duration>) -> Outcome {
            live(&Service::dead(), limit).await.or(Ok(99))
        }
        assert_eq!(or_cached(Some(ms(800))).await, Ok(99));
        assert_eq!(or_cached(None).await, Err(Interrupted::DeadlineExceeded.into()));
    }

    #[tokio::test(start_paused = true)]
    async fn an_independent_call_and_those_inside_it_outlive_the_attempt_that_first_polls_them() {
        #[retry(attempts = 2, base = "2s", jitter = "none")]
        async fn patient(service: &Service) -> Outcome {
            service.send().await
        }
        #[retry(attempts = 2, base = "2s", jitter = "none", nested = "independent", bind = attempt)]
        async fn refresh(service: &Service) -> Outcome {
            assert_eq!(attempt.time_left(), None);
            patient(service).await
        }
        #[retry(attempts = 99, base = "1ms", factor = 1, timeout = "1s")]
        async fn wait_for(refresh: impl Future<Output = Outcome> + Clone) -> Outcome {
            refresh.await
        }
        assert_eq!(wait_for(refresh(&Service::failing(3)).shared()).await, Ok(4));
    }

    #[tokio::test]
    async fn blocking_calls_and_closures_obey_them_too() {
        const SLOW: Policy = Policy::new().base(secs(2)).jitter(retry_runtime::Jitter::None);
        #[retry(policy = SLOW)]
        fn blocking(service: &Service) -> Outcome {
            service.call()
        }
        #[retry(attempts = 1, deadline = "1s")]
        async fn run(service: &Service) -> Outcome {
            blocking(service).or(SLOW.run(|| service.send()).await)
        }
        let recording = record(run(&Service::dead())).await;
        assert_eq!((recording.output, recording.waits.len()), (Err(Fault::Transient(2)), 0));
    }

    #[tokio::test(start_paused = true)]
    async fn time_left_sees_the_nearest_limit_of_any_layer() {
        #[retry(bind = attempt)]
        fn time_left() -> Result<Option<Duration>, Fault> {
            Ok(attempt.time_left())
        }
        #[retry(timeout = timeout)]
        async fn between(timeout: Duration) -> Result<Option<Duration>, Fault> {
            sleep(secs(1)).await;
            time_left()
        }
        #[retry(deadline = "5s")]
        async fn outermost(timeout: Duration) -> Result<Option<Duration>, Fault> {
            between(timeout).await
        }
        assert_eq!(outermost(secs(3)).await, Ok(Some(secs(2))));
        assert_eq!(outermost(secs(60)).await, Ok(Some(secs(4))));
        assert_eq!(time_left(), Ok(None));
    }
}
