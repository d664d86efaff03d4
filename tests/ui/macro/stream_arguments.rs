#![allow(unused)]
use futures::{Stream, StreamExt};
use retry_runtime::retry;
use std::io::{Read, Result, Write};
use std::pin::Pin;

#[retry] fn reader(source: &mut impl Read) -> Result<usize> { source.read(&mut [0; 4]) }
#[retry] fn writer<W>(out: &mut W) -> Result<()> where W: Write + ?Sized { out.write_all(b"a") }
#[retry] fn object(out: Option<&mut dyn Write>) -> Result<()> { out.unwrap().flush() }
#[retry] fn string(url: &mut String) -> Result<()> { url.push('/'); Ok(()) }
#[retry] fn vector(rows: &mut Vec<u8>) -> Result<u8> { let row = rows.remove(0); Err(std::io::Error::other(row.to_string())) }
#[retry] fn slice_reader(bytes: &mut &[u8]) -> Result<usize> { bytes.read(&mut [0]) }
#[retry] fn file(file: &mut std::io::BufReader<std::fs::File>) -> Result<usize> { file.read(&mut [0]) }
#[retry] fn iterator(items: &mut impl Iterator<Item = u8>) -> Result<u8> { Ok(items.sum()) }
#[retry] async fn stream(mut items: Pin<&mut impl Stream>) -> Result<()> { items.next().await; Ok(()) }
#[retry] async fn async_reader(source: &mut (impl tokio::io::AsyncRead + Unpin)) -> Result<u8> { tokio::io::AsyncReadExt::read_u8(source).await }
#[retry] async fn receiver(jobs: &mut tokio::sync::mpsc::Receiver<u8>) -> Result<()> { jobs.recv().await; Ok(()) }
#[retry] fn shared_receiver(jobs: &std::sync::mpsc::Receiver<u8>) -> Result<u8> { Ok(jobs.iter().sum()) }

fn main() {}
