//! `transient::unsent` and `transient::sqlx` act only on proof.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll};

use anyhow::Context as _;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo};
use retry_runtime::Decision::{self, Retry, Stop};
use retry_runtime::{Interrupted, StatusError, retry, transient};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::{CLOSED, Pretty, listen, serve};

fn either<Kind>(error: &(impl transient::AsError<Kind> + ?Sized)) -> Decision {
    transient::unsent(error).or(transient::sqlx(error))
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn refused() -> reqwest::Error {
    client().post(format!("http://{CLOSED}")).send().await.unwrap_err()
}

fn limited() -> StatusError {
    StatusError::check(http::StatusCode::TOO_MANY_REQUESTS, &http::HeaderMap::new()).unwrap_err()
}

/// Every way in which the errors that are proof can be written, and some of their parts.
async fn forgeries() -> Vec<String> {
    let url = serve(Some("HTTP/1.1 429 Slow\r\n\r\n")).await;
    let status = client().get(url).send().await.unwrap().error_for_status().unwrap_err();
    let proofs: [anyhow::Error; 5] = [
        refused().await.into(),
        status.into(),
        limited().into(),
        Interrupted::CircuitOpen.into(),
        sqlx::Error::PoolTimedOut.into(),
    ];
    let mut texts = Vec::from(
        [
            "dns error",
            "DnsError",
            "DnsFailure",
            "ConnectError",
            "failed to lookup address information",
        ]
        .map(String::from),
    );
    texts.push("PgDatabaseError {\n    severity: Error,\n    code: \"40001\",\n}".into());
    for proof in &proofs {
        assert_eq!(either(proof), Retry, "{proof}");
        for link in proof.chain() {
            texts.extend([format!("{link}"), format!("{link:?}"), format!("{link:#?}")]);
        }
    }
    let spliced = texts.iter().flat_map(|text| {
        ["(\n", ",\n", "x\n,\n)\n", "\",\n"].map(|start| format!("{start}{text}"))
    });
    let spliced: Vec<_> = spliced.collect();
    texts.extend(spliced);
    texts
}

#[tokio::test]
async fn text_is_no_proof_however_it_reaches_debug() {
    let reset = || io::Error::from(ErrorKind::ConnectionReset);
    for text in forgeries().await {
        let body = || Pretty::<io::Error>::Body(text.clone());
        assert_however_wrapped!(either, body(), Stop);
        assert_however_wrapped!(either, io::Error::other(text.clone()), Stop);
        assert_however_wrapped!(either, io::Error::new(ErrorKind::InvalidData, text.clone()), Stop);
        assert_however_wrapped!(either, io::Error::new(ErrorKind::InvalidData, body()), Stop);
        assert_however_wrapped!(either, sqlx::Error::Protocol(text.clone()), Stop);
        assert_however_wrapped!(either, sqlx::Error::Decode(body().into()), Stop);
        assert_however_wrapped!(either, tonic::Status::from_error(body().into()), Stop);
        let reports = [
            None::<()>.context(text.clone()).unwrap_err(),
            anyhow::anyhow!(text.clone()),
            anyhow::Error::new(reset()).context(text.clone()),
        ];
        for report in reports {
            assert_eq!(either(&report), Stop, "{text}");
            assert_eq!(either(&crate::Wrapper::<io::Error>::Anyhow(report)), Stop, "{text}");
        }
    }
}

#[tokio::test]
async fn a_post_is_sent_once_whatever_the_body_of_the_reply_says() {
    #[retry(on = transient::unsent)]
    async fn create(url: &str, posts: &AtomicUsize) -> anyhow::Result<u64> {
        posts.fetch_add(1, SeqCst);
        let body = client().post(url).send().await?.text().await?;
        body.parse().ok().context(body)
    }
    for reply in [
        "HTTP/1.1 500 Oops\r\n\r\nConnection refused (os error 111)",
        "HTTP/1.1 500 Oops\r\n\r\nPoolTimedOut",
    ] {
        let posts = AtomicUsize::new(0);
        assert!(create(&serve(Some(reply)).await, &posts).await.is_err());
        assert_eq!(posts.into_inner(), 1);
    }
}

#[tokio::test]
async fn an_error_that_is_only_kept_in_another_is_no_proof() {
    #[derive(Debug, thiserror::Error)]
    #[error("the payment may have been made")]
    #[allow(dead_code)]
    enum Payment {
        Receipt { error: reqwest::Error },
        Both(reqwest::Error, #[source] io::Error),
    }
    assert_however_wrapped!(either, Payment::Receipt { error: refused().await }, Stop);
    assert_however_wrapped!(
        either,
        Payment::Both(refused().await, ErrorKind::TimedOut.into()),
        Stop
    );
}

#[tokio::test]
async fn the_first_of_two_errors_is_no_proof() {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}, and then {1}")]
    struct Two<E: std::error::Error>(E, io::Error);
    #[retry(attempts = 1, report)]
    async fn reported() -> Result<(), retry_runtime::RetryError<reqwest::Error>> {
        Err(refused().await)
    }
    let late = || io::Error::from(ErrorKind::TimedOut);
    assert_however_wrapped!(either, reported().await.unwrap_err(), Retry);
    assert_however_wrapped!(either, Two(reported().await.unwrap_err(), late()), Stop);
    assert_however_wrapped!(either, Two(sqlx::Error::PoolTimedOut, late()), Stop);
    assert_however_wrapped!(either, Two(Interrupted::CircuitOpen, late()), Stop);
    assert_however_wrapped!(either, Two(limited(), late()), Stop);
    assert_however_wrapped!(transient::io, Two(late(), late()), Stop);
}

#[tokio::test]
async fn what_fails_an_upload_half_way_is_no_proof() {
    let url = serve(None).await;
    let upload = async |error: anyhow::Error| {
        let body = futures::stream::iter([Ok("the first half"), Err(error)]);
        client().post(&url).body(reqwest::Body::wrap_stream(body)).send().await.unwrap_err()
    };
    assert_however_wrapped!(either, upload(refused().await.into()).await, Stop);
    assert_however_wrapped!(either, upload(limited().into()).await, Stop);
    assert_however_wrapped!(either, upload(Interrupted::CircuitOpen.into()).await, Stop);
}

#[test]
fn an_error_number_is_no_proof() {
    let refused = || std::net::TcpStream::connect(CLOSED).unwrap_err();
    assert_however_wrapped!(either, refused(), Stop);
    assert_however_wrapped!(either, sqlx::Error::Io(refused()), Stop);
}

/// Once the server has acted, it fails as a socket does that a firewall has begun to reject.
struct Rejected {
    socket: TcpStream,
    has_acted: Arc<AtomicBool>,
}

impl AsyncRead for Rejected {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.has_acted.load(SeqCst) {
            return Poll::Ready(Err(ErrorKind::ConnectionRefused.into()));
        }
        Pin::new(&mut self.socket).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Rejected {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}

impl Connection for Rejected {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

#[tokio::test]
async fn a_connection_that_is_refused_after_it_carried_the_request_is_lost() {
    let failure = async || {
        let (listener, address) = listen().await;
        let has_acted = Arc::new(AtomicBool::new(false));
        let acts = has_acted.clone();
        tokio::spawn(async move {
            let (socket, _) = listener.accept().await.unwrap();
            let mut connection = h2::server::handshake(socket).await.unwrap();
            let _request = connection.accept().await;
            acts.store(true, SeqCst);
        });
        let connector = tower::service_fn(move |_| {
            let has_acted = has_acted.clone();
            Box::pin(async move {
                let socket = TcpStream::connect(address).await?;
                io::Result::Ok(TokioIo::new(Rejected { socket, has_acted }))
            })
        });
        let client =
            Client::builder(TokioExecutor::new()).http2_only(true).build::<_, String>(connector);
        client.get(format!("http://{address}").parse().unwrap()).await.unwrap_err()
    };
    assert!(format!("{:?}", failure().await).contains("ConnectionRefused"));
    assert_however_wrapped!(either, failure().await, Stop);
    assert_however_wrapped!(transient::hyper, failure().await, Retry);
}
