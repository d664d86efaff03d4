//! `retrying!`.

mod support;

use std::cell::Cell;
use std::error::Error;
use std::fmt::Display;
use std::io::{self, Read, Seek};

use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{
    Breaker, Budget, Interrupted, Policy, Reason, RetryError, retry, retrying, transient,
};
use support::{Fault, Service, classify, ms, secs};
use tokio_util::sync::CancellationToken;

fn assert_send<F: Future + Send>(future: F) -> F {
    future
}

#[tokio::test]
async fn an_async_block_is_a_future_that_does_nothing_until_it_is_polled() {
    let service = Service::failing(2);
    let future = retrying!(jitter = "none", async { service.send().await });
    assert_eq!(service.calls(), 0);
    let recording = record(future).await;
    assert_eq!((recording.output, recording.waits), (Ok(3), vec![ms(200), ms(400)]));
}

#[test]
fn a_closure_runs_at_once_in_each_of_its_forms() {
    let service = Service::dead();
    let recording = record_blocking(|| {
        [
            retrying!(|| service.call()),
            retrying!(attempts = 2, || {
                let number = service.call()?;
                Ok(number)
            }),
            retrying!(attempts = 2, || -> Result<_, Fault> { Ok(service.call()? + 1) },),
        ]
    });
    assert_eq!(recording.output, [3, 5, 7].map(|number| Err(Fault::Transient(number))));
}

#[tokio::test(start_paused = true)]
async fn it_borrows_uniquely_across_an_await_and_is_send() {
    /// It is `Send`, and neither `Sync` nor `Clone`.
    struct Connection(Cell<usize>);
    impl Connection {
        async fn query(&mut self, service: &Service) -> Result<usize, Fault> {
            self.0.set(self.0.get() + 1);
            service.send().await
        }
    }

    let task = tokio::spawn(async {
        let (service, mut connection) = (Service::failing(2), Connection(Cell::new(0)));
        let mut failures = Vec::new();
        let result = retrying!(
            timeout = "1s",
            on = classify,
            notify = |_, error, _| failures.push(error.to_string()),
            async { connection.query(&service).await }
        )
        .await;
        (result, connection.0.get(), failures)
    });
    let failures = vec!["call 1 failed".into(), "call 2 failed".into()];
    assert_eq!(task.await.unwrap(), (Ok(3), 3, failures));
}

#[tokio::test(start_paused = true)]
async fn move_gives_the_call_its_variables_and_not_the_first_attempt() {
    let service = Service::failing(2);
    assert_eq!(tokio::spawn(retrying!(async move { service.send().await })).await.unwrap(), Ok(3));

    let mut count = 0;
    let result = retrying!(delays = "0s", move || {
        count += 1;
        if count < 3 { Err("not yet") } else { Ok(count) }
    });
    assert_eq!((result, count), (Ok(3), 0));
}

