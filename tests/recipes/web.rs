//! An HTTP server behind the proxy, and the manual's clients for it.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use http::{HeaderMap, StatusCode, Uri};
use tokio::time::Instant;

use crate::cuts::{each_cut, uncut};
use crate::proxy::{Proxy, listen};

/// What the servers have to give. No stretch of it equals another, so a misplaced byte shows.
pub const TEXT: &str = "Pack my box with five dozen liquor jugs; 0123456789 ABCDEFGHIJKL";

pub const REDIRECTS: [u16; 5] = [301, 302, 303, 307, 308];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    Http2,
    #[cfg(feature = "native")]
    Http2OverTls,
}

tokio::task_local! {
    static PROTOCOL: Protocol;
}

/// Stands for `reqwest::Client::builder()` in a snippet. Call the snippet through [`Web::build`].
pub fn client_builder() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().no_proxy();
    #[cfg(feature = "native")]
    let builder = crate::tls::trust(builder);
    match PROTOCOL.get() {
        Protocol::Http2 => builder.http2_prior_knowledge(),
        _ => builder,
    }
}

/// The first snippet of the HTTP page, whose client most recipes are written for.
pub mod first_snippet {
    retry_snippet::snippet!("http.md", "Call an HTTP API");

    pub fn build_client() -> reqwest::Result<reqwest::Client> {
        client()
    }

    pub async fn read(client: &reqwest::Client, url: &str) -> anyhow::Result<String> {
        get(client, url).await
    }
}

/// Runs `trial` for each cut of HTTP/1 and of HTTP/2.
pub fn each_http_cut(trial: impl AsyncFn(&Web) + Sync) {
    each_cut_over(Protocol::Http1, &trial);
    each_cut_over(Protocol::Http2, trial);
}

pub fn each_cut_over<T: Send>(protocol: Protocol, trial: impl AsyncFn(&Web) -> T + Sync) -> Vec<T> {
    println!("cutting {protocol:?}");
    each_cut(async |proxy| trial(&Web { proxy: proxy.clone(), protocol }).await)
}

/// Runs `trial` once, over HTTP/1.
pub fn uncut_http(trial: impl AsyncFnOnce(&Web)) {
    uncut(async |proxy| trial(&Web { proxy: proxy.clone(), protocol: Protocol::Http1 }).await);
}

/// Asserts that `read` gets all of a page from a URL, wherever its connection is cut.
pub fn assert_reads<E: Debug>(
    protocol: Protocol,
    read: impl AsyncFn(&reqwest::Client, &str) -> Result<String, E> + Sync,
) {
    each_cut_over(protocol, async |web| {
        let site = web.serve(|_, _| TEXT).await;
        assert_eq!(read(&web.client(), &site.url).await.unwrap(), TEXT);
    });
}

/// Asserts that `read` waits out a 429 whose status it has received, though the `body` breaks off.
pub fn assert_waits_out_a_cut_429<E: Debug>(
    body: &'static str,
    read: impl AsyncFn(&reqwest::Client, &str) -> Result<String, E> + Sync,
) {
    let checked = each_cut_over(Protocol::Http1, async |web| {
        let site = web
            .serve(move |_, earlier| match earlier {
                0 => refusal(429, 50, body),
                _ => TEXT.into_response(),
            })
            .await;
        assert_eq!(read(&web.client(), &site.url).await.unwrap(), TEXT);
        if web.has_received_status() {
            assert!(site.first_gap().await >= Duration::from_secs(50));
        }
        web.has_received_status()
    });
    assert!(checked.contains(&true));
}

/// A failure, with a `Retry-After` unless that is 0. It closes an HTTP/1 connection, so the clock
/// hurries through the wait that follows.
pub fn refusal(status: u16, retry_after: u32, body: &'static str) -> Response {
    let headers = [("retry-after", retry_after.to_string()), ("connection", "close".into())];
    (StatusCode::from_u16(status).unwrap(), headers, body).into_response()
}

pub struct Web {
    pub proxy: Proxy,
    pub protocol: Protocol,
}

/// A request that reached the server whole.
#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().unwrap())
    }
}

pub struct Site {
    pub url: String,
    proxy: Proxy,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Site {
    pub async fn requests(&self) -> Vec<Request> {
        self.proxy.settle().await;
        self.requests.lock().unwrap().clone()
    }

    /// The time between the first two requests.
    pub async fn first_gap(&self) -> Duration {
        let requests = self.requests().await;
        requests[1].at - requests[0].at
    }
}

impl Web {
    /// The client of the HTTP page.
    pub fn client(&self) -> reqwest::Client {
        self.build(first_snippet::build_client)
    }

    /// Calls a snippet's function that builds a client, which then speaks this trial's protocol.
    pub fn build<T>(&self, build: impl FnOnce() -> reqwest::Result<T>) -> T {
        PROTOCOL.sync_scope(self.protocol, build).unwrap()
    }

    /// Starts a server. `answer` gets each request, and how many came before it.
    pub async fn serve<R: IntoResponse>(
        &self,
        answer: impl Fn(&Request, usize) -> R + Clone + Send + Sync + 'static,
    ) -> Site {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let app =
            axum::Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| {
                let request =
                    Request { path: uri.path().into(), headers, body, at: Instant::now() };
                let mut log = log.lock().unwrap();
                let response = answer(&request, log.len()).into_response();
                log.push(request);
                std::future::ready(response)
            });
        Site { url: self.serve_app(app).await, proxy: self.proxy.clone(), requests }
    }

    /// Starts a server that needs more than [`Self::serve`] gives, and returns its URL.
    pub async fn serve_app(&self, app: axum::Router) -> String {
        let (listener, address) = listen().await;
        let address = self.proxy.to(address).await;
        #[cfg(feature = "native")]
        if self.protocol == Protocol::Http2OverTls {
            tokio::spawn(axum::serve(crate::tls::Listener(listener), app).into_future());
            return format!("https://{address}");
        }
        let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        format!("http://{address}")
    }

    /// Whether the client got the whole head of the first HTTP/1 response.
    pub fn has_received_status(&self) -> bool {
        self.proxy.received().windows(4).any(|bytes| bytes == b"\r\n\r\n")
    }
}
