#![allow(unused)]
use retry_runtime::retry;
use serde_json::json;
use std::io::Result;
use std::mem;
use tokio::sync::{Mutex, mpsc};

fn send<T>(_: T) -> Result<()> { Ok(()) }
async fn post<T>(_: T) -> Result<()> { Ok(()) }
macro_rules! pairs { ($($key:expr => $value:expr),*) => { [$(($key, $value)),*] } }
macro_rules! steps { (do $($step:tt)*) => {{ $($step)* }} }
macro_rules! select { (recv($from:expr) -> $got:ident => $then:expr) => {{ let $got = $from.recv(); $then }} }

struct Worker {
    events: Vec<u8>,
    jobs: mpsc::Receiver<u8>,
    blocking_jobs: std::sync::mpsc::Receiver<u8>,
    locked: Mutex<Vec<u8>>,
}

impl Worker {
    #[retry] fn object(&mut self) -> Result<()> { send(json!({ "events": mem::take(&mut self.events) })) }
    #[retry] fn nested(&mut self) -> Result<()> { send(json!({ "a": [null, { "b": json!({ "c": self.events.pop() }) }] })) }
    #[retry] fn fails_inside(&mut self) -> Result<()> { json!({ "a": self.events.pop(), "b": send(0)? }); Ok(()) }
    #[retry] fn read_then_cleared(&mut self) -> Result<()> { let body = json!({ "a": self.events }); self.events.clear(); send(body) }
    #[retry] fn logged(&mut self) -> Result<()> { tracing::info!(event = ?self.events.pop(), "sending"); send(0) }
    #[retry] fn arrows(&mut self) -> Result<()> { pairs! { 1 => self.events.pop(), 2 => send(0).map(|()| None)? }; Ok(()) }
    #[retry] fn statements(&mut self) -> Result<()> { steps!(do let all = &mut self.events; send(all.pop())?;); Ok(()) }
    #[retry] fn crossbeam(&self) -> Result<()> { select! { recv(self.blocking_jobs) -> job => send(job) } }

    #[retry]
    async fn received(&mut self) -> Result<()> {
        loop {
            tokio::select! {
                biased;
                Some(job) = self.jobs.recv(), if true => send(job)?,
                else => return Ok(()),
            }
        }
    }

    #[retry]
    async fn received_for_later(&mut self) -> Result<()> {
        let job = tokio::select! { job = self.jobs.recv() => job, () = async {} => None };
        send(job)
    }

    #[retry]
    async fn taken_for_a_branch_that_loses(&mut self) -> Result<()> {
        tokio::select! { _ = post(mem::take(&mut self.events)) => Ok(()), () = async {} => send(0) }
    }

    #[retry]
    async fn locked_by_a_branch(&self) -> Result<()> {
        tokio::select! { mut all = self.locked.lock() => { send(all.pop()) } () = async {} => Ok(()) }
    }
}

fn main() {}
