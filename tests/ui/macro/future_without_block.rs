use retry_runtime::retry;

#[retry]
fn fetch() -> impl Future<Output = Result<u8, ()>> {
    std::future::ready(Ok(1))
}

fn main() {
    let _ = fetch;
}
