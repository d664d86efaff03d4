#![deny(unused)]

use retry_runtime::retry;

#[retry]
async fn never_called() -> Result<u8, ()> {
    Ok(1)
}

#[retry]
async fn fetch(unused: String, mut unchanged: String) -> Result<usize, ()> {
    Ok(unchanged.len())
}

fn main() {
    let _ = fetch;
}
