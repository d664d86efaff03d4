#![allow(unused)]
use retry_runtime::retry;
use std::io::Result;
use tokio::sync::{broadcast, mpsc};

fn forward<T>(_: T) -> Result<()> { Ok(()) }

#[retry] async fn owned(tx: mpsc::Sender<String>) -> Result<()> { tx.send("event".into()).await; forward(()) }
#[retry] fn borrowed(tx: &std::sync::mpsc::SyncSender<u8>) -> Result<()> { tx.send(1); forward(()) }
#[retry] fn passed_on(tx: mpsc::UnboundedSender<u8>) -> Result<()> { forward(tx) }
#[retry] fn optional(tx: Option<&broadcast::Sender<u8>>) -> Result<()> { forward(tx) }
#[retry] fn several(all: &[mpsc::Sender<u8>]) -> Result<()> { forward(all) }
#[retry] fn also_watched(tx: &mpsc::Sender<u8>) -> Result<()> { if !tx.is_closed() { tx.try_send(1); } forward(()) }

fn main() {}
