use retry_runtime::retry;

#[retry]
async fn fetch(file: std::fs::File) -> std::io::Result<String> {
    std::io::read_to_string(file)
}

fn main() {
    let _ = fetch;
}
