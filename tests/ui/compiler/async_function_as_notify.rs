use retry_runtime::retry;

async fn alert(_: u32, _: &std::io::Error, _: std::time::Duration) {}

#[retry(notify = alert)]
async fn fetch() -> std::io::Result<u8> {
    Ok(1)
}

fn main() {
    let _ = fetch;
}
