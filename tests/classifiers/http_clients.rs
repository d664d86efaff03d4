//! reqwest, old and new, and plain hyper, over HTTP/1 and HTTP/2.

use std::io;
use std::time::Duration;

use h2::Reason;
use retry_runtime::Decision::{Retry, Stop};
use retry_runtime::{CheckStatus, retry, testing, transient};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::Wrapper::{Labelled, Odd};
use crate::{CLOSED, Pretty, after, listen, serve};

/// An HTTP/2 server that resets every stream with `reason`. With none, it reads and never answers.
pub(crate) async fn serve_http2(reason: Option<Reason>) -> String {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(async move {
                let (mut connection, mut open) =
                    (h2::server::handshake(socket).await.unwrap(), Vec::new());
                while let Some(Ok((request, mut respond))) = connection.accept().await {
                    reason.inspect(|reason| respond.send_reset(*reason));
                    open.push((request, respond));
                }
            });
        }
    });
    format!("http://{address}")
}

/// A SOCKS5 proxy that connects to nothing, and answers every request with `reply`.
pub(crate) async fn serve_socks(reply: u8) -> String {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            for answer in [&[5, 0][..], &[5, reply, 0, 1, 0, 0, 0, 0, 0, 0]] {
                _ = socket.read(&mut [0; 512]).await;
                _ = socket.write_all(answer).await;
            }
        }
    });
    format!("socks5://{address}")
}

/// The same tests for each version of reqwest.
macro_rules! versions {
    ($($module:ident: $reqwest:ident),*) => {$(
        mod $module {
            use ::$reqwest as reqwest;

            use super::*;

            pub(super) fn client() -> reqwest::ClientBuilder {
                reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).retry(reqwest::retry::never())
            }

            async fn failure(client: &reqwest::Client, url: &str) -> reqwest::Error {
                let get = async { client.get(url).send().await?.error_for_status()?.json::<u8>().await };
                get.await.unwrap_err()
            }

            #[tokio::test]
            async fn a_bad_reply_is_judged_by_its_cause() {
                let replies = [
                    ("", Retry),
                    ("HTTP/1.1 200 OK\r\ncontent-le", Retry),
                    ("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n1", Retry),
                    ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\n1\r\n", Retry),
                    ("HTTP/1.1 503 Busy\r\ncontent-length: 0\r\n\r\n", Retry),
                    ("HTTP/1.1 404 Gone\r\ncontent-length: 0\r\n\r\n", Stop),
                    ("HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\n[1,", Stop),
                    ("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n", Stop),
                    ("HTTP/1.1 302 Found\r\nlocation: /\r\ncontent-length: 0\r\n\r\n", Stop),
                    ("SSH-2.0-server\r\n\r\n", Stop),
                ];
                let client = client().build().unwrap();
                for (reply, expected) in replies {
                    let url = serve(Some(reply)).await;
                    assert_however_wrapped!(transient::reqwest, failure(&client, &url).await, expected);
                    assert_however_wrapped!(transient::unsent, failure(&client, &url).await, Stop);
                }
                assert_however_wrapped!(transient::reqwest, failure(&client, "not a url").await, Stop);
            }

            #[tokio::test]
            async fn only_a_request_that_never_arrived_is_unsent() {
                struct NoNames;
                impl reqwest::dns::Resolve for NoNames {
                    fn resolve(&self, _: reqwest::dns::Name) -> reqwest::dns::Resolving {
                        Box::pin(async { Err(io::Error::other("temporary failure").into()) })
                    }
                }
                let http2 = || client().http2_prior_knowledge();
                let cases = [
                    (client(), format!("http://{CLOSED}"), Retry, Retry),
                    (client().dns_resolver(std::sync::Arc::new(NoNames)), "http://localhost".into(), Retry, Retry),
                    (client(), serve(Some("HTTP/1.1 429 Slow\r\n\r\n")).await, Retry, Retry),
                    (client(), serve(Some("HTTP/1.1 425 Early\r\n\r\n")).await, Retry, Retry),
                    (client().timeout(Duration::from_millis(50)), serve(None).await, Retry, Stop),
                    (http2(), serve_http2(Some(Reason::REFUSED_STREAM)).await, Retry, Retry),
                    (http2(), serve_http2(Some(Reason::INTERNAL_ERROR)).await, Retry, Stop),
                    (http2(), serve_http2(Some(Reason::HTTP_1_1_REQUIRED)).await, Stop, Stop),
                    (http2(), serve_http2(Some(Reason::INADEQUATE_SECURITY)).await, Stop, Stop),
                ];
                for (client, url, passes, unsent) in cases {
                    let client = client.build().unwrap();
                    assert_however_wrapped!(transient::reqwest, failure(&client, &url).await, passes);
                    assert_however_wrapped!(transient::unsent, failure(&client, &url).await, unsent);
                }
                let (client, url) = (http2().build().unwrap(), serve(Some("")).await);
                assert_however_wrapped!(transient::reqwest, failure(&client, &url).await, Retry);
            }

            #[tokio::test]
            async fn a_timeout_is_found_whatever_hides_the_error() {
                #[derive(Debug, snafu::Snafu)]
                enum Failure {
                    #[snafu(transparent)]
                    Http { backtrace: snafu::Backtrace, source: reqwest::Error },
                }
                let client = client().timeout(Duration::from_millis(10)).build().unwrap();
                let url = serve(None).await;
                assert_eq!(transient::reqwest(&Labelled { error: failure(&client, &url).await }), Retry);
                assert_eq!(transient::reqwest(&Odd { whatever: failure(&client, &url).await }), Retry);
                assert_eq!(transient::reqwest(&Failure::from(failure(&client, &url).await)), Retry);
                assert_eq!(transient::reqwest(&Pretty::Transparent(failure(&client, &url).await)), Retry);
            }

            #[tokio::test]
            async fn a_status_is_found_whatever_its_field_is_called() {
                let client = client().build().unwrap();
                let url = serve(Some("HTTP/1.1 429 Slow\r\n\r\n")).await;
                assert_eq!(transient::unsent(&Odd { whatever: failure(&client, &url).await }), Retry);
                assert_eq!(transient::reqwest(&Pretty::Transparent(failure(&client, &url).await)), Retry);
            }

            #[cfg(unix)]
            #[tokio::test]
            async fn a_unix_socket_that_is_not_there_yet_passes() {
                let client = client().unix_socket("no such socket").build().unwrap();
                assert_however_wrapped!(transient::reqwest, failure(&client, "http://localhost").await, Retry);
                assert_however_wrapped!(transient::unsent, failure(&client, "http://localhost").await, Retry);
            }

            #[tokio::test]
            async fn an_upload_whose_own_file_is_missing_is_permanent() {
                let servers = [(client(), serve(None).await), (client().http2_prior_knowledge(), serve_http2(None).await)];
                for (client, url) in servers {
                    let client = client.build().unwrap();
                    let upload = async || {
                        let file = futures::stream::once(tokio::fs::read("no such file"));
                        client.put(&url).body(reqwest::Body::wrap_stream(file)).send().await.unwrap_err()
                    };
                    assert_however_wrapped!(transient::reqwest, upload().await, Stop);
                }
            }
        }
    )*};
}
versions!(new: reqwest, old: reqwest_012);
use new::client;

