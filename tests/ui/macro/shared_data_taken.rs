#![allow(unused)]
use retry_runtime::retry;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque, hash_map::Entry::Occupied};
use std::io::Result;
use std::mem;
use std::sync::{Arc, Mutex, mpsc};

fn send<T>(_: T) -> Result<()> { Ok(()) }
fn queue() -> &'static Mutex<Vec<u8>> { &QUEUE }
static QUEUE: Mutex<Vec<u8>> = Mutex::new(Vec::new());
thread_local!(static LOCAL: RefCell<Vec<u8>> = RefCell::default());
#[derive(Clone, Copy)]
enum State { Open, Closed }

struct Worker {
    queue: VecDeque<u8>,
    map: HashMap<u8, u8>,
    inbox: mpsc::Receiver<u8>,
    lines: std::vec::IntoIter<u8>,
    state: State,
    cell: Cell<Option<u8>>,
    borrowed: RefCell<Vec<u8>>,
    locked: tokio::sync::Mutex<Vec<u8>>,
}

impl Worker {
    fn shard(&self, _: u8) -> &Mutex<Vec<u8>> { &QUEUE }
    #[retry] fn popped(&mut self) -> Result<()> { while let Some(m) = self.queue.pop_front() { send(m)? } Ok(()) }
    #[retry] fn removed(&mut self) -> Result<()> { send(self.queue.remove(0)) }
    #[retry] fn cleared(&mut self) -> Result<()> { let batch = self.queue.clone(); self.queue.clear(); send(batch) }
    #[retry] fn map_drained(&mut self) -> Result<()> { for entry in self.map.drain() { send(entry)?; } Ok(()) }
    #[retry] fn received(&self) -> Result<()> { while let Ok(m) = self.inbox.recv() { send(m)?; } Ok(()) }
    #[retry] fn advanced(&mut self) -> Result<()> { send(self.lines.next()) }
    #[retry] fn replaced(&mut self) -> Result<()> { send(mem::replace(&mut self.state, State::Closed)) }
    #[retry] fn checked_first(&mut self) -> Result<()> { let m = self.queue.pop_back().ok_or(std::io::Error::other(""))?; send(m) }
    #[retry] fn through_a_match(&mut self) -> Result<()> { let it = match self.map.get_mut(&0) { Some(it) => it, None => return Ok(()) }; send(mem::take(it)) }
    #[retry] fn through_an_if(&mut self, a: bool) -> Result<()> { let it = if a { &mut self.queue } else { return Ok(()) }; send(it.pop_front()) }
    #[retry] fn iterated(&self) -> Result<()> { for m in self.inbox.try_iter() { send(m)?; } Ok(()) }
    #[retry] fn advanced_alias(&mut self) -> Result<()> { let lines = &mut self.lines; send(lines.next()) }
    #[retry] fn entry(&mut self) -> Result<()> { let Occupied(it) = self.map.entry(0) else { return Ok(()) }; send(it.remove()) }
    #[retry] fn cell(&self) -> Result<()> { send(self.cell.take()) }
    #[retry] fn ref_cell(&self) -> Result<()> { send(mem::take(&mut *self.borrowed.borrow_mut())) }
    #[retry] fn blocking_lock(&self) -> Result<()> { send(mem::take(&mut *self.locked.blocking_lock())) }
    #[retry] async fn async_lock(&self) -> Result<()> { let mut all = self.locked.lock().await; send(all.pop()) }
    #[retry] fn accessor(&self) -> Result<()> { send(self.shard(1).try_lock().unwrap().pop()) }
}

#[retry] fn static_lock() -> Result<()> { send(mem::take(&mut *QUEUE.lock().unwrap())) }
#[retry] fn poisoned() -> Result<()> { let mut all = match QUEUE.lock() { Ok(it) => it, Err(it) => it.into_inner() }; send(all.pop()) }
#[retry] fn returned_static() -> Result<()> { send(queue().lock().unwrap().pop()) }
#[retry] fn thread_local() -> Result<()> { send(LOCAL.with_borrow_mut(|all| all.pop())) }
#[retry] fn arc_clone(shared: Arc<Mutex<Vec<u8>>>) -> Result<()> { let other = Arc::clone(&shared); send(mem::take(&mut *other.lock().unwrap())) }
#[retry] fn arc_clone_method(shared: &Arc<Mutex<Vec<u8>>>) -> Result<()> { let other = shared.clone(); let mut all = other.lock().unwrap(); send(all.split_off(1)) }

fn main() {}
