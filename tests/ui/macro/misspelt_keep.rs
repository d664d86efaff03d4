use retry_runtime::retry;

#[retry(kep(count))]
async fn fetch(mut count: impl FnMut() -> u8) -> std::io::Result<u8> {
    Ok(count())
}

fn main() {
    let _ = fetch(|| 1);
}
