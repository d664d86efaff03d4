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

mod middleware {
    use crate::prelude::*;
    snippet!("libraries.md", "reqwest-middleware");

    fn layered(web: &Web) -> ClientWithMiddleware {
        web.build(|| client(Policy::new()))
    }

    #[test]
    fn a_get_recovers_its_head() {
        each_http_cut(async |web| {
            let site = web.serve(|_, _| TEXT).await;
            match layered(web).get(&site.url).send().await.unwrap().text().await {
                Ok(text) => assert_eq!(text, TEXT),
                Err(_) => assert_eq!(web.proxy.connections(), 1),
            }
        });
    }

    #[test]
    fn a_post_is_never_sent_twice() {
        each_http_cut(async |web| {
            let site = web.serve(|_, _| StatusCode::NO_CONTENT).await;
            let result = layered(web).post(&site.url).body(TEXT).send().await;
            let sent = site.requests().await.len();
            assert!(sent == 1 || (sent == 0 && result.is_err()), "{sent} times, and {result:?}");
        });
    }

    #[test]
    fn a_post_is_sent_again_if_it_could_not_connect() {
        uncut_http(async |web| {
            // It holds the port, and does not listen.
            let down = tokio::net::TcpSocket::new_v4().unwrap();
            down.bind(([127, 0, 0, 1], 0).into()).unwrap();
            let post = layered(web).post(format!("http://{}", down.local_addr().unwrap()));
            let recording = retry_runtime::testing::record(post.body(TEXT).send()).await;
            assert!(recording.output.unwrap_err().is_connect());
            assert_eq!(recording.waits.len(), 2);
        });
    }

    #[test]
    fn the_method_and_the_status_decide_and_the_last_response_comes_back() {
        let cases = [
            ("GET", 503, 3),
            ("PUT", 503, 3),
            ("GET", 404, 1),
            ("POST", 429, 3),
            ("POST", 503, 1),
            ("PATCH", 500, 1),
            ("POST", 307, 1),
        ];
        for (method, status, times) in cases {
            uncut_http(async |web| {
                let site = web
                    .serve(move |_, _| ([("location", "/moved")], refusal(status, 30, TEXT)))
                    .await;
                let request = layered(web).request(method.parse().unwrap(), &site.url).body(TEXT);
                let response = request.send().await.unwrap();
                assert_eq!(response.status(), status);
                assert_eq!(response.text().await.unwrap(), TEXT);
                let requests = site.requests().await;
                assert_eq!(requests.len(), times, "{method} {status}");
                assert!(requests.iter().all(|request| request.body == TEXT));
                assert!(times == 1 || site.first_gap().await >= Duration::from_secs(30));
            });
        }
    }

    #[test]
    fn a_body_that_cannot_be_cloned_is_sent_once() {
        uncut_http(async |web| {
            let site = web.serve(|_, _| refusal(503, 0, "")).await;
            let body =
                reqwest::Body::wrap_stream(futures::stream::iter([std::io::Result::Ok(TEXT)]));
            assert_eq!(layered(web).put(&site.url).body(body).send().await.unwrap().status(), 503);
            let bodies: Vec<_> = site.requests().await.into_iter().map(|put| put.body).collect();
            assert_eq!(bodies, [TEXT]);
        });
    }
}

mod websocket {
    use futures::{SinkExt, StreamExt};

    use crate::prelude::*;
    use crate::process::in_own_process;
    use crate::proxy::Proxy;
    snippet!("libraries.md", "tungstenite");

