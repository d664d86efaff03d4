//! Time per call.

use std::hint::black_box;
use std::sync::LazyLock;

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
        ours_block = options::ours::blocking_block,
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
    bench!(
        deadline,
        timeout,
        cancel,
        shutdown,
        budget,
        breaker,
        report,
        bind,
        key,
        policy,
        reset_after,
        progress,
        nested
    );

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

/// A blocking success whose body consumes an argument of this many bytes.
mod d_moved_argument {
    use super::*;

    macro_rules! bench {
        ($($name:ident = $function:path),*) => {$(
            #[divan::bench(args = [16, 1 << 20])]
            fn $name(bencher: Bencher, bytes: usize) {
                bencher.with_inputs(|| vec![1_u8; bytes]).bench_local_values($function);
            }
        )*};
    }
    bench!(ours = options::ours::moved, backon = options::other::moved);
}

/// One verdict, on errors that hold this many bytes.
mod e_classifiers {
    use std::io;

    use retry_runtime::{StatusError, transient};

    use super::*;

    #[derive(Debug, thiserror::Error)]
    enum AppError {
        #[error(transparent)]
        Io(io::Error),
        #[error(transparent)]
        Grpc(tonic::Status),
        #[error("rejected: {0}")]
        Rejected(String),
    }

    fn refused(text: String) -> io::Error {
        io::Error::new(io::ErrorKind::ConnectionRefused, text)
    }

    fn busy() -> StatusError {
        StatusError::check(http::StatusCode::SERVICE_UNAVAILABLE, &http::HeaderMap::new())
            .unwrap_err()
    }

    macro_rules! bench {
        ($($name:ident: $classifier:ident($error:expr);)*) => {$(
            #[divan::bench(args = [16, 1 << 20])]
            fn $name(bencher: Bencher, bytes: usize) {
                let error = $error("x".repeat(bytes));
                bencher.bench_local(|| transient::$classifier(black_box(&error)));
            }
        )*};
    }
    bench! {
        io_plain: io(refused);
        io_transparent: io(|text| AppError::Io(refused(text)));
        reqwest_status_in_context: reqwest(|text| anyhow::Error::new(busy()).context(text));
        reqwest_unknown: reqwest(AppError::Rejected);
        unsent_plain: unsent(refused);
        sqlx_unknown: sqlx(AppError::Rejected);
        tonic_plain: tonic(tonic::Status::unavailable);
        tonic_transparent: tonic(|text| AppError::Grpc(tonic::Status::unavailable(text)));
    }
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
