use retry_runtime::retry;

#[retry]
const fn fetch() -> Result<u8, ()> {
    Ok(1)
}

fn main() {
    let _ = const { fetch() };
}
