use retry_runtime::retry;

#[retry(on = |_| true)]
async fn fetch() -> Option<u8> {
    Some(1)
}

fn main() {
    let _ = fetch;
}
