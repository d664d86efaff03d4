use retry_runtime::retry;

#[retry]
async fn fetch(batch: Vec<u8>) -> std::io::Result<u8> {
    Ok(batch.pop().unwrap())
}

fn main() {
    let _ = fetch;
}
