//! A download from a server that keeps hanging up. Each attempt resumes with `Range`, and so long as
//! the file grows, the attempts never run out.
//!
//! `cargo run --example download`

mod support;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use reqwest::StatusCode;
use retry_runtime::{CheckStatus, retry, transient};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

#[retry(
    base = "20ms",
    on = transient::reqwest,
    progress = file.metadata().map(|it| it.len()).ok(),
    keep(file),
)]
async fn download(client: &reqwest::Client, url: &str, file: &mut File) -> anyhow::Result<()> {
    let range = format!("bytes={}-", file.metadata()?.len());
    let mut response = client.get(url).header("range", range).send().await?.check_status()?;
    anyhow::ensure!(response.status() == StatusCode::PARTIAL_CONTENT, "the server cannot resume");
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
    }
    Ok(())
}

fn content() -> Vec<u8> {
    (0..250_000_u32).flat_map(u32::to_le_bytes).collect()
}

/// Promises the rest of the file, and hangs up after a tenth of it. It never gets past `stall_at`.
async fn serve(listener: TcpListener, stall_at: usize) -> anyhow::Result<()> {
    let content = content();
    let total = content.len();
    loop {
        let (mut lines, mut start) = (BufReader::new(listener.accept().await?.0).lines(), 0);
        while let Some(line) = lines.next_line().await?.filter(|line| !line.is_empty()) {
            if let Some(range) = line.strip_prefix("range: bytes=") {
                start = range.trim_end_matches('-').parse()?;
            }
        }
        let head = format!(
            "HTTP/1.1 206 Partial Content\r\ncontent-range: bytes {start}-{}/{total}\r\ncontent-length: {}\r\n\r\n",
            total - 1,
            total - start,
        );
        let end = (start + total / 10).min(total).min(stall_at);
        lines.into_inner().write_all(&[head.as_bytes(), &content[start..end]].concat()).await?;
    }
}

/// The result of a download to `path`, and what the file then holds.
async fn run(path: &Path, stall_at: usize) -> anyhow::Result<(anyhow::Result<()>, Vec<u8>)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(serve(listener, stall_at));
    let result = download(&support::client()?, &url, &mut File::create(path)?).await;
    let bytes = std::fs::read(path)?;
    std::fs::remove_file(path)?;
    Ok((result, bytes))
}

fn scratch_file() -> std::path::PathBuf {
    std::env::temp_dir().join(format!("retry-download-{}", rand::random::<u64>()))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (result, bytes) = run(&scratch_file(), usize::MAX).await?;
    println!(
        "{} bytes over ten connections, with 3 attempts; intact: {}",
        bytes.len(),
        bytes == content()
    );
    result
}

#[tokio::test]
async fn a_transfer_that_moves_finishes_and_one_that_stalls_gives_up() {
    let (result, bytes) = run(&scratch_file(), usize::MAX).await.unwrap();
    assert!(result.is_ok() && bytes == content());
    let (result, bytes) = run(&scratch_file(), 750_000).await.unwrap();
    assert!(result.is_err() && bytes == content()[..750_000]);
}
