use retry_runtime::retry;

#[retry(deadline = seconds)]
async fn fetch(seconds: u64) -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
