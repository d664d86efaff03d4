//! "Call an HTTP API". The cuts of its first snippet are in `comparison.rs`.

mod first_snippet {
    use crate::prelude::*;
    use crate::web::first_snippet::read;

    #[test]
    fn it_waits_as_long_as_the_server_asks() {
        uncut_http(async |web| {
            let site = web
                .serve(|_, earlier| {
                    (earlier > 0).then_some(TEXT).ok_or_else(|| refusal(503, 30, ""))
                })
                .await;
            assert_eq!(read(&web.client(), &site.url).await.unwrap(), TEXT);
            assert!(site.first_gap().await >= Duration::from_secs(30));
        });
    }
}

mod keep_the_message {
    use crate::prelude::*;
    snippet!("http.md", "Keep the server's message");

    #[test]
    fn it_recovers() {
        assert_reads(Protocol::Http1, get);
        assert_reads(Protocol::Http2, get);
    }

    #[test]
    fn a_429_is_waited_out_though_its_body_breaks_off() {
        assert_waits_out_a_cut_429(TEXT, get);
    }

    #[test]
    fn a_401_is_final_though_its_body_breaks_off() {
        let checked = each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| refusal(401, 0, TEXT)).await;
            let error = get(&web.client(), &site.url).await.unwrap_err();
            let ApiError::Rejected { source, body } = error else { panic!("{error:?}") };
            assert_eq!(source.status(), 401);
            let is_cut_in_body = web.proxy.has_cut() && web.has_received_status();
            if is_cut_in_body {
                assert_eq!(site.requests().await.len(), 1);
            } else {
                assert_eq!(body, TEXT);
            }
            is_cut_in_body
        });
        assert!(checked.contains(&true));
    }
}

mod last_response {
    use crate::prelude::*;
    snippet!("http.md", "Other clients");

    #[test]
    fn it_recovers_the_head_and_leaves_the_body_to_the_caller() {
        each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            match get(&web.client(), &site.url).await.unwrap().text().await {
                Ok(text) => assert_eq!(text, TEXT),
                Err(_) => assert!(web.has_received_status()),
            }
        });
    }

    #[test]
    fn it_returns_the_last_failure_whole() {
        uncut_http(async |web| {
            let site = web.serve(|_, _| refusal(503, 0, TEXT)).await;
            let response = get(&web.client(), &site.url).await.unwrap();
            assert_eq!(response.status(), 503);
            assert_eq!(response.text().await.unwrap(), TEXT);
            assert_eq!(site.requests().await.len(), 3);
        });
    }
}
