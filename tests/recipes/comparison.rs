//! The manual's read and write on each protocol, beside reqwest-retry on the same cuts.
//!
//! `CUTS=all cargo test --features native --test recipes comparison -- --nocapture` prints the
//! table of the HTTP page.

use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};

use crate::prelude::*;
use crate::web::first_snippet;

snippet!("safety.md", "A request that must not run twice");

const PROTOCOLS: &[Protocol] = &[
    Protocol::Http1,
    Protocol::Http2,
    #[cfg(feature = "native")]
    Protocol::Http2OverTls,
];

/// As in the manual's functions.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The default strategy, with the attempts and waits of the manual's functions.
fn with_reqwest_retry(client: reqwest::Client) -> ClientWithMiddleware {
    let policy = ExponentialBackoff::builder()
        .retry_bounds(Duration::from_millis(200), Duration::from_secs(5))
        .build_with_max_retries(4);
    ClientBuilder::new(client).with(RetryTransientMiddleware::new_with_policy(policy)).build()
}

#[derive(PartialEq)]
enum Read {
    Recovered,
    LostBeforeBody,
    LostInBody,
}

#[test]
fn no_read_is_lost() {
    for &protocol in PROTOCOLS {
        let ours = each_cut_over(protocol, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            assert_eq!(first_snippet::read(&web.client(), &site.url).await.unwrap(), TEXT);
        });
        let theirs = each_cut_over(protocol, async |web| {
            let site = web.serve(|_, _| TEXT).await;
            let request = with_reqwest_retry(web.client()).get(&site.url).timeout(TIMEOUT);
            let Ok(response) = request.send().await else { return Read::LostBeforeBody };
            let Ok(text) = response.text().await else { return Read::LostInBody };
            assert_eq!(text, TEXT);
            Read::Recovered
        });
        let count = |outcome| theirs.iter().filter(|read| **read == outcome).count();
        println!(
            "GET, {protocol:?}: #[retry] lost 0 of {}; reqwest-retry lost {} of {}, {} in the body",
            ours.len(),
            theirs.len() - count(Read::Recovered),
            theirs.len(),
            count(Read::LostInBody),
        );
        assert!(count(Read::Recovered) < theirs.len(), "the manual's comparison is out of date");
    }
}

struct Write {
    is_ok: bool,
    times: usize,
}

async fn post(web: &Web, send: impl AsyncFn(reqwest::Client, &str) -> bool) -> Write {
    let site = web.serve(|_, _| StatusCode::NO_CONTENT).await;
    let is_ok = send(web.build(client), &site.url).await;
    let requests = site.requests().await;
    assert!(requests.iter().all(|request| request.body == TEXT));
    assert!(!is_ok || !requests.is_empty(), "a success, and nothing was sent");
    Write { is_ok, times: requests.len() }
}

#[test]
fn no_write_is_repeated() {
    let repeated = |writes: &[Write]| writes.iter().filter(|write| write.times > 1).count();
    let failed = |writes: &[Write]| writes.iter().filter(|write| !write.is_ok).count();
    for &protocol in PROTOCOLS {
        let ours = each_cut_over(protocol, async |web| {
            let send =
                async |client, url: &str| send_email(&client, url, TEXT.into()).await.is_ok();
            let write = post(web, send).await;
            assert!(write.times <= 1, "sent {} times", write.times);
            write
        });
        let theirs = each_cut_over(protocol, async |web| {
            let send = async |client, url: &str| {
                let request = with_reqwest_retry(client).post(url).body(TEXT).timeout(TIMEOUT);
                request.send().await.is_ok()
            };
            post(web, send).await
        });
        for (name, writes) in [("#[retry]", &ours), ("reqwest-retry", &theirs)] {
            println!(
                "POST, {protocol:?}: {name} repeated {} of {}, and returned an error for {}",
                repeated(writes),
                writes.len(),
                failed(writes),
            );
        }
        if protocol == Protocol::Http1 {
            assert!(repeated(&theirs) > 0, "the manual's comparison is out of date");
        }
    }
}