    /// A server that answers one message with the same, and then hangs up without a word.
    async fn echo(proxy: &Proxy) -> String {
        let (listener, address) = listen().await;
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(async move {
                    let mut socket = tokio_tungstenite::accept_async(socket).await.ok()?;
                    let message = socket.next().await?.ok()?;
                    socket.send(message).await.ok()
                });
            }
        });
        format!("ws://{}", proxy.to(address).await)
    }

    #[test]
    fn the_handshake_recovers() {
        each_cut(async |proxy| drop(connect(&echo(proxy).await).await.unwrap()));
    }

    #[test]
    fn a_connection_that_is_lost_later_is_transient() {
        uncut(async |proxy| {
            let mut socket = connect(&echo(proxy).await).await.unwrap();
            socket.send(TEXT.into()).await.unwrap();
            assert_eq!(socket.next().await.unwrap().unwrap(), TEXT.into());
            assert_eq!(classify(&socket.next().await.unwrap().unwrap_err()), Decision::Retry);
        });
    }

    #[test]
    fn a_503_is_waited_out_and_a_401_is_final() {
        uncut_http(async |web| {
            let site = web.serve(|_, earlier| refusal([503, 401][earlier], 30, "")).await;
            let error = connect(&site.url.replace("http", "ws")).await.unwrap_err();
            assert!(matches!(error, Error::Http(response) if response.status() == 401));
            assert_eq!(site.requests().await.len(), 2);
            assert!(site.first_gap().await >= Duration::from_secs(30));
        });
    }

    #[test]
    fn without_the_recipe_an_event_says_that_the_503_was_not_retried() {
        #[retry(on = transient::hyper)]
        async fn shake_hands(url: &str) -> anyhow::Result<()> {
            tokio_tungstenite::connect_async(url).await?;
            Ok(())
        }
        let output = in_own_process(&[], || {
            tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).init();
            uncut_http(async |web| {
                let site = web.serve(|_, _| refusal(503, 0, "")).await;
                shake_hands(&site.url.replace("http", "ws")).await.unwrap_err();
                assert_eq!(site.requests().await.len(), 1);
            });
        });
        assert!(output.is_none_or(|log| log.contains("DEBUG retry_runtime: not retried")));
    }
}

mod pools {
    use std::io;
    use std::net::SocketAddr;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use crate::prelude::*;
    use crate::proxy::Proxy;

    const WELCOME: &[u8; 7] = b"welcome";
    const LIMIT: Duration = Duration::from_secs(5);

    /// Connects to a server that opens with seven bytes.
    struct Driver(SocketAddr);

    impl Driver {
        async fn of_server(proxy: &Proxy, greeting: &'static [u8]) -> Self {
            let (listener, address) = listen().await;
            tokio::spawn(async move {
                while let Ok((mut socket, _)) = listener.accept().await {
                    _ = socket.write_all(greeting).await;
                }
            });
            Self(proxy.to(address).await)
        }

        async fn log_in(&self) -> io::Result<TcpStream> {
            let (mut socket, mut greeting) = (TcpStream::connect(self.0).await?, [0; 7]);
            socket.read_exact(&mut greeting).await?;
            if greeting == *WELCOME {
                Ok(socket)
            } else {
                Err(io::ErrorKind::PermissionDenied.into())
            }
        }
    }

    /// Asserts that `take` gets the only connection of its pool, though that is busy for longer than `LIMIT`.
    async fn assert_outlasts_a_busy_pool<T>(take: impl AsyncFn() -> Option<T>) {
        let held = take().await.unwrap();
        let (second, ()) = tokio::join!(take(), async {
            tokio::time::sleep(LIMIT + Duration::from_millis(1)).await;
            drop(held);
        });
        assert!(second.is_some());
    }

    mod with_deadpool {
        use deadpool::managed::{Metrics, RecycleResult};

        use super::{Driver, LIMIT, TcpStream, WELCOME, assert_outlasts_a_busy_pool, io};
        use crate::prelude::*;
        snippet!("libraries.md", "deadpool");

        impl Manager for Driver {
            type Type = TcpStream;
            type Error = io::Error;

            async fn create(&self) -> io::Result<TcpStream> {
                self.log_in().await
            }

            async fn recycle(&self, _: &mut TcpStream, _: &Metrics) -> RecycleResult<io::Error> {
                Ok(())
            }
        }

