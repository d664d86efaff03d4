use retry_runtime::retry;

#[retry(attempts = 5)]
async fn fetch() -> std::io::Result<u8> {
    Ok("a")
}

fn main() {
    let _ = fetch;
}
