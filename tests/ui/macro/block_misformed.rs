use retry_runtime::retrying;

async fn send() -> std::io::Result<()> {
    Ok(())
}

async fn misformed() -> std::io::Result<()> {
    retrying!(attempts = 3, send()).await?;
    retrying!(attempts = 3, || async { send().await }).await?;
    retrying!(attempts = 3, async || send().await).await?;
    retrying!(async { send().await }, attempts = 3).await?;
    retrying!(|| std::fs::remove_file("lock"), attempts = 3)?;
    retrying!(attempts = 3, |attempt| std::fs::remove_file("lock"))?;
    retrying!(attemps = 3, async { send().await }).await?;
    retrying!(timeout = "1s", || std::fs::remove_file("lock"))?;
    retrying!(keep(queue), async { send().await }).await
}

fn main() {
    drop(misformed());
}
