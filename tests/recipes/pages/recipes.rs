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
