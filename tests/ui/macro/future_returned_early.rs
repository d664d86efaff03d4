use retry_runtime::retry;

#[retry]
fn fetch(cached: bool) -> futures::future::BoxFuture<'static, Result<u8, ()>> {
    if cached {
        return fetch(false);
    }
    Box::pin(async { Ok(1) })
}

fn main() {
    let _ = fetch;
}
