use retry_runtime::retry;

struct ApiError;

#[retry(timeout = "1s", on = |_| true, report)]
async fn fetch() -> Result<u8, retry_runtime::RetryError<ApiError>> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
