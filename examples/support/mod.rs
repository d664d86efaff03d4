//! A real HTTP server on loopback, and a client for it.
#![allow(dead_code, reason = "each example uses its own part")]

/// Serves `app` in the background, and returns its URL.
pub async fn serve(app: axum::Router) -> std::io::Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(url)
}

/// A client that goes straight to loopback, whatever proxy the environment names.
pub fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().no_proxy().build()
}
