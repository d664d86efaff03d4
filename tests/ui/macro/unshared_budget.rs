use retry_runtime::retry;

#[retry(budget = retry_runtime::Budget::new().capacity(5))]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
