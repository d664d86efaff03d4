//! "Recipes".

mod fall_back {
    use crate::prelude::*;
    snippet!("recipes.md", "Fall back");

    #[test]
    fn it_recovers_or_falls_back_from_silence() {
        let answers = each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            let answer = rates(&web.client(), &site.url, "cached").await;
            let is_silent = web.proxy.broken_by() == Some(Break::Silence);
            assert_eq!(answer, if is_silent { "cached" } else { TEXT });
            is_silent
        });
        assert!(answers.contains(&true) && answers.contains(&false));
    }
}

mod fail_over {
    use crate::prelude::*;
    snippet!("recipes.md", "Fail over across replicas");

    fn replica(url: &str) -> Replica {
        Replica { url: url.into(), breaker: Breaker::new() }
    }

    #[test]
    fn the_next_replica_answers() {
        each_http_cut(async |web| {
            let sites = [web.serve(|_, _| TEXT).await, web.serve(|_, _| TEXT).await];
            let replicas = [replica(&sites[0].url), replica(&sites[1].url)];
            assert_eq!(get(&replicas, &web.client(), "/").await.unwrap(), TEXT);
            assert!(sites[0].requests().await.len() <= 1);
        });
    }

    #[test]
    fn a_replica_that_is_down_is_passed_over() {
        const CALLS: usize = 60;
        uncut_http(async |web| {
            let (down, up) =
                (web.serve(|_, _| refusal(503, 0, "")).await, web.serve(|_, _| TEXT).await);
            let (replicas, client) = ([replica(&down.url), replica(&up.url)], web.client());
            for _ in 0..CALLS {
                assert_eq!(get(&replicas, &client, "/").await.unwrap(), TEXT);
            }
            assert!(down.requests().await.len() < CALLS);
        });
    }
}

mod hedge {
    use crate::prelude::*;
    snippet!("recipes.md", "Hedge a read");

    #[test]
    fn it_recovers_without_waiting_for_its_timeout() {
        each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            let (client, started) = (web.client(), tokio::time::Instant::now());
            assert_eq!(get(&client, &site.url).await.unwrap(), TEXT);
            assert!(started.elapsed() < Duration::from_secs(2));
        });
    }
}

mod hold {
    use crate::prelude::*;
    snippet!("recipes.md", "One `Retry-After` holds back all callers");

    /// One test, since all calls share a `static` breaker, and the hold would refuse the others.
    #[test]
    fn it_recovers_and_one_429_holds_back_other_calls() {
        each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            assert_eq!(get(&web.client(), &site.url).await.unwrap(), TEXT);
        });
        uncut_http(async |web| {
            let site = web
                .serve(|_, earlier| match earlier {
                    0 => refusal(429, 30, ""),
                    _ => TEXT.into_response(),
                })
                .await;
            let client = web.client();
            let (first, second) = tokio::join!(get(&client, &site.url), async {
                tokio::time::sleep(Duration::from_secs(10)).await;
                get(&client, &site.url).await
            });
            assert_eq!(first.unwrap(), TEXT);
            let refusal = second.unwrap_err().downcast::<retry_runtime::Interrupted>().unwrap();
            assert_eq!(refusal, retry_runtime::Interrupted::CircuitOpen);
            assert!(site.first_gap().await >= Duration::from_secs(30));
        });
    }
}

mod token {
    use crate::prelude::*;
    snippet!("recipes.md", "Refresh a token on 401");

    async fn get_with(web: &Web, token: Option<String>) -> String {
        let site = web
            .serve(|request, _| match (request.path.as_str(), request.header("authorization")) {
                ("/login", _) => "fresh".into_response(),
                (_, Some("Bearer fresh")) => TEXT.into_response(),
                _ => refusal(401, 0, ""),
            })
            .await;
        let mut api = Api { http: web.client(), login_url: format!("{}/login", site.url), token };
        api.get(&site.url).await.unwrap()
    }

    #[test]
    fn the_login_and_the_read_recover() {
        each_cut_over(Protocol::Http1, async |web| assert_eq!(get_with(web, None).await, TEXT));
    }

    #[test]
    fn a_stale_token_is_replaced() {
        uncut_http(async |web| assert_eq!(get_with(web, Some("stale".into())).await, TEXT));
    }

    #[test]
    fn a_refused_login_ends_the_call() {
        uncut_http(async |web| {
            let site = web.serve(|_, _| refusal(401, 0, "")).await;
            let mut api = Api { http: web.client(), login_url: site.url.clone(), token: None };
            assert!(matches!(api.get(&site.url).await, Err(ApiError::Login(_))));
            assert_eq!(site.requests().await.len(), 1);
        });
    }
}

mod quota {
    use crate::prelude::*;
    snippet!("recipes.md", "A 429 that says the quota is spent");

    #[test]
    fn a_spent_quota_is_final() {
        uncut_http(async |web| {
            let body = r#"{"error": {"code": "insufficient_quota"}}"#;
            let site = web.serve(move |_, _| refusal(429, 1, body)).await;
            let error = complete(&web.client(), &site.url).await.unwrap_err();
            assert_eq!(error.to_string(), "the quota is spent");
            assert_eq!(site.requests().await.len(), 1);
        });
    }

    #[test]
    fn another_429_is_waited_out_though_its_body_breaks_off() {
        let checked = each_cut_over(Protocol::Http1, async |web| {
            let site = web
                .serve(|_, earlier| match earlier {
                    0 => refusal(429, 50, r#"{"error": {"code": "rate_limit_exceeded"}}"#),
                    _ => TEXT.into_response(),
                })
                .await;
            assert_eq!(complete(&web.client(), &site.url).await.unwrap(), TEXT);
            if web.has_received_status() {
                assert!(site.first_gap().await >= Duration::from_secs(50));
            }
            web.has_received_status()
        });
        assert!(checked.contains(&true));
    }

    #[test]
    fn a_401_is_final_though_its_body_breaks_off() {
        each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| refusal(401, 0, TEXT)).await;
            let error = complete(&web.client(), &site.url).await.unwrap_err();
            assert_eq!(error.downcast::<StatusError>().unwrap().status(), 401);
            assert!(!web.has_received_status() || site.requests().await.len() == 1);
        });
    }
}

mod grpc {
    use tonic::transport::{Server, server::TcpIncoming};
    use tonic_health::pb::health_check_response::ServingStatus;

    use crate::prelude::*;
    snippet!("recipes.md", "gRPC");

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
    snippet!("recipes.md", "ureq");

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
    snippet!("recipes.md", "redis");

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
