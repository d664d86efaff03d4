use retry_runtime::retry;

struct ApiError;

#[retry(timeout = "1s", deadline = "5s")]
async fn fetch() -> Result<u8, ApiError> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
