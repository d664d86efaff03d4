use retry_runtime::retrying;

async fn send() -> std::io::Result<()> {
    Ok(())
}

async fn run() -> std::io::Result<()> {
    retrying!(|| send()).await
}

fn main() {
    drop(run());
}
