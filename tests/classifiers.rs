//! `transient::*`, on real errors from real sockets, however they are wrapped.

use std::error::Error;
use std::fmt;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode};
use retry_runtime::Decision::{self, Retry, RetryAfter, Stop};
use retry_runtime::{CheckStatus, Interrupted, retry, testing, transient};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

#[derive(Debug, thiserror::Error)]
enum Wrapper<E: Error + 'static> {
    #[error("wrapped")]
    Sourced(#[source] E),
    #[error(transparent)]
    Transparent(E),
    #[error("unlinked: {0}")]
    Unlinked(E),
    #[error(transparent)]
    Anyhow(anyhow::Error),
}

/// Asserts the decision for a fresh `$error` in each wrapping.
macro_rules! assert_however_wrapped {
    ($classifier:path, $error:expr, $expected:expr) => {{
        use Wrapper::{Anyhow, Sourced, Transparent, Unlinked};
        let decisions = [
            $classifier(&$error),
            $classifier(&anyhow::Error::new($error).context("while saving")),
            $classifier(&Box::<dyn Error>::from($error)),
            $classifier(&Box::<dyn Error + Send + Sync>::from($error)),
            $classifier(&$error as &dyn Error),
            $classifier(&Arc::new($error)),
            $classifier(&(Arc::new($error) as Arc<dyn Error + Send + Sync>)),
            $classifier(&io::Error::other($error)),
            $classifier(&Sourced($error)),
            $classifier(&Transparent($error)),
            $classifier(&Unlinked($error)),
            $classifier(&Transparent(Transparent($error))),
            $classifier(&anyhow::Error::new(Transparent($error)).context("while saving")),
            $classifier(&Box::<dyn Error>::from(Transparent($error))),
            $classifier(&Anyhow::<io::Error>($error.into())),
        ];
        assert_eq!(decisions, [$expected; 15], "{:?}", $error);
    }};
}

#[test]
fn io_errors_are_judged_by_kind() {
    use ErrorKind::*;
    let passing =
        [ConnectionRefused, ConnectionReset, BrokenPipe, TimedOut, UnexpectedEof, WouldBlock];
    let lasting = [NotFound, PermissionDenied, InvalidData, InvalidInput, Other];
    for (kinds, expected) in [(&passing[..], Retry), (&lasting[..], Stop)] {
        for &kind in kinds {
            assert_however_wrapped!(transient::io, io::Error::from(kind), expected);
            assert_however_wrapped!(transient::io, io::Error::new(kind, "a \"message\""), expected);
        }
    }
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert_however_wrapped!(
        transient::io,
        std::net::TcpStream::connect(closed).unwrap_err(),
        Retry
    );
    assert_however_wrapped!(
        transient::io,
        io::Read::read_exact(&mut io::empty(), &mut [0]).unwrap_err(),
        Retry
    );
    assert_however_wrapped!(transient::io, std::fs::read("no such file").unwrap_err(), Stop);
}

#[tokio::test(start_paused = true)]
async fn timeouts_pass_and_other_interruptions_do_not() {
    let elapsed = || tokio::time::timeout(Duration::ZERO, std::future::pending::<()>());
    assert_however_wrapped!(transient::io, elapsed().await.unwrap_err(), Retry);
    assert_however_wrapped!(transient::io, Interrupted::TimedOut, Retry);
    assert_however_wrapped!(transient::reqwest, Interrupted::TimedOut, Retry);
    assert_however_wrapped!(transient::reqwest, io::Error::from(Interrupted::TimedOut), Retry);
    assert_however_wrapped!(transient::io, Interrupted::Cancelled, Stop);
    assert_however_wrapped!(transient::reqwest, Interrupted::CircuitOpen, Stop);
}

#[tokio::test(start_paused = true)]
async fn a_report_of_timeouts_passes() {
    #[retry(timeout = "1s", cancel = tokio::time::sleep(stop), report)]
    async fn hung(stop: Duration) -> Result<(), retry_runtime::RetryError<io::Error>> {
        std::future::pending().await
    }
    assert_however_wrapped!(transient::io, hung(Duration::MAX).await.unwrap_err(), Retry);
    assert_however_wrapped!(transient::io, hung(Duration::ZERO).await.unwrap_err(), Stop);
}

#[test]
fn text_in_an_error_cannot_pass_for_a_cause() {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}{1}")]
    struct Rejected(char, String);
    let text = r#"" Kind(TimedOut) os error 111 source: TimedOut kind: Status(503) \"#;
    assert_however_wrapped!(transient::reqwest, Rejected('"', text.into()), Stop);
    assert_eq!(transient::reqwest(&anyhow::anyhow!(text)), Stop);
}

#[test]
fn a_transparent_error_is_found_behind_a_debug_that_prints_display() {
    #[derive(thiserror::Error)]
    #[error(transparent)]
    struct Pretty(io::Error);
    impl fmt::Debug for Pretty {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{self}")
        }
    }
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert_eq!(transient::io(&Pretty(std::net::TcpStream::connect(closed).unwrap_err())), Retry);
}

