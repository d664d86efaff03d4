//! `#[retry(..)]` on an `impl` block gives defaults to the methods that carry `#[retry]`.

mod support;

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
