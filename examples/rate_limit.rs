//! A 429 with `Retry-After` is waited out, and never early.
//!
//! `cargo run --example rate_limit`

mod support;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use retry_runtime::{CheckStatus, retry, transient};

#[retry(attempts = 5, on = transient::reqwest)]
async fn get(client: &reqwest::Client, url: &str) -> anyhow::Result<String> {
    Ok(client.get(url).send().await?.check_status()?.text().await?)
}

/// When the server saw each request. It refuses all of them for a second after the first.
async fn requests() -> anyhow::Result<Vec<Duration>> {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let seen = arrivals.clone();
    let limited = async move || {
        let mut seen = seen.lock().unwrap();
        seen.push(Instant::now());
        match seen[0].elapsed().as_secs() {
            0 => Err((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")])),
            _ => Ok("welcome back"),
        }
    };
    let url = support::serve(axum::Router::new().fallback(limited)).await?;
    println!("{}", get(&support::client()?, &url).await?);
    let arrivals = arrivals.lock().unwrap();
    Ok(arrivals.iter().map(|arrival| *arrival - arrivals[0]).collect())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    println!("asked to wait 1s, the client called at {:.2?}", requests().await?);
    Ok(())
}

#[tokio::test]
async fn the_second_request_is_not_early() {
    assert!(
        matches!(requests().await.unwrap()[..], [_, second] if second >= Duration::from_secs(1))
    );
}
