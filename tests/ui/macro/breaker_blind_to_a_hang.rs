use retry_runtime::retry;

#[retry(breaker, deadline = "1s")]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

#[retry(breaker, deadline = "1s", timeout = "5s")]
async fn fetch_patiently() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = (fetch, fetch_patiently);
}
