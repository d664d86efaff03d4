use retry_runtime::retry;

#[retry(max_retries = 3)]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
