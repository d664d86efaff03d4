//! A download from a server that keeps hanging up. Each attempt resumes with `Range`, and so long as
//! it gets further, the attempts never run out. If the file changes, the download starts again.
//!
//! `cargo run --example download`

mod support;

use std::fs::File;
use std::io::{Seek, Write};

use anyhow::ensure;
use reqwest::header::{CONTENT_RANGE, ETAG, HeaderValue, IF_RANGE, RANGE};
use retry_runtime::{CheckStatus, retry, transient};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

struct Download {
    file: File,
    /// The strong `ETag` and the size of what `file` is the start of.
    version: Option<(HeaderValue, u64)>,
    /// The most that `file` has held, so that starting again is no progress.
    furthest: u64,
}

#[retry(base = "20ms", on = transient::reqwest, progress = target.furthest, keep(target))]
async fn download(
    client: &reqwest::Client,
    url: &str,
    target: &mut Download,
) -> anyhow::Result<()> {
    let start = target.file.stream_position()?;
    let request = match &target.version {
        None => client.get(url),
        Some((_, size)) if start == *size => return Ok(()),
        Some((etag, _)) => {
            client.get(url).header(RANGE, format!("bytes={start}-")).header(IF_RANGE, etag)
        }
    };
    let mut response = request.send().await?.check_status()?;

    let (status, headers) = (response.status(), response.headers());
    if let (206, Some((etag, size))) = (status.as_u16(), &target.version) {
        let rest = format!("bytes {start}-{}/{size}", size - 1);
        let is_the_rest = headers.get(CONTENT_RANGE).is_some_and(|range| *range == rest);
        ensure!(headers.get(ETAG) == Some(etag), "the server sent part of another version");
        ensure!(is_the_rest, "the server sent another part");
    } else {
        ensure!(status == 200, "the server answered {status}");
        target.file.set_len(0)?;
        target.file.rewind()?;
        let strong_etag = headers.get(ETAG).filter(|etag| etag.as_bytes().starts_with(b"\""));
        target.version = strong_etag.cloned().zip(response.content_length());
    }

    while let Some(chunk) = response.chunk().await? {
        target.file.write_all(&chunk)?;
        target.furthest = target.furthest.max(target.file.stream_position()?);
    }
    if let Some((_, size)) = target.version {
        ensure!(target.file.stream_position()? == size, "the server sent another length");
    }
    Ok(())
}

const SIZE: usize = 1_000_000;

fn content(version: u8) -> Vec<u8> {
    (0..u32::MAX).flat_map(u32::to_le_bytes).map(|byte| byte ^ version).take(SIZE).collect()
}

/// What the server does besides hanging up.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(test), allow(dead_code, reason = "the tests use them all"))]
enum Fault {
    /// The file is replaced after the first request.
    Changes,
    /// The same, and the server takes no notice of `If-Range`.
    ChangesAndIgnoresIfRange,
    /// Each part starts one byte too early.
    StartsEarly,
    /// It never gets past half of the file.
    Stalls,
}

/// Promises the rest of the file, and hangs up after a tenth of it.
async fn serve(listener: TcpListener, fault: Fault) -> anyhow::Result<()> {
    let mut version = 1;
    loop {
        let etag = format!("\"{version}\"");
        let mut lines = BufReader::new(listener.accept().await?.0).lines();
        let (mut range, mut is_current) = (None, true);
        while let Some(line) = lines.next_line().await?.filter(|line| !line.is_empty()) {
            if let Some(start) = line.strip_prefix("range: bytes=") {
                range = Some(start.trim_end_matches('-').parse::<usize>()?);
            } else if let Some(asked) = line.strip_prefix("if-range: ") {
                is_current = asked == etag || fault == Fault::ChangesAndIgnoresIfRange;
            }
        }

        let (start, status) = match range {
            Some(asked) if is_current => {
                let start = if fault == Fault::StartsEarly { asked - 1 } else { asked };
                let range = format!("bytes {start}-{}/{SIZE}", SIZE - 1);
                (start, format!("206 Partial Content\r\ncontent-range: {range}"))
            }
            _ => (0, "200 OK".into()),
        };
        let length = SIZE - start;
        let head = format!("HTTP/1.1 {status}\r\netag: {etag}\r\ncontent-length: {length}\r\n\r\n");
        let end = (start + SIZE / 10).min(if fault == Fault::Stalls { SIZE / 2 } else { SIZE });
        let reply = [head.as_bytes(), &content(version)[start..end]].concat();
        _ = lines.into_inner().write_all(&reply).await;

        if matches!(fault, Fault::Changes | Fault::ChangesAndIgnoresIfRange) {
            version = 2;
        }
    }
}

/// The result of a download to a scratch file, and what that file then holds.
async fn run(fault: Fault) -> anyhow::Result<(anyhow::Result<()>, Vec<u8>)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(serve(listener, fault));

    let path = std::env::temp_dir().join(format!("retry-download-{}", rand::random::<u64>()));
    let mut target = Download { file: File::create_new(&path)?, version: None, furthest: 0 };
    let result = download(&support::client()?, &url, &mut target).await;
    drop(target);
    let bytes = std::fs::read(&path)?;
    std::fs::remove_file(path)?;
    Ok((result, bytes))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (result, bytes) = run(Fault::Changes).await?;
    println!(
        "{} bytes over eleven connections, with 3 attempts; all of the new version: {}",
        bytes.len(),
        bytes == content(2)
    );
    result
}

#[tokio::test]
async fn a_file_that_changes_is_fetched_anew() {
    let (result, bytes) = run(Fault::Changes).await.unwrap();
    assert!(result.is_ok() && bytes == content(2));
}

#[tokio::test]
async fn a_wrong_part_is_an_error_and_is_not_written() {
    for fault in [Fault::ChangesAndIgnoresIfRange, Fault::StartsEarly] {
        let (result, bytes) = run(fault).await.unwrap();
        assert!(result.is_err() && bytes == content(1)[..SIZE / 10]);
    }
}

#[tokio::test]
async fn a_transfer_that_stalls_gives_up() {
    let (result, bytes) = run(Fault::Stalls).await.unwrap();
    assert!(result.is_err() && bytes == content(1)[..SIZE / 2]);
}
