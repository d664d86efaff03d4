use retry_runtime::retrying;

fn send(_: String) -> std::io::Result<()> {
    Ok(())
}

fn main() {
    let text = String::new();
    retrying!(|| send(text)).unwrap();
}
