//! On every executor, a call really waits and retries, and a recording really does not.

use std::time::Duration;

use retry_runtime::{Interrupted, retry, testing};

/// Attempt 1 fails, attempt 2 hangs until its timeout, and attempt 3 succeeds.
#[retry(base = base, jitter = "equal", timeout = "20ms", deadline = Duration::MAX, bind = attempt)]
async fn flaky(base: Duration) -> Result<u32, Interrupted> {
    match attempt.number() {
        1 => Err(Interrupted::CircuitOpen),
        2 => std::future::pending().await,
        number => Ok(number),
    }
}

async fn check() {
    let start = testing::now();
    assert_eq!(flaky(Duration::from_millis(20)).await, Ok(3));
    assert!(testing::now() - start >= Duration::from_millis(10 + 20 + 20));

    let recording = testing::record(flaky(Duration::from_secs(3600))).await;
    assert_eq!((recording.output, recording.waits.len()), (Ok(3), 2));
}

#[cfg_attr(not(target_family = "wasm"), test)]
#[cfg_attr(target_family = "wasm", wasm_bindgen_test::wasm_bindgen_test)]
fn no_executor() {
    #[retry(base = "20ms", jitter = "none", bind = attempt)]
    fn fails_once() -> Result<(), ()> {
        if attempt.number() == 1 { Err(()) } else { Ok(()) }
    }
    let start = testing::now();
    assert_eq!(fails_once(), Ok(()));
    assert!(testing::now() - start >= Duration::from_millis(20));
}

#[cfg(target_family = "wasm")]
#[wasm_bindgen_test::wasm_bindgen_test]
async fn javascript() {
    check().await;
}

#[cfg(not(target_family = "wasm"))]
mod native {
    use tokio::runtime::Builder;

    use super::check;

    fn on_tokio(builder: &mut Builder) {
        let runtime = builder.enable_time().build().unwrap();
        runtime.block_on(runtime.spawn(check())).unwrap();
    }

    #[test]
    fn tokio_on_one_thread() {
        on_tokio(&mut Builder::new_current_thread());
    }

    #[test]
    fn tokio_on_many_threads() {
        on_tokio(Builder::new_multi_thread().worker_threads(4));
    }

    #[test]
    fn smol() {
        smol::block_on(smol::spawn(check()));
    }

    #[test]
    fn futures_block_on() {
        futures::executor::block_on(check());
    }
}
