use retry_runtime::retry;

#[retry]
fn fetch(mut file: std::fs::File) -> std::io::Result<()> {
    std::io::Write::write_all(&mut file, b"data")
}

fn main() {
    let _ = fetch;
}
