//! `transient::tonic`.

use std::net::SocketAddr;

use futures::stream::BoxStream;
use retry_runtime::Decision::{Retry, Stop};
use retry_runtime::{Interrupted, retry, transient};
use tokio::sync::mpsc;
use tonic::transport::{Channel, Server};
use tonic::{Code, Request, Response, Status};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};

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
