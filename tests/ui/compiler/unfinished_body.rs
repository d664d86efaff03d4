use retry_runtime::retry;

#[retry]
async fn fetch(client: String) -> std::io::Result<u8> {
    client.
}

fn main() {
    let _ = fetch;
}
