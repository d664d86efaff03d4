use retry_runtime::retry;

async fn refresh() -> std::io::Result<()> {
    Ok(())
}

#[retry(notify = async |_, _, _| refresh().await)]
async fn fetch() -> std::io::Result<()> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
