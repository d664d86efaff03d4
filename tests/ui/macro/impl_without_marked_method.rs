use retry_runtime::retry;

struct Client;

#[retry(attempts = 5)]
impl Client {
    fn retry(&self) -> Result<(), ()> {
        Err(())
    }
}

fn main() {
    let _ = Client.retry();
}
