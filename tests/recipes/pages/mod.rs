//! A file for each page, and in it a module for each snippet.

mod client;
mod config;
mod handlers;
mod http;
mod libraries;
mod others;
mod recipes;
mod safety;
#[cfg(unix)]
mod transactions;
mod workers;
