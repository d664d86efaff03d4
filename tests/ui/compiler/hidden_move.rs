use retry_runtime::retry;

#[derive(Clone)]
struct Request;

impl Request {
    async fn send(self) -> std::io::Result<u8> {
        Ok(1)
    }
}

#[retry]
async fn fetch(request: Request) -> std::io::Result<u8> {
    request.send().await
}

fn main() {
    let _ = fetch;
}
