//! A call with an idempotency key never claims that nothing was sent, if an attempt may have acted.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{
    Breaker, CheckStatus, Decision, Interrupted, RetryError, StatusError, retry, transient,
};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

fn answer(status: u16) -> Result<(), StatusError> {
    StatusError::check(status.try_into().unwrap(), &http::HeaderMap::new())
}

/// Gives each of `replies` in turn, where `None` is to charge and hang up. Notes the keys that it charges.
async fn serve(replies: [Option<u16>; 4], charged: Arc<Mutex<HashSet<String>>>) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        for reply in replies {
            let mut lines = BufReader::new(listener.accept().await.unwrap().0).lines();
            while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty())
            {
                if line.starts_with("idempotency-key") && reply != Some(429) {
                    charged.lock().unwrap().insert(line);
                }
            }
            if let Some(status) = reply {
                let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n");
                lines.into_inner().write_all(head.as_bytes()).await.unwrap();
            }
        }
    });
    url
}

#[tokio::test]
async fn a_job_that_retries_what_was_unsent_does_not_repeat_a_keyed_charge() {
    #[retry(on = transient::reqwest, bind = attempt)]
    async fn charge(client: &reqwest::Client, url: &str) -> anyhow::Result<()> {
        let key = attempt.idempotency_key().to_string();
        client.post(url).header("idempotency-key", key).send().await?.check_status()?;
        Ok(())
    }
    #[retry(on = transient::unsent)]
    async fn job(client: &reqwest::Client, url: &str) -> anyhow::Result<()> {
        charge(client, url).await
    }
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for (first, succeeds) in [(None, false), (Some(429), true)] {
        let charged = Arc::default();
        let url = serve([first, Some(429), Some(429), Some(200)], Arc::clone(&charged)).await;
        assert_eq!(record(job(&client, &url)).await.output.is_ok(), succeeds);
        assert_eq!(charged.lock().unwrap().len(), 1);
    }
}

#[test]
fn it_ends_in_the_latest_error_that_may_have_acted() {
    #[retry(attempts = statuses.len(), bind = attempt)]
    fn keyed(statuses: &[u16]) -> Result<(), StatusError> {
        _ = attempt.idempotency_key();
        answer(statuses[attempt.number() as usize - 1])
    }
    let cases: [(&[u16], _); 5] = [
        (&[500, 429], Err(500)),
        (&[429, 500, 429, 502, 425], Err(502)),
        (&[429, 425], Err(425)),
        (&[500, 429, 404], Err(404)),
        (&[500, 429, 200], Ok(())),
    ];
    for (statuses, expected) in cases {
        let result = record_blocking(|| keyed(statuses)).output;
        assert_eq!(result.map_err(|error| error.status().as_u16()), expected);
    }
}

#[test]
fn a_rejected_value_may_have_acted_too() {
    #[retry(on_ok = |status| *status == 500, bind = attempt, keep(results))]
    fn keyed(results: &mut VecDeque<Result<u16, StatusError>>) -> Result<u16, StatusError> {
        _ = attempt.idempotency_key();
        results.pop_front().unwrap()
    }
    let limited = Err(answer(429).unwrap_err());
    let mut results = [Ok(500), limited.clone(), limited].into();
    assert_eq!(record_blocking(|| keyed(&mut results)).output, Ok(500));
}

#[tokio::test(start_paused = true)]
async fn a_breaker_that_opens_during_its_wait_does_not_hide_the_attempt() {
    #[retry(breaker = breaker, bind = attempt, notify = |_, _, _| breaker.open_for(Duration::MAX))]
    async fn keyed(breaker: &Breaker, status: u16) -> io::Result<()> {
        _ = attempt.idempotency_key();
        answer(status).map_err(io::Error::other)
    }
    for (status, decision) in [(500, Decision::Stop), (429, Decision::Retry)] {
        assert_eq!(transient::unsent(&keyed(&Breaker::new(), status).await.unwrap_err()), decision);
    }
}

#[tokio::test(start_paused = true)]
async fn nor_does_a_later_error_hide_a_timeout_in_a_report() {
    #[retry(timeout = "1s", bind = attempt, report)]
    async fn keyed() -> Result<(), RetryError<StatusError>> {
        _ = attempt.idempotency_key();
        if attempt.number() == 2 {
            std::future::pending::<()>().await;
        }
        answer(429)
    }
    let report = keyed().await.unwrap_err();
    assert_eq!(report.interrupted(), Some(Interrupted::TimedOut));
    assert_eq!((report.attempts(), transient::unsent(&report)), (3, Decision::Stop));
}
