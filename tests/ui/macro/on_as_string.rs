use retry_runtime::retry;

#[retry(on = "is_transient")]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
