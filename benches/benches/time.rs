//! Time per call.

use std::hint::black_box;
use std::sync::LazyLock;
use std::task::{Context, Waker};

use divan::Bencher;
use retry_benches::{Service, contenders, finish, for_each_contender, options, runtime};

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| runtime(false));

fn main() {
    #[cfg(feature = "metrics")]
    with_metrics::install_recorder();
    divan::Divan::default()
        .min_time(std::time::Duration::from_millis(300))
        .config_with_args()
        .main();
}

/// A success at the first poll, with a small body and one of 4 KiB.
mod a_first_try {
    use super::*;

    macro_rules! bench {
        ($($name:ident),*) => {$(
            #[divan::bench(consts = [0, 4096], sample_size = 10_000)]
            fn $name<const N: usize>(bencher: Bencher) {
                let service = Service::<N>::failing(0);
                bencher.bench_local(|| finish(contenders::$name(black_box(&service))));
            }
        )*};
    }
    for_each_contender!(bench bare);
}

mod b_blocking {
    use super::*;

    macro_rules! bench {
        ($($name:ident = $function:path),*) => {$(
            #[divan::bench(sample_size = 10_000)]
            fn $name(bencher: Bencher) {
                let service = Service::<0>::failing(0);
                bencher.bench_local(|| $function(black_box(&service)));
            }
        )*};
    }
    bench!(
        bare = Service::call,
        ours = options::ours::blocking,
        ours_closure = options::ours::blocking_closure,
        backon = options::other::blocking
    );
}

/// A success that is pending once, so that timers are really set, on one thread and on two.
mod c_options {
    use super::*;

    macro_rules! bench {
        ($($option:ident),*) => {$(
            mod $option {
                use super::*;
                bench!(@one ours, options::ours::$option);
                bench!(@one other, options::other::$option);
            }
        )*};
        (@one $name:ident, $function:path) => {
            #[divan::bench(consts = [0, 4096], threads = [1, 2], sample_size = 2000)]
            fn $name<const N: usize>(bencher: Bencher) {
                let service = Service::<N>::pending();
                bencher.bench(|| {
                    thread_local! {
                        static ENTERED: tokio::runtime::EnterGuard<'static> = RUNTIME.enter();
                    }
                    ENTERED.with(|_| finish($function(black_box(&service))).is_ok())
                });
            }
        };
    }
    bench!(deadline, timeout, cancel, budget, breaker, report, bind, policy);

    mod none {
        use super::*;
        bench!(@one ours, contenders::ours);
        bench!(@one other, contenders::backon);
    }

    #[cfg(feature = "metrics")]
    mod metrics {
        use super::*;
        bench!(@one ours, contenders::ours);
        bench!(@one other, options::other::metrics);
    }
}

/// A call that fails, sets its timer and is dropped.
mod d_first_failure {
    use super::*;

    macro_rules! bench {
        ($($name:ident),*) => {$(
            #[divan::bench(sample_size = 2000)]
            fn $name(bencher: Bencher) {
                let _entered = RUNTIME.enter();
                bencher.bench_local(|| {
                    let service = Service::<0>::failing(1);
                    let call = std::pin::pin!(contenders::$name(black_box(&service)));
                    assert!(black_box(call).poll(&mut Context::from_waker(Waker::noop())).is_pending());
                });
            }
        )*};
    }
    for_each_contender!(bench);
}

/// 250 tasks that each fail four times on a paused clock: the time of 1,000 whole retries.
/// It comes last, since every reading of tokio's clock is slower once one has been paused.
mod e_thousand_retries {
    use super::*;

    macro_rules! bench {
        ($($name:ident),*) => {$(
            #[divan::bench]
            fn $name(bencher: Bencher) {
                let runtime = runtime(true);
                let call = || async { contenders::$name(&Service::<0>::failing(4)).await.unwrap() };
                bencher.bench_local(|| runtime.block_on(async {
                    let tasks: Vec<_> = (0..250).map(|_| tokio::spawn(call())).collect();
                    // Longer than any wait, so that jitter does not cost a turn of the timer wheel each.
                    for _ in 0..5 {
                        for _ in 0..5 {
                            tokio::task::yield_now().await;
                        }
                        tokio::time::advance(std::time::Duration::from_secs(5)).await;
                    }
                    for task in tasks {
                        task.await.unwrap();
                    }
                }));
            }
        )*};
    }
    for_each_contender!(bench);
}

#[cfg(feature = "metrics")]
mod with_metrics {
    use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, SharedString, Unit};
    use metrics_util::registry::{AtomicStorage, Registry};

    /// The registry that exporters are built on.
    struct Recorder(Registry<Key, AtomicStorage>);

    impl metrics::Recorder for Recorder {
        fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

        fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
            self.0.get_or_create_counter(key, |counter| counter.clone().into())
        }

        fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
            Gauge::noop()
        }

        fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
            Histogram::noop()
        }
    }

    pub fn install_recorder() {
        metrics::set_global_recorder(Recorder(Registry::atomic())).unwrap();
    }
}
