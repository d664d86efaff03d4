use retry_runtime::retry;

#[retry(attempts = -1)]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
