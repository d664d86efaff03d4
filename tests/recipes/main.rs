//! Runs the snippets of the README and the manual against real servers, over connections that break.
//!
//! `cargo test` takes a sample of the cuts, and `CUTS=all` takes them all.
//!
//! To add a recipe, give it a module in its page's file:
//!
//! ```ignore
//! mod fall_back {
//!     use crate::prelude::*;
//!     snippet!("recipes.md", "Fall back");
//!
//!     #[test]
//!     fn it_recovers() {
//!         assert_reads(Protocol::Http1, async |client, url| anyhow::Ok(rates(client, url, "").await));
//!     }
//! }
//! ```

mod clock;
mod comparison;
mod coverage;
mod cuts;
mod pages;
mod process;
mod proxy;
#[cfg(unix)]
mod servers;
#[cfg(feature = "native")]
mod tls;
mod web;

mod prelude {
    pub use std::time::Duration;

    pub use axum::response::IntoResponse;
    pub use http::StatusCode;
    pub use retry_snippet::snippet;

    pub use crate::cuts::{all_cuts, each_cut, uncut};
    pub use crate::proxy::{Break, listen};
    pub use crate::web::{
        Protocol, REDIRECTS, TEXT, Web, assert_reads, assert_waits_out_a_cut_429, each_cut_over,
        each_http_cut, refusal, uncut_http,
    };
}
