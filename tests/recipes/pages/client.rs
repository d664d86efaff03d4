//! "Write a client".

use crate::prelude::*;
use crate::web::Site;

snippet!("client.md", "Write a client");

fn client(web: &Web, site: &Site) -> Client {
    web.build(|| Client::new(site.url.clone(), Policy::new()))
}

#[test]
fn a_note_recovers() {
    each_http_cut(async |web| {
        let site = web.serve(|_, _| TEXT).await;
        assert_eq!(client(web, &site).note(1).await.unwrap(), TEXT);
    });
}

#[test]
fn an_export_recovers_with_no_timeout() {
    each_http_cut(async |web| {
        let site = web.serve(|_, _| TEXT).await;
        assert_eq!(client(web, &site).export().await.unwrap(), TEXT);
    });
}

#[test]
fn a_note_is_never_added_twice() {
    each_http_cut(async |web| {
        let site = web.serve(|_, _| StatusCode::CREATED).await;
        let result = client(web, &site).add_note(TEXT).await;
        let added = site.requests().await.len();
        assert!(added == 1 || (added == 0 && result.is_err()), "{added} notes, and {result:?}");
    });
}

#[test]
fn a_pooled_http2_connection_that_breaks_is_replaced() {
    for by in [Break::Silence, Break::Close, Break::Reset] {
        uncut(async |proxy| {
            let web = Web { proxy: proxy.clone(), protocol: Protocol::Http2 };
            let site = web.serve(|_, _| TEXT).await;
            let client = client(&web, &site);
            client.note(1).await.unwrap();
            proxy.cut_next_request(by);
            assert_eq!(client.note(2).await.unwrap(), TEXT);
            assert_eq!(proxy.connections(), 2);
        });
    }
}

#[test]
fn a_redirect_is_an_error() {
    uncut_http(async |web| {
        for status in REDIRECTS {
            let status = StatusCode::from_u16(status).unwrap();
            let site = web.serve(move |_, _| (status, [("location", "/moved")], "Moved")).await;
            let client = client(web, &site);
            assert!(matches!(client.note(1).await, Err(Error::Redirected(_))));
            assert!(matches!(client.export().await, Err(Error::Redirected(_))));
            assert!(matches!(client.add_note(TEXT).await, Err(Error::Redirected(_))));
            assert_eq!(site.requests().await.len(), 3);
        }
    });
}
