use retry_runtime::retrying;

struct Down;
struct Failed;

impl From<Down> for Failed {
    fn from(_: Down) -> Self {
        Self
    }
}

async fn count() -> Result<usize, Down> {
    Ok(0)
}

async fn untyped() -> Result<usize, Failed> {
    let next = retrying!(attempts = 3, async { Ok(count().await? + 1) }).await?;
    Ok(next)
}

async fn not_an_error() -> Result<usize, Failed> {
    retrying!(async { Ok(count().await? + 1) }).await
}

fn main() {
    drop((untyped(), not_an_error()));
}
