use retry_runtime::retry;

#[retry(breaker, deadline = "1s")]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
