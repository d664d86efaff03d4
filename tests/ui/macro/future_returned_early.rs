use retry_runtime::retry;

#[retry]
fn fetch(cached: bool) -> futures::future::BoxFuture<'static, Result<u8, ()>> {
    if cached {
        return Box::pin(async { tokio::try_join!(fetch(false), fetch(false)).map(|_| 2) });
    }
    Box::pin(async { Ok(1) })
}

fn main() {
    let _ = fetch;
}
