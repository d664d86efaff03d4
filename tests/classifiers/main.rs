//! `transient::*`, on real errors from real servers on loopback, however they are wrapped.

use std::error::Error;
use std::time::Duration;

use retry_runtime::Decision;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

#[derive(Debug, thiserror::Error)]
enum Wrapper<E: Error + 'static> {
    #[error("wrapped")]
    Sourced(#[source] E),
    #[error(transparent)]
    Transparent(E),
    #[error(transparent)]
    Named { inner: E },
    #[error(transparent)]
    Labelled { error: E },
    #[error(transparent)]
    Odd { whatever: E },
    #[error("unlinked: {0}")]
    Unlinked(E),
    #[error(transparent)]
    Anyhow(anyhow::Error),
}

#[derive(Debug, snafu::Snafu)]
enum Traced<E: Error + 'static> {
    #[snafu(transparent)]
    Forwarded { source: E, backtrace: snafu::Backtrace },
}

/// An error whose `Debug` prints its `Display`, as many do for the sake of `main`.
#[derive(thiserror::Error)]
enum Pretty<E: Error + 'static> {
    #[error(transparent)]
    Transparent(E),
    #[error("{0}")]
    Body(String),
}

impl<E: Error> std::fmt::Debug for Pretty<E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self}")
    }
}

/// Asserts the decision for a fresh `$error` in each wrapping.
macro_rules! assert_however_wrapped {
    ($classifier:path, $error:expr, $expected:expr) => {{
        use crate::Wrapper::{Anyhow, Named, Sourced, Transparent, Unlinked};
        use std::{error::Error, io, sync::Arc};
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
            $classifier(&Named { inner: $error }),
            $classifier(&Unlinked($error)),
            $classifier(&Transparent(Transparent($error))),
            $classifier(&anyhow::Error::new(Transparent($error)).context("while saving")),
            $classifier(&Box::<dyn Error>::from(Transparent($error))),
            $classifier(&Anyhow::<io::Error>($error.into())),
            $classifier(&crate::Traced::from($error)),
        ];
        assert_eq!(decisions, [$expected; 17], "{:#?}", $error);
    }};
}

mod causes;
mod databases;
mod grpc;
mod http_clients;
mod proof;
mod reading;
mod statuses;
#[cfg(feature = "native")]
mod tls;

fn after(millis: u64) -> Decision {
    Decision::RetryAfter(Duration::from_millis(millis))
}

async fn listen() -> (TcpListener, std::net::SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// An address on loopback where nothing listens. No test's server is given a port this low.
const CLOSED: &str = "127.0.0.1:1";

/// A server that answers every request with `reply` and hangs up. With none, it never answers.
async fn serve(reply: Option<&'static str>) -> String {
    let (listener, address) = listen().await;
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
    format!("http://{address}")
}