#[tokio::test(start_paused = true)]
async fn options_and_the_block_can_use_different_fields_of_self() {
    struct Client {
        policy: Policy,
        stop: CancellationToken,
        budget: Budget,
        breaker: Breaker,
        sent: Vec<u32>,
    }
    impl Client {
        async fn send(&mut self, service: &Service) -> Result<usize, Fault> {
            retrying!(
                policy = self.policy,
                cancel = self.stop.cancelled(),
                budget = self.budget,
                breaker = self.breaker,
                bind = attempt,
                async {
                    self.sent.push(attempt.number());
                    service.send().await
                }
            )
            .await
        }
    }

    let mut client = Client {
        policy: Policy::new().attempts(4),
        stop: CancellationToken::new(),
        budget: Budget::new(),
        breaker: Breaker::new(),
        sent: Vec::new(),
    };
    assert_eq!(assert_send(client.send(&Service::failing(3))).await, Ok(4));
    client.stop.cancel();
    assert_eq!(client.send(&Service::dead()).await, Err(Interrupted::Cancelled.into()));
    assert_eq!(client.sent, [1, 2, 3, 4]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_is_read_at_once_and_holds_no_borrow() {
    async fn push(service: &Service, sizes: &mut Vec<u32>) -> Result<String, Fault> {
        let last = sizes.last();
        let result = retrying!(attempts = *last.ok_or(Fault::Permanent)?, async {
            sizes.push(0);
            service.send().await
        });
        Ok(result.await.unwrap_err().to_string())
    }
    let service = Service::dead();
    assert_eq!(push(&service, &mut vec![4]).await.unwrap(), "call 4 failed");
    assert_eq!(push(&service, &mut vec![]).await, Err(Fault::Permanent));
}

#[tokio::test(start_paused = true)]
async fn limits_end_it_as_they_end_a_function() {
    let service = Service::dead();
    let result =
        retrying!(timeout = "2s", deadline = "3s", delays = "0s", async { service.hang().await });
    assert_eq!(result.await, Err(Interrupted::DeadlineExceeded.into()));
    assert_eq!(service.call_millis(), [0, 2000]);

    let stop = tokio::time::sleep(secs(1));
    let result = retrying!(
        attempts = "unlimited",
        shutdown = stop,
        interrupted = |why| why.to_string(),
        async { Err::<(), _>(String::from("down")) }
    );
    assert_eq!(result.await, Err(Interrupted::Cancelled.to_string()));
}

#[tokio::test(start_paused = true)]
async fn a_report_wraps_the_blocks_own_error() {
    let service = Service::dead();
    let report: RetryError<Fault> =
        retrying!(report, async { service.send().await }).await.unwrap_err();
    assert_eq!((report.attempts(), report.reason()), (3, Reason::Exhausted));

    let report = retrying!(report, delays = "0s", || -> io::Result<usize> { Ok(service.call()?) });
    assert_eq!(report.unwrap_err().last_error().unwrap().to_string(), "call 6 failed");

    let result: Result<usize, RetryError<io::Error>> =
        retrying!(report, timeout = "1s", async { Ok(service.hang().await?) }).await;
    assert_eq!(result.unwrap_err().interrupted(), Some(Interrupted::TimedOut));
}

#[tokio::test(start_paused = true)]
async fn progress_and_on_ok_see_what_the_block_has_changed() {
    let mut queue: Vec<_> = (0..10).collect();
    let left = retrying!(progress = queue.len(), on_ok = |left| *left > 0, keep(queue), async {
        queue.pop();
        Ok::<_, Fault>(queue.len())
    });
    assert_eq!(left.await, Ok(0));
}

#[tokio::test(start_paused = true)]
async fn a_return_ends_only_the_attempt() {
    let service = Service::failing(1);
    let result = retrying!(async {
        if service.call().is_err() {
            return Err("first");
        }
        Ok(service.calls())
    });
    assert_eq!(result.await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn one_written_type_is_enough_wherever_it_stands() {
    async fn in_the_signature(service: &Service) -> anyhow::Result<usize> {
        retrying!(on = transient::io, timeout = "1s", async { Ok(service.send().await?) }).await
    }
    let service = Service::dead().with(Interrupted::TimedOut.into());
    in_the_signature(&service).await.unwrap_err();
    assert_eq!(service.calls(), 3);

    let endless: anyhow::Result<()> = retrying!(async {
        loop {
            service.send().await?;
        }
    })
    .await;
    assert_eq!((endless.is_err(), service.calls()), (true, 6));

    let service = Service::failing(1);
    let on_the_variable: Result<_, Box<dyn Error>> =
        retrying!(async { Ok(service.send().await?) }).await;
    let in_the_block = retrying!(async { Ok::<_, io::Error>(service.send().await?) }).await;
    let by_the_classifier = retrying!(on = classify, async { Ok(service.send().await? + 1) }).await;
    let as_text: Result<_, String> = retrying!(|| Ok(service.call().map_err(|_| "down")?));
    let by_the_value: Result<u8, _> = retrying!(|| "7".parse());
    assert_eq!((on_the_variable.unwrap(), in_the_block.unwrap()), (2, 3));
    assert_eq!((by_the_classifier, as_text, by_the_value), (Ok(5), Ok(5), Ok(7)));
}

#[tokio::test(start_paused = true)]
async fn its_error_needs_no_trait_and_may_borrow() {
    #[derive(Debug, PartialEq)]
    struct Bare;
    async fn any<T, E: Error>(mut call: impl AsyncFnMut() -> Result<T, E>) -> Result<T, E> {
        retrying!(async { call().await }).await
    }
    async fn twice<E: Error + Display>(call: impl Fn() -> Result<usize, E>) -> Result<usize, E> {
        retrying!(async { Ok::<_, E>(call()? + call()?) }).await
    }

    assert_eq!(retrying!(async { Err::<(), _>(Bare) }).await, Err(Bare));
    let (service, fault) = (Service::failing(1), Fault::Permanent);
    assert_eq!(any(async || service.call().or(Err(&fault))).await, Ok(2));
    assert_eq!(twice(|| service.call().or(Err(&fault))).await, Ok(7));
}

#[tokio::test(start_paused = true)]
async fn blocks_and_functions_nest_either_way() {
    #[retry(attempts = 2, nested = "shared")]
    async fn outer(service: &Service, text: String) -> Result<usize, Fault> {
        retrying!(attempts = 4, on = classify, async { Ok(service.send().await? + text.len()) })
            .await
    }
    let service = Service::dead();
    outer(&service, "text".into()).await.unwrap_err();
    assert_eq!(service.calls(), 4 + 1);

    let service = Service::dead();
    let nested = retrying!(attempts = 2, budget, async {
        retrying!(attempts = 3, budget, async { service.send().await }).await
    });
    assert_eq!(nested.await, Err(Fault::Transient(6)));
}

#[tokio::test(start_paused = true)]
async fn a_macro_can_pass_it_a_block_or_an_expression() {
    macro_rules! whole {
        ($attempts:expr, $attempt:expr) => {
            retrying!(attempts = $attempts, $attempt)
        };
    }
    macro_rules! body {
        ($body:block) => {
            retrying!(async $body).await
        };
        ($body:expr) => {
            retrying!(delays = "0s", || $body)
        };
    }
    let service = Service::dead();
    assert_eq!(whole!(2, async { service.send().await }).await, Err(Fault::Transient(2)));
    assert_eq!(whole!(1, || service.call()), Err(Fault::Transient(3)));
    assert_eq!(body!({ service.send().await }), Err(Fault::Transient(6)));
    assert_eq!(body!(service.call()), Err(Fault::Transient(9)));
}

#[tokio::test(start_paused = true)]
async fn it_works_in_an_async_trait_method() {
    #[async_trait::async_trait]
    trait Flush {
        async fn flush(&mut self, service: &Service) -> Result<usize, Fault>;
    }
    struct Queue {
        jobs: Vec<u8>,
    }
    #[async_trait::async_trait]
    impl Flush for Queue {
        async fn flush(&mut self, service: &Service) -> Result<usize, Fault> {
            retrying!(keep(self.jobs), async {
                let _job = self.jobs.pop();
                service.send().await
            })
            .await
        }
    }
    let mut queue = Queue { jobs: vec![1, 2, 3] };
    assert_eq!(queue.flush(&Service::failing(1)).await, Ok(2));
    assert_eq!(queue.jobs, [1]);
}

#[test]
fn data_may_be_cleared_after_the_last_step_that_can_fail() {
    let (service, mut batch) = (Service::failing(2), vec![1, 2, 3]);
    let sent = retrying!(delays = "0s", || {
        let first = batch.iter().copied().next();
        service.call()?;
        Ok::<_, Fault>((first, std::mem::take(&mut batch)))
    });
    assert_eq!((sent, batch), (Ok((Some(1), vec![1, 2, 3])), vec![]));
}

#[test]
fn a_stream_may_be_read_once_or_after_it_is_rewound() {
    let (service, mut source, mut byte) = (Service::failing(2), io::Cursor::new("text"), [0]);
    assert_eq!(retrying!(|| source.read(&mut byte)).unwrap(), 1);
    let text = retrying!(delays = "0s", || -> io::Result<_> {
        let mut text = String::new();
        source.rewind()?;
        source.read_to_string(&mut text)?;
        service.call()?;
        Ok(text)
    });
    assert_eq!(text.unwrap(), "text");
}

#[test]
fn to_look_at_the_parts_of_a_text_takes_nothing_from_it() {
    #[retry]
    fn first_words(text: &str, more: &str) -> Result<usize, ()> {
        let (line, word) = (text.lines().next(), more.lines().next());
        Ok(line.ok_or(())?.len() + word.ok_or(())?.len())
    }
    let url = String::from("a b/c");
    let parts = retrying!(|| {
        let (first, last) = (url.split_whitespace().next(), url.rsplit('/').next());
        first.zip(last).ok_or(())
    });
    assert_eq!((parts, first_words("ab\nc", "d")), (Ok(("a", "c")), Ok(3)));
}