        fn pool(driver: Driver) -> Pool<Driver> {
            let builder = Pool::builder(driver).max_size(1).runtime(deadpool::Runtime::Tokio1);
            builder.wait_timeout(Some(LIMIT)).create_timeout(Some(LIMIT)).build().unwrap()
        }

        #[test]
        fn it_recovers_and_outlasts_a_busy_pool() {
            each_cut(async |proxy| {
                let pool = pool(Driver::of_server(proxy, WELCOME).await);
                assert_outlasts_a_busy_pool(async || connection(&pool).await.ok()).await;
            });
        }

        #[test]
        fn a_refused_login_is_final() {
            uncut(async |proxy| {
                let pool = pool(Driver::of_server(proxy, b"go away").await);
                assert!(matches!(connection(&pool).await, Err(PoolError::Backend(_))));
                assert_eq!(proxy.connections(), 1);
            });
        }
    }

    mod with_bb8 {
        use super::{Driver, LIMIT, TcpStream, WELCOME, assert_outlasts_a_busy_pool, io};
        use crate::prelude::*;
        snippet!("libraries.md", "bb8");

        impl ManageConnection for Driver {
            type Connection = TcpStream;
            type Error = io::Error;

            async fn connect(&self) -> io::Result<TcpStream> {
                // bb8 would wait on a silent connection for ever.
                tokio::time::timeout(LIMIT, self.log_in()).await?
            }

            async fn is_valid(&self, _: &mut TcpStream) -> io::Result<()> {
                Ok(())
            }

            fn has_broken(&self, _: &mut TcpStream) -> bool {
                false
            }
        }

        fn pool(driver: Driver) -> Pool<Driver> {
            Pool::builder().max_size(1).connection_timeout(LIMIT).build_unchecked(driver)
        }

        #[test]
        fn it_recovers_and_outlasts_a_busy_pool() {
            each_cut(async |proxy| {
                let pool = pool(Driver::of_server(proxy, WELCOME).await);
                assert_outlasts_a_busy_pool(async || connection(&pool).await.ok()).await;
            });
        }

        #[test]
        fn a_refused_login_shows_as_a_timeout() {
            uncut(async |proxy| {
                let pool = pool(Driver::of_server(proxy, b"go away").await);
                assert!(matches!(connection(&pool).await, Err(RunError::TimedOut)));
            });
        }
    }
}

mod reports {
    use crate::prelude::*;

    /// Asserts that `get` recovers from each cut, waits a 503 out, and takes a 404 for final.
    fn assert_classifies(get: impl AsyncFn(&reqwest::Client, &str) -> Option<String> + Sync) {
        each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            assert_eq!(get(&web.client(), &site.url).await.unwrap(), TEXT);
        });
        uncut_http(async |web| {
            let site = web.serve(|_, earlier| refusal([503, 404][earlier], 30, "")).await;
            assert_eq!(get(&web.client(), &site.url).await, None);
            assert_eq!(site.requests().await.len(), 2);
            assert!(site.first_gap().await >= Duration::from_secs(30));
        });
    }

    mod with_eyre_and_miette {
        retry_snippet::snippet!("libraries.md", "eyre and miette");

        #[test]
        fn miette_classifies() {
            super::assert_classifies(async |client, url| get(client, url).await.ok());
        }

        #[test]
        fn eyre_needs_nothing() {
            #[retry(timeout = "10s", on = transient::reqwest)]
            async fn get(client: &reqwest::Client, url: &str) -> eyre::Result<String> {
                Ok(client.get(url).send().await?.check_status()?.text().await?)
            }
            super::assert_classifies(async |client, url| get(client, url).await.ok());
        }
    }

    mod with_error_stack {
        retry_snippet::snippet!("libraries.md", "error-stack");

        #[test]
        fn it_classifies() {
            super::assert_classifies(async |client, url| get(client, url).await.ok());
        }
    }
}
