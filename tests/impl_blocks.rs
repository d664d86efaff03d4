//! `#[retry(..)]` on an `impl` block gives defaults to the methods that carry `#[retry]`.

mod support;

use std::borrow::Borrow;

use async_trait::async_trait;
use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{Interrupted, Jitter, Policy, retry};
use support::{Fault, Service, classify, ms, secs};

type Outcome = Result<usize, Fault>;

struct Client {
    service: Service,
    attempts: u32,
}

fn client() -> Client {
    Client { service: Service::dead(), attempts: 4 }
}

#[retry(attempts = self.attempts, base = "1s", jitter = "none", on = classify, timeout = "1m")]
impl Client {
    #[retry]
    async fn inherits(&self) -> Outcome {
        self.service.send().await
    }

    #[retry_runtime::retry(attempts = 2, base = "5ms")]
    async fn overrides(&self) -> Outcome {
        self.service.hang().await
    }

    #[cfg_attr(all(), retry(timeout = None))]
    fn blocking(&self) -> Outcome {
        self.service.call()
    }

    #[retry(policy = Policy::new().jitter(Jitter::None))]
    async fn own_policy(&self) -> Outcome {
        self.service.send().await
    }

    async fn unmarked(&self) -> Outcome {
        self.service.send().await
    }
}

#[tokio::test]
async fn a_methods_own_options_win_and_other_methods_are_left_alone() {
    assert_eq!(record(client().inherits()).await.waits, [1, 2, 4].map(secs));
    assert_eq!(record_blocking(|| client().blocking()).waits, [1, 2, 4].map(secs));
    let recording = record(client().overrides()).await;
    assert_eq!(
        (recording.output, recording.waits),
        (Err(Interrupted::TimedOut.into()), vec![ms(5)])
    );
    assert_eq!(record(client().own_policy()).await.waits, [200, 400].map(ms));
    assert_eq!(record(client().unmarked()).await.output, Err(Fault::Transient(1)));
}

#[tokio::test]
async fn it_works_on_either_side_of_async_trait() {
    #[async_trait]
    trait Above {
        async fn above(&self) -> Outcome;
    }
    #[async_trait]
    trait Below {
        async fn below(&self) -> Outcome;
    }
    #[retry(attempts = self.attempts)]
    #[async_trait]
    impl Above for Client {
        #[retry]
        async fn above(&self) -> Outcome {
            self.service.send().await
        }
    }
    #[async_trait]
    #[retry(attempts = self.attempts)]
    impl Below for Client {
        #[retry]
        async fn below(&self) -> Outcome {
            self.service.send().await
        }
    }
    assert_eq!(record(client().above()).await.output, Err(Fault::Transient(4)));
    assert_eq!(record(client().below()).await.output, Err(Fault::Transient(4)));
}

struct Batch(Service);

#[retry(delays = ["7s"], keep(out), budget)]
impl Batch {
    #[retry(keep(log))]
    fn keeps_both(&self, out: &mut Vec<u8>, log: &mut String) -> Outcome {
        out.push(0);
        log.push('.');
        self.0.call()
    }

    #[retry(base = "1s", jitter = "none")]
    fn own_waits(&self) -> Outcome {
        self.0.call()
    }
}

#[test]
fn keep_adds_up_and_own_waits_replace_the_blocks_delays() {
    let (batch, mut out, mut log) = (Batch(Service::dead()), Vec::new(), String::new());
    assert_eq!(record_blocking(|| batch.keeps_both(&mut out, &mut log)).waits, [secs(7)]);
    assert_eq!((out.len(), log.len()), (2, 2));
    assert_eq!(record_blocking(|| batch.own_waits()).waits, [1, 2].map(secs));
}

macro_rules! items {
    ($($item:item)*) => { $($item)* };
}

macro_rules! endpoint {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        fn $name(&self) -> Outcome {
            self.0.borrow().call()
        }
    };
}

struct Api<S>(S);

#[retry(attempts = 5)]
impl<S: Borrow<Service>> Api<S> {
    items! {
        #[retry]
        fn written_out(&self) -> Outcome {
            self.0.borrow().call()
        }
    }
    endpoint!(
        #[retry(base = "1s")]
        marked
    );
    endpoint!(unmarked);

    #[retry(attempts = 1)]
    fn with_a_function_inside(&self) -> Outcome {
        #[retry]
        fn inside(service: &Service) -> Outcome {
            struct Inner;
            #[retry(attempts = 2)]
            impl Inner {
                #[retry]
                fn call(service: &Service) -> Outcome {
                    service.call()
                }
            }
            Inner::call(service)
        }
        inside(self.0.borrow())
    }
}

#[test]
fn a_retry_that_is_passed_to_a_macro_gets_the_defaults() {
    for (method, calls) in [
        (Api::written_out as fn(&Api<Service>) -> Outcome, 5),
        (Api::marked, 5),
        (Api::unmarked, 1),
        (Api::with_a_function_inside, 3 * 2),
    ] {
        let api = Api(Service::dead());
        assert_eq!(record_blocking(|| method(&api)).output, Err(Fault::Transient(calls)));
    }
}

#[tokio::test]
async fn a_macro_that_writes_no_retried_method_may_stand_in_a_traits_impl() {
    #[async_trait]
    trait Named {
        const NAME: &str;
        async fn get(&self) -> Outcome;
    }
    #[retry(attempts = 5)]
    #[async_trait]
    impl Named for Client {
        items!(
            const NAME: &str = "client";
        );

        #[retry]
        async fn get(&self) -> Outcome {
            self.service.send().await
        }
    }
    assert_eq!(record(client().get()).await.output, Err(Fault::Transient(5)));
    assert_eq!(Client::NAME, "client");
}
