#![allow(unused)]
use retry_runtime::retry;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::io::Result;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering, Ordering::SeqCst};
use tokio_util::bytes::{Buf, BytesMut};

fn send<T>(_: T) -> Result<()> { Ok(()) }
static HITS: AtomicU64 = AtomicU64::new(0);

struct Worker {
    bytes: BytesMut,
    count: AtomicU64,
    set: HashSet<u8>,
    locked: Mutex<HashSet<u8>>,
    list: Vec<u8>,
    cell: Cell<u8>,
    borrowed: RefCell<u8>,
    tasks: tokio::task::JoinSet<u8>,
}

impl Worker {
    #[retry] fn split(&mut self) -> Result<()> { send(self.bytes.split().freeze()) }
    #[retry] fn copied_out(&mut self) -> Result<()> { send(self.bytes.copy_to_bytes(1)) }
    #[retry] fn swapped(&self) -> Result<()> { send(self.count.swap(0, SeqCst)) }
    #[retry] fn masked(&self) -> Result<()> { send(self.count.fetch_and(0, Ordering::Relaxed)) }
    #[retry] fn by_key(&mut self, key: u8) -> Result<()> { send(self.set.take(&key)) }
    #[retry] fn by_lent_key(&mut self, key: &u8) -> Result<()> { send(self.set.take(key)) }
    #[retry] fn by_key_in_a_lock(&self, key: &u8) -> Result<()> { send(self.locked.lock().unwrap().take(key)) }
    #[retry] fn spliced(&mut self) -> Result<()> { send(self.list.splice(.., []).count()) }
    #[retry] fn cells_swapped(&self) -> Result<()> { let own = Cell::new(0); self.cell.swap(&own); send(own) }
    #[retry] fn replaced_with(&self) -> Result<()> { send(self.borrowed.replace_with(|_| 0)) }
    #[retry] async fn joined(&mut self) -> Result<()> { send(self.tasks.join_next().await) }
}

#[retry] fn static_swapped() -> Result<()> { send(HITS.swap(0, Ordering::AcqRel)) }

fn main() {}
