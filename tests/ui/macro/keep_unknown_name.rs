use retry_runtime::retry;

#[retry(keep(bufer))]
async fn fetch(buffer: &mut Vec<u8>) -> std::io::Result<u8> {
    Ok(buffer[0])
}

fn main() {
    let _ = fetch;
}
