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

    #[test]
    fn it_falls_back_from_a_hang_only_if_its_deadline_is_the_shorter() {
        #[retry(attempts = 1, deadline = allowed)]
        async fn page(web: &Web, url: &str, allowed: Duration) -> anyhow::Result<String> {
            Ok(rates(&web.client(), url, "cached").await)
        }
        for (millis, expected) in [(3000, Some("cached")), (300, None)] {
            uncut_http(async |web| {
                let site = web.serve(|_, _| TEXT).await;
                web.proxy.cut_next_request(Break::Silence);
                let page = page(web, &site.url, Duration::from_millis(millis)).await;
                assert_eq!(page.ok().as_deref(), expected);
            });
        }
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
        assert_reads(Protocol::Http1, get);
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

    /// Each of these has a `static` breaker of its own.
    mod crowd {
        use crate::prelude::*;
        snippet!("recipes.md", "One `Retry-After` holds back all callers");

        #[test]
        fn all_calls_that_wait_the_hold_out_succeed() {
            const CALLS: usize = 20;
            uncut_http(async |web| {
                let site = web
                    .serve(|_, earlier| {
                        (earlier >= CALLS).then_some(TEXT).ok_or_else(|| refusal(429, 1, ""))
                    })
                    .await;
                let client = web.client();
                let calls = (0..CALLS).map(|_| get(&client, &site.url));
                assert_eq!(futures::future::try_join_all(calls).await.unwrap(), [TEXT; CALLS]);
                assert_eq!(site.requests().await.len(), 2 * CALLS);
            });
        }
    }

    mod permanent {
        use crate::prelude::*;
        snippet!("recipes.md", "One `Retry-After` holds back all callers");

        #[test]
        fn a_404_holds_nobody_back() {
            uncut_http(async |web| {
                let site = web.serve(|_, _| refusal(404, 30, "")).await;
                get(&web.client(), &site.url).await.unwrap_err();
                assert!(!API.is_open());
            });
        }
    }
}

mod permits {
    use crate::prelude::*;
    snippet!("recipes.md", "Limit the calls at once");

    #[test]
    fn it_recovers() {
        each_http_cut(async |web| {
            let site = web.serve(|_, _| TEXT).await;
            assert_eq!(get(&web.client(), &site.url, &Semaphore::new(1)).await.unwrap(), TEXT);
        });
    }

    #[test]
    fn ten_minutes_in_the_queue_cost_no_attempt() {
        uncut_http(async |web| {
            let site =
                web.serve(|_, earlier| refusal([503, 503, 503, 503, 200][earlier], 0, TEXT)).await;
            let (client, permits) = (web.client(), Semaphore::new(1));
            let held = permits.acquire().await.unwrap();
            let (answer, ()) = tokio::join!(get(&client, &site.url, &permits), async {
                tokio::time::sleep(Duration::from_secs(600)).await;
                assert!(site.requests().await.is_empty());
                drop(held);
            });
            assert_eq!(answer.unwrap(), TEXT);
        });
    }

    #[test]
    fn the_permit_is_held_during_a_request_and_free_during_a_wait() {
        static PERMITS: Semaphore = Semaphore::const_new(1);
        uncut_http(async |web| {
            let site = web
                .serve(|_, earlier| {
                    assert_eq!(PERMITS.available_permits(), 0);
                    refusal([429, 200, 200][earlier], 30, TEXT)
                })
                .await;
            let (client, first, second) =
                (web.client(), site.url.clone() + "/first", site.url.clone() + "/second");
            tokio::try_join!(biased; get(&client, &first, &PERMITS), get(&client, &second, &PERMITS)).unwrap();
            let paths: Vec<_> =
                site.requests().await.into_iter().map(|request| request.path).collect();
            assert_eq!(paths, ["/first", "/second", "/first"]);
        });
    }
}

mod streamed {
    use crate::prelude::*;
    snippet!("recipes.md", "Stream an answer");

    const EVENTS: [&str; 3] = ["first", "zwölf €", "and then the last of the three events"];
    const BODY: &str =
        ": ping\n\ndata: first\n\ndata: zwölf €\n\ndata: and then the last of the three events\n\n";

