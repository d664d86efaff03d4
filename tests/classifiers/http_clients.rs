//! reqwest, old and new, and plain hyper, over HTTP/1 and HTTP/2.

use std::io;
use std::time::Duration;

use h2::Reason;
use retry_runtime::Decision::{Retry, Stop};
use retry_runtime::{CheckStatus, retry, testing, transient};

use crate::{CLOSED, after, listen, serve};

/// An HTTP/2 server that resets every stream with `reason`. With none, it reads and never answers.
async fn serve_http2(reason: Option<Reason>) -> String {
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
