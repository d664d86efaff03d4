//! reqwest over TLS, directly and through a proxy.

use std::sync::Arc;

use retry_runtime::Decision::{Retry, Stop};
use retry_runtime::transient;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::http_clients::serve_socks;
use crate::{CLOSED, listen, serve};

/// A server with a certificate that nobody trusts. It flips one bit in the record of each reply.
async fn serve_tls() -> String {
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.into()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let Ok(mut stream) = acceptor.accept(socket).await else { continue };
            _ = stream.read(&mut [0; 4096]).await;
            let ((mut socket, mut session), mut record) = (stream.into_inner(), Vec::new());
            std::io::Write::write_all(&mut session.writer(), b"HTTP/1.1 204 Fine\r\n\r\n").unwrap();
            session.write_tls(&mut record).unwrap();
            *record.last_mut().unwrap() ^= 1;
            _ = socket.write_all(&record).await;
        }
    });
    format!("https://{address}")
}

/// The same tests for each TLS stack and version of reqwest.
macro_rules! stacks {
    ($($module:ident: $reqwest:ident $stack:ident),*) => {$(
        mod $module {
            use ::$reqwest as reqwest;

            use super::*;

            fn client() -> reqwest::ClientBuilder {
                reqwest::Client::builder().no_proxy().$stack()
            }

            async fn check(client: reqwest::ClientBuilder, url: &str, expected: [retry_runtime::Decision; 2]) {
                let client = client.build().unwrap();
                let failure = async || client.get(url).send().await.unwrap_err();
                assert_however_wrapped!(transient::reqwest, failure().await, expected[0]);
                assert_however_wrapped!(transient::unsent, failure().await, expected[1]);
            }

            #[tokio::test]
            async fn a_bad_certificate_is_permanent() {
                check(client(), &serve_tls().await, [Stop; 2]).await;
            }

            #[tokio::test]
            async fn a_flipped_bit_after_the_handshake_passes() {
                check(client().danger_accept_invalid_certs(true), &serve_tls().await, [Retry, Stop]).await;
            }

            #[tokio::test]
            async fn a_hang_up_during_the_handshake_passes() {
                check(client(), &serve(Some("")).await.replace("http", "https"), [Retry; 2]).await;
            }

            #[tokio::test]
            async fn a_socks_proxy_that_cannot_connect_passes() {
                let (forbidden, no_host, refused) = (2, 4, 5);
                for (reply, expected) in [(no_host, Retry), (refused, Retry), (forbidden, Stop)] {
                    let proxy = reqwest::Proxy::all(serve_socks(reply).await).unwrap();
                    check(client().proxy(proxy), &format!("https://{CLOSED}"), [expected; 2]).await;
                }
            }

            #[tokio::test]
            async fn a_proxy_that_fails_passes_unless_it_wants_a_password() {
                for (reply, expected) in [("", Retry), ("HTTP/1.1 503 Busy\r\n\r\n", Retry), ("HTTP/1.1 407 Who\r\n\r\n", Stop)] {
                    let proxy = reqwest::Proxy::all(serve(Some(reply)).await).unwrap();
                    check(client().proxy(proxy), &format!("https://{CLOSED}"), [expected; 2]).await;
                }
            }
        }
    )*};
}
stacks!(rustls: reqwest tls_backend_rustls, native: reqwest tls_backend_native, old: reqwest_012 use_native_tls);
