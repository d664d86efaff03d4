use retry_runtime::retry;

#[retry(when = |a, b| true, attempts = 2)]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