    /// A frame for each event, since HTTP/2 passes on no part of one.
    fn frames() -> impl Stream<Item = std::io::Result<&'static str>> {
        stream::iter(BODY.split_inclusive("\n\n").map(Ok))
    }

    /// The events that were passed on, and whether the stream ended well.
    async fn read(web: &Web, url: &str) -> (Vec<String>, bool) {
        let mut events = answer(&web.client(), url).await.unwrap().boxed();
        let mut passed_on = Vec::new();
        while let Some(event) = events.next().await {
            let Ok(event) = event else { return (passed_on, false) };
            passed_on.push(event.data.unwrap());
        }
        (passed_on, true)
    }

    #[test]
    fn it_is_retried_until_its_first_event_and_never_after() {
        for protocol in [Protocol::Http1, Protocol::Http2] {
            let ended_well = each_cut_over(protocol, async |web| {
                let site = web.serve(|_, _| axum::body::Body::from_stream(frames())).await;
                let (events, has_ended_well) = read(web, &site.url).await;
                assert!(!events.is_empty());
                assert_eq!(events, EVENTS[..events.len()]);
                if has_ended_well {
                    assert_eq!(events, EVENTS);
                } else {
                    assert_eq!(site.requests().await.len(), 1);
                }
                has_ended_well
            });
            assert!(ended_well.contains(&true) && ended_well.contains(&false));
        }
    }

    #[test]
    fn an_answer_that_ends_ahead_of_its_first_event_is_retried() {
        uncut_http(async |web| {
            let bodies = ["", ": ping\n\n", "data: fir", BODY];
            let site = web.serve(move |_, earlier| refusal(200, 0, bodies[earlier])).await;
            assert_eq!(read(web, &site.url).await, (EVENTS.map(String::from).into(), true));
        });
    }
}

mod batch {
    use std::sync::{Arc, Mutex};

    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use crate::pages::safety;
    use crate::prelude::*;
    use crate::web::Site;
    snippet!("recipes.md", "Send again only what failed");

    type Written = Arc<Mutex<Vec<u64>>>;

    /// `is_full` gets an ID, and how often that has been sent before.
    async fn store(web: &Web, is_full: fn(u64, u64) -> bool) -> (Site, Written) {
        let written = Written::default();
        let (log, tries) = (written.clone(), Arc::new(Mutex::new(BTreeMap::<u64, u64>::new())));
        let site = web
            .serve(move |request, _| {
                let items: BTreeMap<u64, String> = serde_json::from_str(&request.body).unwrap();
                let (mut tries, mut refused) = (tries.lock().unwrap(), Vec::new());
                for id in items.into_keys() {
                    let earlier = tries.entry(id).or_default();
                    if is_full(id, *earlier) {
                        refused.push(id);
                    } else {
                        log.lock().unwrap().push(id);
                    }
                    *earlier += 1;
                }
                ([("connection", "close")], axum::Json(refused))
            })
            .await;
        (site, written)
    }

    fn items(ids: std::ops::Range<u64>) -> BTreeMap<u64, String> {
        ids.map(|id| (id, "item".into())).collect()
    }

    fn each_once(written: &Written) -> BTreeSet<u64> {
        let written = written.lock().unwrap();
        let distinct: BTreeSet<_> = written.iter().copied().collect();
        assert_eq!(distinct.len(), written.len(), "an item was written twice");
        distinct
    }

    #[test]
    fn nearly_all_of_100_batches_get_through_on_one_budget() {
        const SIZE: u64 = 50;
        uncut_http(async |web| {
            let three_in_ten =
                |id, earlier| StdRng::seed_from_u64(id << 8 | earlier).random_bool(0.3);
            let (site, written) = store(web, three_in_ten).await;
            let (client, budget) = (web.build(safety::build_client), Budget::new());
            let mut batches: Vec<_> =
                (0..100).map(|batch| items(batch * SIZE..(batch + 1) * SIZE)).collect();
            let calls = batches.iter_mut().map(|items| write(&client, &site.url, &budget, items));
            let succeeded = futures::future::join_all(calls).await.into_iter().flatten().count();
            println!("{succeeded} of 100 batches succeeded");
            assert!(succeeded >= 95, "{succeeded}");
            let left: BTreeSet<_> = batches.into_iter().flat_map(BTreeMap::into_keys).collect();
            assert_eq!(each_once(&written), &(0..100 * SIZE).collect() - &left);
        });
    }

    #[test]
    fn no_item_is_written_twice_or_dropped_unwritten() {
        each_http_cut(async |web| {
            let (site, written) = store(web, |id, earlier| earlier < id).await;
            let mut left = items(0..3);
            let result =
                write(&web.build(safety::build_client), &site.url, &Budget::new(), &mut left).await;
            web.proxy.settle().await;
            let written = each_once(&written);
            assert!((0..3).all(|id| written.contains(&id) || left.contains_key(&id)));
            assert_eq!(result.is_ok(), left.is_empty());
        });
    }

    #[test]
    fn an_item_that_is_always_refused_is_left_to_the_caller() {
        uncut_http(async |web| {
            let (site, written) = store(web, |id, _| id == 1).await;
            let mut left = items(0..3);
            let result =
                write(&web.build(safety::build_client), &site.url, &Budget::new(), &mut left).await;
            assert!(result.unwrap_err().is::<Unwritten>());
            assert_eq!((each_once(&written), left), ([0, 2].into(), items(1..2)));
            assert_eq!(site.requests().await.len(), 5);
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
        assert_waits_out_a_cut_429(r#"{"error": {"code": "rate_limit_exceeded"}}"#, complete);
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
