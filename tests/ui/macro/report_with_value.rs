use retry_runtime::retry;

#[retry(report = true)]
async fn fetch() -> Result<u8, retry_runtime::RetryError<()>> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
