//! "Is this safe to retry?". The cuts of `send_email` are in `comparison.rs`.

use std::collections::BTreeSet;

use crate::prelude::*;
use crate::web::Site;

snippet!("safety.md", "A request that must not run twice");

pub fn build_client() -> reqwest::Result<reqwest::Client> {
    client()
}

async fn redirect(web: &Web, status: u16) -> Site {
    web.serve(move |_, _| (StatusCode::from_u16(status).unwrap(), [("location", "/moved")])).await
}

/// What a server that honours keys would have done: each path and key once.
async fn operations(site: &Site) -> Vec<(String, String)> {
    let mut distinct = BTreeSet::new();
    for request in site.requests().await {
        distinct.insert((request.path.clone(), request.header("idempotency-key").unwrap().into()));
    }
    distinct.into_iter().collect()
}

#[test]
fn an_email_that_is_redirected_is_an_error() {
    uncut_http(async |web| {
        for status in REDIRECTS {
            let site = redirect(web, status).await;
            let error = send_email(&web.build(client), &site.url, TEXT.into()).await.unwrap_err();
            assert!(error.to_string().contains(&status.to_string()), "{error}");
            assert_eq!(site.requests().await.len(), 1);
        }
    });
}

#[test]
fn an_email_is_sent_again_after_a_429_and_not_after_a_503() {
    uncut_http(async |web| {
        let site = web.serve(|_, earlier| refusal([429, 503][earlier], 0, "")).await;
        send_email(&web.build(client), &site.url, TEXT.into()).await.unwrap_err();
        assert_eq!(site.requests().await.len(), 2);
    });
}

mod keys {
    use super::{client, operations, redirect};
    use crate::prelude::*;
    snippet!("safety.md", "Idempotency keys");

    #[test]
    fn a_charge_recovers_and_is_made_once() {
        each_http_cut(async |web| {
            let site = web.serve(|_, _| StatusCode::NO_CONTENT).await;
            charge(&web.build(client), &site.url).await.unwrap();
            assert_eq!(operations(&site).await.len(), 1);
        });
    }

    #[test]
    fn a_charge_that_is_still_running_is_asked_for_again() {
        uncut_http(async |web| {
            let site = web.serve(|_, earlier| refusal([409, 200][earlier], 0, "")).await;
            charge(&web.build(client), &site.url).await.unwrap();
            assert_eq!((site.requests().await.len(), operations(&site).await.len()), (2, 1));
        });
    }

    #[test]
    fn a_redirect_is_an_error() {
        uncut_http(async |web| {
            for status in REDIRECTS {
                let site = redirect(web, status).await;
                charge(&web.build(client), &site.url).await.unwrap_err();
                assert_eq!(site.requests().await.len(), 1);
            }
        });
    }
}

mod nested_keys {
    use super::{client, operations, redirect};
    use crate::prelude::*;
    snippet!("safety.md", "Keys in nested functions");

    #[test]
    fn a_check_out_recovers_and_takes_each_step_once() {
        each_http_cut(async |web| {
            let site = web.serve(|_, _| StatusCode::NO_CONTENT).await;
            check_out(&web.build(client), &site.url).await.unwrap();
            let paths: Vec<_> = operations(&site).await.into_iter().map(|(path, _)| path).collect();
            assert_eq!(paths, ["/charge", "/ship"]);
        });
    }

    #[test]
    fn a_check_out_that_starts_again_keeps_its_keys() {
        uncut_http(async |web| {
            let statuses = [200, 503, 503, 503, 200, 200];
            let site = web.serve(move |_, earlier| refusal(statuses[earlier], 0, "")).await;
            check_out(&web.build(client), &site.url).await.unwrap();
            assert_eq!((site.requests().await.len(), operations(&site).await.len()), (6, 2));
        });
    }

    #[test]
    fn a_redirect_is_an_error() {
        uncut_http(async |web| {
            for status in REDIRECTS {
                let site = redirect(web, status).await;
                check_out(&web.build(client), &site.url).await.unwrap_err();
                assert_eq!(site.requests().await.len(), 1);
            }
        });
    }
}
