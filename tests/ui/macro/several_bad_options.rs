use retry_runtime::retry;

#[retry(attempts = 0, delay = "1s", base = 5, jitter = "lots", keep(1), factor = 0)]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