#[tokio::test]
async fn a_plain_hyper_client_is_covered() {
    use hyper_util::client::legacy::Client;
    let client = Client::builder(hyper_util::rt::TokioExecutor::new()).build_http::<String>();
    let cases = [
        (serve(Some("")).await, Retry),
        (format!("http://{CLOSED}"), Retry),
        (serve(Some("SSH-2.0-server\r\n\r\n")).await, Stop),
    ];
    for (url, expected) in cases {
        let failure = async || client.get(url.parse().unwrap()).await.unwrap_err();
        assert_however_wrapped!(transient::hyper, failure().await, expected);
        assert_however_wrapped!(transient::io, failure().await, expected);
    }
}

#[tokio::test]
async fn a_socks_proxy_that_cannot_connect_has_sent_nothing() {
    use hyper_util::client::legacy::Client;
    use hyper_util::client::legacy::connect::{HttpConnector, proxy::SocksV5};
    let (failed, forbidden, no_network, no_host, refused, expired) = (1, 2, 3, 4, 5, 6);
    let mut proxies = vec![
        (serve(Some("")).await, Retry),
        (format!("socks5://{CLOSED}"), Retry),
        (serve_socks(forbidden).await, Stop),
    ];
    for reply in [failed, no_network, no_host, refused, expired] {
        proxies.push((serve_socks(reply).await, Retry));
    }
    for (proxy, expected) in proxies {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        let socks = SocksV5::new(proxy.parse().unwrap(), tcp);
        let client =
            Client::builder(hyper_util::rt::TokioExecutor::new()).build::<_, String>(socks);
        let failure =
            async || client.get(format!("http://{CLOSED}").parse().unwrap()).await.unwrap_err();
        assert_however_wrapped!(transient::hyper, failure().await, expected);
        assert_however_wrapped!(transient::unsent, failure().await, expected);
    }
}

