//! Layers of retries add up and do not multiply.

mod support;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{Policy, Reason, RetryError, retry};
use support::{Fault, Service, classify, ms, secs};
use tokio::time::sleep;

type Outcome = Result<usize, Fault>;

#[retry(base = "1ms", on = classify)]
async fn inner(service: &Service) -> Outcome {
    service.send().await
}

#[retry(base = "1ms")]
async fn middle(service: &Service) -> Outcome {
    inner(service).await
}

#[retry(base = "1ms")]
async fn outer(service: &Service) -> Outcome {
    middle(service).await
}

/// Three attempts of `body`, which is told the attempt's number.
#[retry(bind = attempt)]
async fn around(body: impl AsyncFn(u32) -> Outcome) -> Outcome {
    body(attempt.number()).await
}

#[retry]
fn blocking_inner(service: &Service) -> Outcome {
    service.call()
}

#[tokio::test(start_paused = true)]
async fn three_layers_of_three_make_seven_calls_each_time() {
    for _ in 0..2 {
        let service = Service::dead();
        assert_eq!(outer(&service).await, Err(Fault::Transient(7)));
    }
}

#[test]
fn four_blocking_layers_of_five_make_seventeen() {
    macro_rules! layers {
        ($($name:ident => $callee:path),*) => {$(
            #[retry(attempts = 5)]
            fn $name(service: &Service) -> Outcome {
                $callee(service)
            }
        )*};
    }
    layers!(one => Service::call, two => one, three => two, four => three);
    assert_eq!(record_blocking(|| four(&Service::dead())).output, Err(Fault::Transient(17)));
}

#[tokio::test]
async fn async_blocking_and_closure_forms_nest_in_each_other() {
    let service = Service::dead();
    let closure = || async { Policy::new().run_blocking(|| blocking_inner(&service)) };
    record(around(async |_| Policy::new().run(closure).await)).await;
    assert_eq!(service.calls(), 9);
}

#[tokio::test(start_paused = true)]
async fn the_outermost_keeps_its_attempts_and_the_inner_says_why_it_did_not() {
    #[retry(report, bind = attempt)]
    async fn reporting(service: &Service, is_last: &Service) -> Result<usize, RetryError<Fault>> {
        _ = attempt.is_last().then(|| is_last.call());
        service.send().await
    }
    let (service, is_last, attempts) = (Service::dead(), Service::dead(), Service::dead());
    _ = around(async |number| {
        let reason = reporting(&service, &is_last).await.unwrap_err().reason();
        assert_eq!(reason, if number == 1 { Reason::Exhausted } else { Reason::Nested });
        attempts.call()
    })
    .await;
    assert_eq!((attempts.calls(), service.calls(), is_last.calls()), (3, 5, 3));
}

#[tokio::test(start_paused = true)]
async fn an_independent_function_keeps_its_attempts() {
    #[retry(nested = "independent")]
    async fn independent(service: &Service) -> Outcome {
        service.send().await
    }
    let service = Service::dead();
    assert_eq!(around(async |_| independent(&service).await).await, Err(Fault::Transient(9)));
}

#[tokio::test(start_paused = true)]
async fn calls_in_the_same_attempt_keep_their_attempts() {
    let service = Service::dead();
    let result = around(async |_| {
        _ = inner(&service).await;
        _ = tokio::join!(inner(&service), inner(&service));
        Ok(service.calls())
    });
    assert_eq!(result.await, Ok(9));
}

#[tokio::test(start_paused = true)]
async fn a_success_gives_the_attempts_back() {
    let (dead, healthy) = (Service::dead(), Service::failing(0));
    _ = around(async |number| {
        if number == 3 {
            inner(&healthy).await?;
        }
        inner(&dead).await
    })
    .await;
    assert_eq!(dead.calls(), 3 + 1 + 3);
}

#[tokio::test(start_paused = true)]
async fn a_permanent_error_uses_up_nothing() {
    let (broken, dead) = (Service::dead().with(Fault::Permanent), Service::dead());
    _ = around(async |number| inner(if number == 1 { &broken } else { &dead }).await).await;
    assert_eq!(dead.calls(), 3 + 1);
}

