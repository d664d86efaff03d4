#![allow(unused)]
use retry_runtime::retry;
use std::io::{Read, Result};

fn send<T>(_: T) -> Result<()> { Ok(()) }

#[retry] fn iterator(items: impl Iterator<Item = u8>) -> Result<()> { send(items) }
#[retry] fn adapted(items: impl Iterator<Item = u8>) -> Result<u8> { Ok(items.sum()) }
#[retry] fn collection<I: IntoIterator>(items: I) -> Result<()> { send(items) }
#[retry] async fn stream(items: impl futures::Stream + Send) -> Result<()> { send(items) }
#[retry] fn reader(mut source: impl Read) -> Result<usize> { source.read(&mut [0]) }
#[retry] fn callback(work: impl FnOnce() -> Result<()>) -> Result<()> { work() }

fn main() {}