#[tokio::test]
async fn check_status_keeps_the_status_and_the_hint() {
    let client = client().build().unwrap();
    let check =
        async |reply| client.get(serve(Some(reply)).await).send().await.unwrap().check_status();

    let limited = check("HTTP/1.1 429 Slow\r\nretry-after: 2.5\r\n\r\n").await.unwrap_err();
    assert_eq!(
        (limited.status().as_u16(), limited.retry_after()),
        (429, Some(Duration::from_millis(2500)))
    );
    assert_eq!(limited.to_string(), "HTTP status 429 Too Many Requests; retry after 2500 ms");
    assert_however_wrapped!(transient::reqwest, limited.clone(), after(2500));
    assert_however_wrapped!(transient::unsent, limited.clone(), after(2500));

    let busy = check("HTTP/1.1 503 Busy\r\n\r\n").await.unwrap_err();
    assert_however_wrapped!(transient::reqwest, busy.clone(), Retry);
    let missing = check("HTTP/1.1 404 Gone\r\nretry-after: 1\r\n\r\n").await.unwrap_err();
    assert_however_wrapped!(transient::reqwest, missing.clone(), Stop);
    assert!(check("HTTP/1.1 304 Same\r\n\r\n").await.is_ok());
}

#[tokio::test]
async fn one_line_makes_a_correct_http_call() {
    #[retry(attempts = 5, on = transient::reqwest)]
    async fn get(client: &reqwest::Client, url: &str) -> anyhow::Result<String> {
        Ok(client.get(url).send().await?.check_status()?.text().await?)
    }
    let client = client().build().unwrap();
    let waits = async |reply| testing::record(get(&client, &serve(Some(reply)).await)).await.waits;

    let hinted = waits("HTTP/1.1 429 Slow\r\nretry-after: 30\r\n\r\n").await;
    assert!(hinted.len() == 4 && hinted.iter().all(|wait| (30..=36).contains(&wait.as_secs())));
    assert_eq!(
        waits("HTTP/1.1 429 Slow\r\nretry-after: 99999999999999999999999\r\n\r\n").await,
        [Duration::ZERO; 0]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_call_waits_for_a_unix_socket_to_appear() {
    #[retry(base = "1ms", on = transient::reqwest)]
    async fn get(client: &reqwest::Client, start_server: &impl Fn()) -> reqwest::Result<u16> {
        let response = client.get("http://localhost").send().await;
        Ok(response.inspect_err(|_| start_server())?.status().as_u16())
    }
    let path = std::env::temp_dir().join(format!("retry-{}.sock", std::process::id()));
    let start_server = || {
        let listener = tokio::net::UnixListener::bind(&path).unwrap();
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            _ = socket.read(&mut [0; 4096]).await;
            socket.write_all(b"HTTP/1.1 204 Fine\r\n\r\n").await.unwrap();
        });
    };
    let status = get(&client().unix_socket(&*path).build().unwrap(), &start_server).await;
    std::fs::remove_file(&path).unwrap();
    assert_eq!(status.unwrap(), 204);
}

#[tokio::test]
async fn a_connection_whose_task_has_ended_is_lost() {
    /// Runs the client's tasks on a runtime that can be shut down.
    #[derive(Clone)]
    struct Elsewhere(tokio::runtime::Handle);
    impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for Elsewhere {
        fn execute(&self, task: F) {
            self.0.spawn(task);
        }
    }
    let failure = async || {
        let (listener, address) = listen().await;
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let client =
            hyper_util::client::legacy::Client::builder(Elsewhere(runtime.handle().clone()));
        let request =
            client.build_http::<String>().get(format!("http://{address}").parse().unwrap());
        let shut_down = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            _ = socket.read(&mut [0; 4096]).await;
            runtime.shutdown_background();
            socket
        };
        tokio::join!(request, shut_down).0.unwrap_err()
    };
    assert!(format!("{:?}", failure().await).contains("DispatchGone"));
    assert_however_wrapped!(transient::hyper, failure().await, Retry);
    assert_however_wrapped!(transient::unsent, failure().await, Stop);
}

/// The stand-in is written as security-framework's error is, which native-tls passes on.
#[tokio::test]
async fn a_hang_up_in_a_handshake_on_macos_passes() {
    #[derive(Debug, thiserror::Error)]
    #[error("{message}")]
    #[allow(dead_code)]
    struct Error {
        code: i32,
        message: &'static str,
    }
    let bad_certificate = -9807;
    for (code, expected) in
        [(-9805, Retry), (-9806, Retry), (-9816, Retry), (bad_certificate, Stop)]
    {
        let connector = tower::service_fn(move |_| {
            type Socket = hyper_util::rt::TokioIo<tokio::net::TcpStream>;
            std::future::ready(Err::<Socket, _>(Error { code, message: "handshake failed" }))
        });
        let client =
            hyper_util::client::legacy::Client::builder(hyper_util::rt::TokioExecutor::new());
        let client = client.build::<_, String>(connector);
        let failure =
            async || client.get(format!("https://{CLOSED}").parse().unwrap()).await.unwrap_err();
        assert_however_wrapped!(transient::hyper, failure().await, expected);
        assert_however_wrapped!(transient::unsent, failure().await, expected);
    }
}
