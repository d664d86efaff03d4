//! A bank makes a charge but is slow to say so. The client times out, cannot know, and retries. Only
//! an idempotency key keeps the customer from paying twice.
//!
//! `cargo run --example payment`

mod support;

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use retry_runtime::{CheckStatus, StatusError, retry, transient};

#[retry(
    attempts = 8,
    timeout = "1s",
    on = |error| transient::reqwest(error).or(is_still_running(error)),
    bind = attempt,
)]
async fn charge(client: &reqwest::Client, url: &str) -> anyhow::Result<()> {
    let key = attempt.idempotency_key().to_string();
    client.post(url).header("idempotency-key", key).send().await?.check_status()?;
    Ok(())
}

/// The server answers 409 while the first request with this key is still running.
fn is_still_running(error: &anyhow::Error) -> bool {
    error.downcast_ref::<StatusError>().is_some_and(|error| error.status() == 409)
}

#[retry(timeout = "1s", on = transient::reqwest)]
async fn charge_without_a_key(client: &reqwest::Client, url: &str) -> anyhow::Result<()> {
    client.post(url).send().await?.check_status()?;
    Ok(())
}

#[derive(Default)]
struct Bank {
    /// The key of each charge that was made.
    charges: Vec<Option<HeaderValue>>,
    conflicts: usize,
}

/// Never answers the first request, which counts as running until it has caused two conflicts.
async fn handle(State(bank): State<Arc<Mutex<Bank>>>, headers: HeaderMap) -> StatusCode {
    let key = headers.get("idempotency-key").cloned();
    let is_first = {
        let mut bank = bank.lock().unwrap();
        if key.is_none() || !bank.charges.contains(&key) {
            bank.charges.push(key);
        } else if bank.conflicts < 2 {
            bank.conflicts += 1;
            return StatusCode::CONFLICT;
        }
        bank.charges.len() == 1 && bank.conflicts == 0
    };
    if is_first { std::future::pending().await } else { StatusCode::NO_CONTENT }
}

/// How many charges the bank makes for what `pay` does.
async fn charges(
    pay: impl AsyncFn(&reqwest::Client, &str) -> anyhow::Result<()>,
) -> anyhow::Result<usize> {
    let bank = Arc::<Mutex<Bank>>::default();
    let url = support::serve(axum::Router::new().fallback(handle).with_state(bank.clone())).await?;
    pay(&support::client()?, &url).await?;
    Ok(bank.lock().unwrap().charges.len())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    println!("charges without a key: {}", charges(charge_without_a_key).await?);
    println!("charges with a key:    {}", charges(charge).await?);
    Ok(())
}

#[tokio::test]
async fn each_payment_is_charged_once() {
    assert_eq!(charges(charge_without_a_key).await.unwrap(), 2);
    assert_eq!(charges(charge).await.unwrap(), 1);
    let two_payments =
        async |client: &_, url: &_| charge(client, url).await.and(charge(client, url).await);
    assert_eq!(charges(two_payments).await.unwrap(), 2);
}
