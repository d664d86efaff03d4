//! `transient::tonic`.

use std::net::SocketAddr;
use std::time::Duration;

use futures::stream::BoxStream;
use retry_runtime::Decision::{Retry, Stop};
use retry_runtime::{Breaker, Interrupted, retry, transient};
use tokio::sync::mpsc;
use tonic::transport::{Channel, Server};
use tonic::{Code, Request, Response, Status};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tonic_types::{ErrorDetails, StatusExt};

use crate::http_clients::serve_http2;
use crate::{CLOSED, after, listen};

#[test]
fn a_status_is_judged_by_its_code_and_its_pushback() {
    let cases = [
        (Code::Unavailable, None, Retry),
        (Code::Unavailable, Some(" 250"), after(250)),
        (Code::Unavailable, Some("-1"), Stop),
        (Code::Unavailable, Some("soon"), Stop),
        (Code::ResourceExhausted, None, Stop),
        (Code::ResourceExhausted, Some("250"), after(250)),
        (Code::InvalidArgument, Some("250"), Stop),
        (Code::Unknown, None, Stop),
        (Code::DeadlineExceeded, None, Stop),
    ];
    for (code, pushback, expected) in cases {
        let mut status = Status::new(code, "grpc-retry-pushback-ms: 9");
        status.metadata_mut().insert("other", "a: b".parse().unwrap());
        pushback
            .map(|it| status.metadata_mut().insert("grpc-retry-pushback-ms", it.parse().unwrap()));
        assert_however_wrapped!(transient::tonic, status.clone(), expected);
    }
    assert_however_wrapped!(
        transient::tonic,
        Status::from_error(Interrupted::TimedOut.into()),
        Retry
    );
    assert_however_wrapped!(
        transient::tonic,
        Status::from_error(Interrupted::Cancelled.into()),
        Stop
    );
}

/// With a sender, it reports each call and never answers.
struct Service(Option<mpsc::UnboundedSender<()>>);

#[tonic::async_trait]
impl Health for Service {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        _: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        if let Some(called) = &self.0 {
            called.send(()).unwrap();
            std::future::pending::<()>().await;
        }
        Ok(Response::new(HealthCheckResponse { status: 1 }))
    }

    async fn watch(
        &self,
        _: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        Err(Status::unimplemented(""))
    }
}

/// Serves on a runtime of its own, so that shutting that down closes every connection.
fn start(listener: &std::net::TcpListener, service: Service) -> tokio::runtime::Runtime {
    let (runtime, listener) =
        (tokio::runtime::Runtime::new().unwrap(), listener.try_clone().unwrap());
    runtime.spawn(async {
        let incoming = tonic::transport::server::TcpIncoming::from(
            tokio::net::TcpListener::from_std(listener).unwrap(),
        );
        Server::builder()
            .add_service(HealthServer::new(service))
            .serve_with_incoming(incoming)
            .await
    });
    runtime
}

fn client(address: SocketAddr) -> HealthClient<Channel> {
    HealthClient::new(Channel::from_shared(format!("http://{address}")).unwrap().connect_lazy())
}

#[tokio::test]
async fn a_call_survives_a_restart_of_its_server() {
    #[retry(attempts = 10, base = "10ms", on = |status| {
        assert_however_wrapped!(transient::tonic, status.clone(), Retry);
        transient::tonic(status)
    })]
    async fn check(mut client: HealthClient<Channel>) -> Result<i32, Status> {
        Ok(client.check(HealthCheckRequest::default()).await?.into_inner().status)
    }
    let (listener, address) = listen().await;
    let (listener, (called, mut was_called)) =
        (listener.into_std().unwrap(), mpsc::unbounded_channel());
    let first = start(&listener, Service(Some(called)));
    let restart = async {
        was_called.recv().await;
        tokio::task::spawn_blocking(|| drop(first)).await.unwrap();
        start(&listener, Service(None))
    };
    let (status, second) = tokio::join!(check(client(address)), restart);
    second.shutdown_background();
    assert_eq!(status.unwrap(), 1);
}