#[tokio::test]
async fn other_functions_methods_and_closures_are_not_affected() {
    struct Store<const N: u8>;
    impl<const N: u8> Store<N> {
        #[retry]
        fn get(service: &Service) -> Outcome {
            service.call()
        }
    }
    let services = [(); 4].map(|()| Service::dead());
    record(around(async |number| match number {
        1 => Store::<0>::get(&services[0]).or(Policy::new().run_blocking(|| services[1].call())),
        2 => Store::<1>::get(&services[2]).or(Policy::new().run_blocking(|| services[3].call())),
        _ => Ok(0),
    }))
    .await;
    assert_eq!(services.map(|service| service.calls()), [3; 4]);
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
    _ = around(async |_| {
        _ = tokio::join!(middle(&a), inner(&b));
        Err(Fault::Permanent)
    })
    .await;
    _ = around(async |_| {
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
    let mut poll =
        || std::thread::scope(|scope| scope.spawn(|| call.as_mut().now_or_never()).join().unwrap());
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
    assert_eq!(around(spawned).await, Err(Fault::Transient(9)));
}

#[test]
fn it_does_not_reach_tasks_that_an_attempt_happens_to_poll() {
    #[retry(base = "1ms")]
    fn drive(runtime: &tokio::runtime::Runtime, service: &Arc<Service>, spawn: bool) -> Outcome {
        let service = service.clone();
        let call = async move { inner(&service).await };
        if spawn { runtime.block_on(runtime.spawn(call)).unwrap() } else { runtime.block_on(call) }
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    assert_eq!(drive(&runtime, &Arc::new(Service::dead()), true), Err(Fault::Transient(9)));
    assert_eq!(drive(&runtime, &Arc::new(Service::dead()), false), Err(Fault::Transient(5)));
}

#[tokio::test(start_paused = true)]
async fn a_panic_or_a_dropped_future_leaves_nothing_behind() {
    let service = Service::dead();
    let panics = around(async |number| {
        Ok(inner(&service).await.ok().or((number == 1).then_some(0)).unwrap()).and(service.call())
    });
    assert!(AssertUnwindSafe(panics).catch_unwind().await.is_err());
    let hangs = around(
        async |number| if number == 1 { inner(&service).await } else { service.hang().await },
    );
    assert!(tokio::time::timeout(secs(60), hangs).await.is_err());

    assert_eq!(inner(&Service::dead()).await, Err(Fault::Transient(3)));
    assert_eq!(outer(&Service::dead()).await, Err(Fault::Transient(7)));
}

#[tokio::test(start_paused = true)]
async fn what_a_dropped_layer_learnt_is_kept() {
    #[retry]
    async fn stalls(service: &Service) -> Outcome {
        _ = inner(service).await;
        std::future::pending().await
    }
    #[retry(timeout = "1s")]
    async fn impatient(service: &Service) -> Outcome {
        stalls(service).await
    }
    let service = Service::dead();
    assert!(impatient(&service).await.is_err());
    assert_eq!(service.calls(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_hint_holds_across_layers() {
    let service = Service::dead().with(Fault::Busy(secs(30)));
    assert!(outer(&service).await.is_err());
    assert_eq!(service.calls(), 7);
    assert!(
        service.gaps().iter().all(|gap| (secs(30)..=secs(36)).contains(gap)),
        "{:?}",
        service.gaps()
    );
}

#[tokio::test(start_paused = true)]
async fn a_hint_holds_when_a_timeout_drops_the_call_that_was_waiting() {
    #[retry(timeout = "1s")]
    async fn impatient(service: &Service) -> Outcome {
        inner(service).await
    }
    let service = Service::dead().with(Fault::Busy(secs(30)));
    assert!(impatient(&service).await.is_err());
    assert!(service.calls() == 3 && service.gaps().iter().all(|gap| *gap >= secs(30)));
}

#[tokio::test(start_paused = true)]
async fn each_layer_applies_its_own_max_retry_after() {
    #[retry(attempts = 2, max_retry_after = "2h", jitter = "none")]
    async fn patient(service: &Service) -> Outcome {
        middle(service).await
    }
    let service = Service::dead().with(Fault::Busy(secs(3600)));
    assert!(outer(&service).await.is_err());
    assert_eq!((service.calls(), service.elapsed()), (1, ms(0)));
    assert!(patient(&service).await.is_err());
    assert_eq!(service.gaps(), [ms(0), secs(3600)]);
}

#[tokio::test(start_paused = true)]
async fn a_hint_that_has_run_out_is_forgotten() {
    let service = Service::dead().with(Fault::Busy(secs(3600)));
    _ = around(async |_| {
        let result = inner(&service).await;
        sleep(secs(3600)).await;
        result
    })
    .await;
    assert!(service.calls() == 3 && service.gaps().iter().all(|gap| *gap < secs(3601)));
}
