use retry_runtime::retry;

#[retry(attempts = count)]
async fn fetch(count: &str) -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
