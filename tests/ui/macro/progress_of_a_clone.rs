use retry_runtime::retry;

#[retry(progress = rest.len())]
fn upload(mut rest: &[u8]) -> Result<(), usize> {
    rest = &rest[1..];
    Err(rest.len())
}

fn main() {
    let _ = upload(&[0]);
}
