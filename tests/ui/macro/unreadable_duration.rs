use retry_runtime::retry;

#[retry(timeout = "soon")]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
