//! "With other libraries". The tests of tokio-postgres are in `transactions.rs`.

mod grpc {
    use tonic::transport::{Server, server::TcpIncoming};
    use tonic_health::pb::health_check_response::ServingStatus;

    use crate::prelude::*;
    snippet!("libraries.md", "gRPC");

    #[test]
    fn it_recovers() {
        each_cut(async |proxy| {
            let (listener, address) = listen().await;
            let (_, health) = tonic_health::server::health_reporter();
            let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
            tokio::spawn(Server::builder().add_service(health).serve_with_incoming(incoming));
            let endpoint = Endpoint::try_from(format!("http://{}", proxy.to(address).await));
            let mut client = HealthClient::new(channel(endpoint.unwrap()));
            let status = check(&mut client, HealthCheckRequest::default()).await.unwrap();
            assert_eq!(status, ServingStatus::Serving as i32);
        });
    }
}

mod with_ureq {
    use retry_runtime::testing::{Recording, record_blocking};

    use crate::prelude::*;
    snippet!("libraries.md", "ureq");

    /// ureq's clock is the real one, so silence takes this long. A busy machine has four more attempts.
    const TIMEOUT: Duration = Duration::from_secs(1);

    async fn call(url: String) -> Recording<anyhow::Result<String>> {
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT));
        let agent = config.build().into();
        tokio::task::spawn_blocking(move || record_blocking(|| get(&agent, &url))).await.unwrap()
    }

    #[test]
    fn it_recovers() {
        each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            assert_eq!(call(site.url).await.output.unwrap(), TEXT);
        });
    }

    #[test]
    fn it_waits_as_long_as_the_server_asks() {
        uncut_http(async |web| {
            let site = web.serve(|_, _| refusal(429, 30, "")).await;
            let waits = call(site.url).await.waits;
            assert!(waits.iter().any(|wait| *wait >= Duration::from_secs(30)), "{waits:?}");
        });
    }
}

#[cfg(unix)]
mod with_redis {
    use crate::prelude::*;
    use crate::servers::Redis;
    snippet!("libraries.md", "redis");

    fn client(address: std::net::SocketAddr) -> redis::Client {
        redis::Client::open(format!("redis://{address}")).unwrap()
    }

    #[test]
    #[ignore = "needs redis-server"]
    fn it_recovers() {
        let server = Redis::start(&[]);
        redis::cmd("SET").arg("key").arg(TEXT).exec(&mut client(server.address)).unwrap();
        each_cut(async |proxy| {
            let client = client(proxy.to(server.address).await);
            assert_eq!(get(&client, "key").await.unwrap().unwrap(), TEXT);
        });
    }

    #[test]
    #[ignore = "needs redis-server"]
    fn a_wrong_password_is_final() {
        let server = Redis::start(&["--requirepass", "right"]);
        uncut(async |proxy| {
            let url = format!("redis://:wrong@{}", proxy.to(server.address).await);
            get(&redis::Client::open(url).unwrap(), "key").await.unwrap_err();
            assert_eq!(proxy.connections(), 1);
        });
    }

    /// This is why the recipe excludes pipelines.
    #[test]
    #[ignore = "needs redis-server"]
    fn a_pipeline_says_wait_and_retry_after_its_first_command_has_run() {
        let server = Redis::start(&[]);
        let mut connection = client(server.address).get_connection().unwrap();
        let mut pipeline = redis::pipe();
        pipeline
            .incr("count", 1)
            .cmd("EVAL")
            .arg("return redis.error_reply('TRYAGAIN later')")
            .arg(0);
        let error = pipeline.exec(&mut connection).unwrap_err();
        assert!(matches!(error.retry_method(), RetryMethod::WaitAndRetry), "{error:?}");
        assert_eq!(redis::cmd("GET").arg("count").query::<u32>(&mut connection).unwrap(), 1);
    }
}
