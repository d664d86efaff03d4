//! "Call from a handler".

use axum::body::{Body, to_bytes};
use tokio::time::Instant;
use tower::ServiceExt;

use crate::prelude::*;
use crate::web::Site;

snippet!("handlers.md", "Call from a handler");

/// More than it takes to open a breaker.
const MANY: usize = 40;

fn gateway(web: &Web, sites: &[(&str, &Site)]) -> axum::Router {
    app(
        &web.client(),
        sites.iter().map(|(name, site)| ((*name).into(), site.url.clone())).collect(),
    )
}

async fn ask(app: &axum::Router, name: &str, timeout: Option<&[u8]>) -> (u16, String) {
    let mut request = http::Request::get(format!("/{name}"));
    if let Some(timeout) = timeout {
        request = request.header("x-timeout-ms", timeout);
    }
    let response = app.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap();
    let status = response.status().as_u16();
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    (status, String::from_utf8(body.into()).unwrap())
}

/// A host that takes connections and never answers, on a clock that runs freely.
async fn hung(trial: impl AsyncFnOnce(&axum::Router)) {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        let mut unanswered = Vec::new();
        while let Ok(connection) = listener.accept().await {
            unanswered.push(connection);
        }
    });
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    trial(&app(&client, [("hung".into(), format!("http://{address}"))].into())).await;
}

#[test]
fn it_recovers() {
    each_cut_over(Protocol::Http1, async |web| {
        let site = web.serve(|_, _| TEXT).await;
        assert_eq!(ask(&gateway(web, &[("a", &site)]), "a", None).await, (200, TEXT.into()));
    });
}

#[tokio::test(start_paused = true)]
async fn it_answers_when_the_callers_time_is_up() {
    hung(async |app| {
        let started = Instant::now();
        assert_eq!(ask(app, "hung", Some(b"700")).await.0, 504);
        assert_eq!(started.elapsed(), Duration::from_millis(700));
    })
    .await;
}

#[test]
fn a_huge_time_is_cut_down_to_the_longest() {
    uncut_http(async |web| {
        let site = web.serve(|_, _| refusal(503, 30, "")).await;
        let huge = u64::MAX.to_string();
        assert_eq!(ask(&gateway(web, &[("a", &site)]), "a", Some(huge.as_bytes())).await.0, 502);
        assert_eq!(site.requests().await.len(), 1, "it waited for 30 s");
    });
}

#[test]
fn a_bad_time_no_time_or_an_unknown_host_sends_nothing() {
    uncut_http(async |web| {
        let site = web.serve(|_, _| TEXT).await;
        let app = gateway(web, &[("a", &site)]);
        for bad in [&b""[..], b"-1", b"1.5", b"soon", b"\xff", b"18446744073709551616"] {
            assert_eq!(ask(&app, "a", Some(bad)).await.0, 400, "{bad:?}");
        }
        assert_eq!(ask(&app, "a", Some(b"0")).await.0, 504);
        assert_eq!(ask(&app, "b", None).await.0, 404);
        assert_eq!(web.proxy.connections(), 0);
    });
}

#[test]
fn a_host_that_is_down_is_refused_and_the_other_is_served() {
    uncut_http(async |web| {
        let down = web.serve(|_, _| refusal(503, 30, "")).await;
        let up = web.serve(|_, _| TEXT).await;
        let app = gateway(web, &[("down", &down), ("up", &up)]);
        futures::future::join_all((0..MANY).map(|_| ask(&app, "down", None))).await;
        assert_eq!(ask(&app, "down", None).await.0, 503);
        assert_eq!(ask(&app, "up", None).await, (200, TEXT.into()));
    });
}

#[tokio::test(start_paused = true)]
async fn only_patient_callers_open_the_breaker_of_a_hung_host() {
    hung(async |app| {
        for (millis, afterwards) in [("5", 504), ("2001", 503)] {
            futures::future::join_all((0..MANY).map(|_| ask(app, "hung", Some(millis.as_bytes()))))
                .await;
            assert_eq!(ask(app, "hung", Some(b"5")).await.0, afterwards);
        }
    })
    .await;
}