fn decide(status: u16, headers: &[(&'static str, &str)]) -> Decision {
    let headers: HeaderMap<http::HeaderValue> = headers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.as_bytes().try_into().unwrap()))
        .collect();
    transient::http(StatusCode::from_u16(status).unwrap(), &headers)
}

fn after(millis: u64) -> Decision {
    RetryAfter(Duration::from_millis(millis))
}

#[test]
fn six_statuses_pass() {
    let passing: Vec<_> = (100..1000).filter(|status| decide(*status, &[]) == Retry).collect();
    assert_eq!(passing, [408, 429, 500, 502, 503, 504]);
    assert_eq!(decide(403, &[("retry-after", "5")]), Stop);
}

#[test]
fn retry_after_is_read_in_every_form() {
    let sent = ("date", "Sun, 06 Nov 1994 08:49:00 GMT");
    let huge = "9".repeat(400);
    let cases = [
        ("120", after(120_000)),
        (" 0.5\t", after(500)),
        ("Sun, 06 Nov 1994 08:49:37 GMT", after(37_000)),
        ("Sunday, 06-Nov-94 08:49:37 GMT", after(37_000)),
        ("Sun Nov  6 08:49:37 1994", after(37_000)),
        ("sun, 06 NOV 1994 08:49:37 gmt", after(37_000)),
        ("99999999999999999999999", RetryAfter(Duration::MAX)),
        (&huge, RetryAfter(Duration::MAX)),
    ];
    for (value, expected) in cases {
        assert_eq!(decide(503, &[sent, ("retry-after", value)]), expected, "{value}");
    }
    for value in ["", "0", "-5", "soon", "NaN", "inf", "1,5", "é", "Sun, 06 Nov 1994 08:48:00 GMT"]
    {
        assert_eq!(decide(503, &[sent, ("retry-after", value)]), Retry, "{value}");
    }
    assert_eq!(decide(429, &[("retry-after", "2"), ("retry-after-ms", "1500")]), after(1500));
    assert_eq!(decide(429, &[("retry-after", "2"), ("retry-after-ms", "x")]), after(2000));
    assert_eq!(decide(429, &[("retry-after", "2"), ("retry-after", "9")]), after(9000));
}

#[test]
fn a_date_is_measured_from_our_clock_if_the_server_sent_none() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let decision = decide(503, &[("date", "garbled"), ("retry-after", &in_an_hour)]);
    assert!(matches!(decision, RetryAfter(hint) if (3000..=3600).contains(&hint.as_secs())));
}

/// A server that answers every request with `reply` and hangs up. With none, it never answers.
async fn serve(reply: Option<&'static str>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let mut unanswered = Vec::new();
        while let Ok((mut socket, _)) = listener.accept().await {
            _ = socket.read(&mut [0; 4096]).await;
            match reply {
                Some(reply) => _ = socket.write_all(reply.as_bytes()).await,
                None => unanswered.push(socket),
            }
        }
    });
    url
}

fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0)
}

async fn failure(client: &reqwest::Client, url: &str) -> reqwest::Error {
    let get = async { client.get(url).send().await?.error_for_status()?.json::<u8>().await };
    get.await.unwrap_err()
}

#[tokio::test]
async fn reqwest_errors_are_judged_by_their_cause() {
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
    }
    let closed = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    assert_however_wrapped!(
        transient::reqwest,
        failure(&client, &format!("http://{closed}")).await,
        Retry
    );
    assert_however_wrapped!(transient::reqwest, failure(&client, "not a url").await, Stop);
}

#[tokio::test]
async fn reqwest_timeouts_lookups_and_http2_hangups_pass() {
    struct NoNames;
    impl reqwest::dns::Resolve for NoNames {
        fn resolve(&self, _: reqwest::dns::Name) -> reqwest::dns::Resolving {
            Box::pin(async { Err(io::Error::other("temporary failure").into()) })
        }
    }
    let cases = [
        (client().timeout(Duration::from_millis(5)), serve(None).await),
        (client().dns_resolver(NoNames), "http://localhost".into()),
        (client().http2_prior_knowledge(), serve(Some("")).await),
    ];
    for (client, url) in cases {
        let client = client.build().unwrap();
        assert_however_wrapped!(transient::reqwest, failure(&client, &url).await, Retry);
    }
}

#[cfg(feature = "tls")]
#[tokio::test]
async fn a_bad_certificate_is_permanent() {
    use tokio_rustls::rustls::ServerConfig;
    use tokio_rustls::rustls::crypto::aws_lc_rs;
    use tokio_rustls::rustls::pki_types::PrivateKeyDer;

    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.into()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            _ = acceptor.accept(socket).await;
        }
    });
    let client = client().tls_certs_only([]).build().unwrap();
    assert!(format!("{:?}", failure(&client, &url).await).contains("InvalidCertificate"));
    assert_however_wrapped!(transient::reqwest, failure(&client, &url).await, Stop);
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
    assert_eq!(limited.to_string(), "HTTP status 429 Too Many Requests");
    assert_however_wrapped!(transient::reqwest, limited.clone(), after(2500));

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
