use retry_runtime::retry;

#[retry(timeout = "1s")]
fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
