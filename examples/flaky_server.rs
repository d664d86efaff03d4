//! Calls a flaky HTTP server: a recovery, a permanent error and a cancellation.
//!
//! `cargo run --example flaky_server`

mod support;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::get;
use retry_runtime::{CheckStatus, retry, transient};
use tokio_util::sync::CancellationToken;

#[retry(
    attempts = 5,
    base = "200ms",
    max = "5s",
    on = transient::reqwest,
    cancel = shutdown.cancelled(),
    notify = |_, _, wait| println!("    waiting {wait:.0?}"),
    bind = attempt,
)]
async fn fetch(
    client: &reqwest::Client,
    url: &str,
    shutdown: &CancellationToken,
) -> anyhow::Result<String> {
    let response = client.get(url).send().await?;
    println!("  attempt {}: {}", attempt.number(), response.status());
    Ok(response.check_status()?.text().await?)
}

/// `/flaky` fails three times. `/down` always fails, and asks for half a minute's peace.
fn server() -> axum::Router {
    let requests = Arc::new(AtomicU32::new(0));
    let flaky = async move || match requests.fetch_add(1, Ordering::Relaxed) {
        0..3 => Err(StatusCode::SERVICE_UNAVAILABLE),
        _ => Ok("hello"),
    };
    let down = async || (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "30")]);
    axum::Router::new().route("/flaky", get(flaky)).route("/down", get(down))
}

async fn demonstrate() -> anyhow::Result<Vec<String>> {
    let (client, base) = (support::client()?, support::serve(server()).await?);
    let shutdown = CancellationToken::new();
    let show = async |path: &str, story: &str| {
        println!("GET {path}: {story}");
        let result = fetch(&client, &format!("{base}{path}"), &shutdown).await;
        let summary =
            result.map_or_else(|error| format!("error: {error}"), |body| format!("ok: {body}"));
        println!("  {summary}\n");
        summary
    };
    let shut_down_soon = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        shutdown.cancel();
    };
    Ok(vec![
        show("/flaky", "503s are retried until the server recovers").await,
        show("/missing", "a 404 fails at once").await,
        tokio::join!(show("/down", "shutting down after 1s cuts the wait short"), shut_down_soon).0,
    ])
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    demonstrate().await.map(drop)
}

#[tokio::test]
async fn recovers_fails_fast_and_is_cancelled() {
    let expected =
        ["ok: hello", "error: HTTP status 404 Not Found", "error: the call was cancelled"];
    assert_eq!(demonstrate().await.unwrap(), expected);
}
