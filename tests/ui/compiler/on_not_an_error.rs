use retry_runtime::retry;

#[retry(on = retry_runtime::transient::io)]
async fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
