use retry_runtime::retry;

#[retry]
pub struct Client {
    retries: u8,
}

#[retry]
impl Client {
    fn fetch(&self) -> Result<u8, ()> {
        Ok(self.retries)
    }
}

fn main() {
    let _ = Client { retries: 1 }.fetch();
}
