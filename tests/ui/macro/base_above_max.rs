use retry_runtime::retry;

#[retry(base = "10s", max = "5s")]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
