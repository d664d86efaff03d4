use retry_runtime::retry;

const BREAKER: retry_runtime::Breaker = retry_runtime::Breaker::new();

#[retry(breaker = BREAKER)]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
