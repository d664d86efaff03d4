#![allow(unused)]
use retry_runtime::retry;
use std::io::Result;

#[retry] async fn makes<F: Future<Output = Result<()>>>(mut make: impl FnMut() -> F) -> Result<()> { make().await }
#[retry] async fn awaits(mut work: impl AsyncFnMut() -> Result<()>) -> Result<()> { work().await }

fn main() {}
