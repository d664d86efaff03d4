//! A server commits a charge and drops the connection before it replies. The client cannot know,
//! and retries. Only an idempotency key keeps the customer from paying twice.
//!
//! `cargo run --example payment`

mod support;

use std::sync::{Arc, Mutex};

use retry_runtime::{CheckStatus, retry, transient};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

#[retry(on = transient::reqwest, bind = attempt)]
async fn charge(client: &reqwest::Client, url: &str) -> anyhow::Result<()> {
    let key = attempt.idempotency_key().to_string();
    client.post(url).header("idempotency-key", key).send().await?.check_status()?;
    Ok(())
}

#[retry(on = transient::reqwest)]
async fn charge_without_a_key(client: &reqwest::Client, url: &str) -> anyhow::Result<()> {
    client.post(url).send().await?.check_status()?;
    Ok(())
}

/// The key of each charge that was made.
type Ledger = Arc<Mutex<Vec<Option<String>>>>;

/// Loses its reply to every other request, starting with the first.
async fn bank(listener: TcpListener, ledger: Ledger) -> std::io::Result<()> {
    for replies in [false, true].into_iter().cycle() {
        let mut lines = BufReader::new(listener.accept().await?.0).lines();
        let mut key = None;
        while let Some(line) = lines.next_line().await?.filter(|line| !line.is_empty()) {
            key = key.or(line.strip_prefix("idempotency-key: ").map(String::from));
        }
        {
            let mut ledger = ledger.lock().unwrap();
            if key.is_none() || !ledger.contains(&key) {
                ledger.push(key);
            }
        }
        if replies {
            lines
                .into_inner()
                .write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
                .await?;
        }
    }
    Ok(())
}

/// How many charges the bank makes for what `pay` does.
async fn charges(
    pay: impl AsyncFn(&reqwest::Client, &str) -> anyhow::Result<()>,
) -> anyhow::Result<usize> {
    let (listener, ledger) = (TcpListener::bind("127.0.0.1:0").await?, Ledger::default());
    let url = format!("http://{}/charges", listener.local_addr()?);
    tokio::spawn(bank(listener, ledger.clone()));
    pay(&support::client()?, &url).await?;
    Ok(ledger.lock().unwrap().len())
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
