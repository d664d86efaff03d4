use retry_runtime::retry;

struct Batcher {
    buffer: Vec<u8>,
}

async fn send(_: Vec<u8>) -> std::io::Result<()> {
    Ok(())
}

impl Batcher {
    #[retry]
    async fn flush(&mut self) -> std::io::Result<()> {
        let batch = std::mem::take(&mut self.buffer);
        send(batch).await?;
        Ok(())
    }
}

fn main() {
    let _ = Batcher { buffer: Vec::new() }.flush();
}