#[tokio::test]
async fn a_server_that_is_down_passes() {
    let status =
        client(CLOSED.parse().unwrap()).check(HealthCheckRequest::default()).await.unwrap_err();
    assert_however_wrapped!(transient::tonic, status.clone(), Retry);
    let connect = async || {
        Channel::from_shared(format!("http://{CLOSED}")).unwrap().connect().await.unwrap_err()
    };
    assert_however_wrapped!(transient::tonic, connect().await, Retry);
}

#[test]
fn retry_info_is_waited_out() {
    let cases = [
        (Code::ResourceExhausted, 7000, after(7000)),
        (Code::Unavailable, 34_092, after(34_092)),
        (Code::Aborted, 10, after(10)),
        (Code::InvalidArgument, 7000, Stop),
    ];
    for (code, millis, expected) in cases {
        let mut details = ErrorDetails::with_retry_info(Some(Duration::from_millis(millis)));
        details.add_quota_failure_violation("a \"project\"", "C:\\\0\t\r\n, é");
        let mut status = Status::with_error_details(code, "see the backtrace", details);
        status.metadata_mut().insert("x-trace-id", "1".parse().unwrap());
        assert_however_wrapped!(transient::tonic, status.clone(), expected);
        status.metadata_mut().insert("grpc-retry-pushback-ms", "-1".parse().unwrap());
        assert_however_wrapped!(transient::tonic, status.clone(), Stop);
    }
    let garbled = Status::with_details(Code::ResourceExhausted, "", vec![0xff; 9].into());
    assert_however_wrapped!(transient::tonic, garbled.clone(), Stop);
}

/// An HTTP/2 server that knows no gRPC.
async fn serve_page(status: u16, page: &'static [u8]) -> SocketAddr {
    let (listener, address) = listen().await;
    let status = http::StatusCode::from_u16(status).unwrap();
    let app = axum::Router::new().fallback(async move |_: axum::body::Bytes| (status, page));
    tokio::spawn(async { axum::serve(listener, app).await });
    address
}

async fn failure(mut client: HealthClient<Channel>) -> Status {
    client.check(HealthCheckRequest::default()).await.unwrap_err()
}

#[tokio::test]
async fn a_gateways_page_is_judged_by_its_status() {
    for (status, expected) in
        [(429, Retry), (502, Retry), (503, Retry), (504, Retry), (403, Stop), (200, Stop)]
    {
        let status = failure(client(serve_page(status, b"<html>Sorry</html>").await)).await;
        assert_however_wrapped!(transient::tonic, status.clone(), expected);
        assert_however_wrapped!(transient::unsent, status.clone(), Stop);
    }
}

#[tokio::test]
async fn a_gateways_502_counts_against_the_breaker_even_if_it_is_not_retried() {
    #[retry(on = |_| false, breaker = breaker, interrupted = |why| Status::from_error(why.into()))]
    async fn check(breaker: &Breaker, address: SocketAddr) -> Result<(), Status> {
        Err(failure(client(address)).await)
    }
    let breaker = Breaker::new().opens_at(1, 1);
    let address = serve_page(502, b"<html>Bad Gateway</html>").await;
    assert!(check(&breaker, address).await.is_err() && breaker.is_open());
}

#[tokio::test]
async fn a_response_that_ends_with_no_grpc_status_passes() {
    let half_a_message = &[0, 0, 0, 0, 2, 8];
    for page in [&[][..], half_a_message] {
        let status = failure(client(serve_page(200, page).await)).await;
        assert_however_wrapped!(transient::tonic, status.clone(), Retry);
    }
    assert_however_wrapped!(transient::tonic, Status::internal("a bug"), Stop);
}

#[tokio::test]
async fn a_timeout_of_the_endpoint_and_a_call_for_calm_pass() {
    let silent =
        Channel::from_shared(serve_http2(None).await).unwrap().timeout(Duration::from_millis(10));
    let busy =
        Channel::from_shared(serve_http2(Some(h2::Reason::ENHANCE_YOUR_CALM)).await).unwrap();
    for endpoint in [silent, busy] {
        let status = failure(HealthClient::new(endpoint.connect_lazy())).await;
        assert_however_wrapped!(transient::tonic, status.clone(), Retry);
        assert_however_wrapped!(transient::unsent, status.clone(), Stop);
    }
}
