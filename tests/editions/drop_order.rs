//! In every edition, a retried function drops its arguments as the plain one does.

use std::cell::RefCell;
use std::sync::Mutex;

use futures::executor::block_on;
use retry_runtime::retry;
use retry_runtime::testing::record_blocking;

type Log = RefCell<Vec<&'static str>>;

struct Guard<'a>(&'a Log, &'static str);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

fn fail(log: &Log) -> Result<(), ()> {
    log.borrow_mut().push("attempt");
    Err(())
}

macro_rules! compare {
    ($name:ident, $finish:path, $($qualifier:ident)*) => {
        #[test]
        #[allow(clippy::unused_async, clippy::needless_pass_by_value)]
        fn $name() {
            $($qualifier)* plain(_: Guard<'_>, used: Guard<'_>, _g: Guard<'_>, (_, _h): (Guard<'_>, Guard<'_>)) -> Result<(), ()> {
                fail(used.0)
            }
            #[retry]
            $($qualifier)* retried(_: Guard<'_>, used: Guard<'_>, _g: Guard<'_>, (_, _h): (Guard<'_>, Guard<'_>)) -> Result<(), ()> {
                fail(used.0)
            }
            let logs = [Log::default(), Log::default()];
            let [a, b] = [0, 1].map(|index| {
                let log = &logs[index];
                move |name| Guard(log, name)
            });
            record_blocking(|| {
                assert!($finish(plain(a("_"), a("used"), a("_g"), (a("inner _"), a("_h")))).is_err());
                assert!($finish(retried(b("_"), b("used"), b("_g"), (b("inner _"), b("_h")))).is_err());
            });
            let mut expected = vec!["attempt"; 2];
            expected.extend(logs[0].take());
            assert_eq!((expected.len(), expected), (8, logs[1].take()));
        }
    };
}

fn finish<F: std::future::Future>(future: F) -> F::Output {
    block_on(retry_runtime::testing::record(future)).output
}

compare!(async_function, finish, async fn);
compare!(blocking_function, std::convert::identity, fn);

#[test]
fn a_temporary_in_the_tail_may_borrow_a_cloned_argument() {
    #[derive(Clone)]
    struct Shared(std::sync::Arc<Mutex<u8>>);
    #[retry]
    async fn run(mut shared: Shared) -> Result<u8, ()> {
        shared = std::future::ready(shared.clone()).await;
        Ok(*shared.0.lock().unwrap())
    }
    assert_eq!(finish(run(Shared(Mutex::new(7).into()))), Ok(7));
}
