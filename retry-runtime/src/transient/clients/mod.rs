//! The errors that we know: one file for each client, with its types, shapes and codes.

pub(super) mod http;
mod hyper;
mod io;
mod own;
mod reqwest;
mod sqlx;
mod tls;
mod tonic;

use std::error::Error;

pub(super) use self::own::by_own;
pub(super) use self::sqlx::hides_database;
use super::chain::Link;
use super::clue::{Clue, Reading};
use super::shape::Shape;

pub(super) fn by_type(link: &Link) -> Option<Clue> {
    #[cfg(feature = "reqwest")]
    if let Some(error) = link.downcast_ref() {
        return Some(reqwest::by_type(error));
    }
    #[cfg(feature = "tonic")]
    if let Some(status) = link.downcast_ref() {
        return Some(tonic::by_type(status));
    }
    link.downcast_ref().map(io::by_type)
}

/// Whether every part of an error with this name is to be read.
pub(super) fn is_known(name: &str) -> bool {
    [own::NAMES, io::NAMES, reqwest::NAMES, hyper::NAMES, tls::NAMES, tonic::NAMES, sqlx::NAMES]
        .iter()
        .any(|names| names.contains(&name))
}

/// `shape` is a part of `link`. `in_client` says that a client of HTTP or gRPC gave it as its cause.
pub(super) fn by_shape<'a>(
    shape: &'a Shape,
    link: &dyn Error,
    in_client: bool,
) -> Option<Reading<'a>> {
    own::by_shape(shape)
        .or_else(|| io::by_shape(shape, link))
        .or_else(|| reqwest::by_shape(shape, link, in_client))
        .or_else(|| hyper::by_shape(shape, in_client))
        .or_else(|| tls::by_shape(shape, in_client))
        .or_else(|| tonic::by_shape(shape, in_client))
        .or_else(|| sqlx::by_shape(shape, link))
}

/// The error whose whole text this is.
pub(super) fn by_text(text: &str) -> Option<Clue> {
    io::by_text(text)
        .or_else(|| reqwest::by_text(text))
        .or_else(|| tonic::by_text(text))
        .or_else(|| sqlx::by_text(text))
}
