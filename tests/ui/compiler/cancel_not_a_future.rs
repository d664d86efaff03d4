use retry_runtime::retry;

#[retry(cancel = token)]
async fn fetch(token: &tokio_util::sync::CancellationToken) -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
