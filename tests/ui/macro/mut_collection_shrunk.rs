#![allow(unused)]
use retry_runtime::retry;
use std::collections::{HashMap, VecDeque};
use std::io::Result;

fn send<T>(_: T) -> Result<()> { Ok(()) }
fn rejected(items: &[u8]) -> Vec<u8> { items.into() }
fn check(is_done: bool) -> Result<()> { Ok(()) }

#[retry] fn retained(mut items: Vec<u8>) -> Result<()> { items.retain(|item| send(item).is_err()); check(items.is_empty()) }
#[retry] fn assigned(mut items: Vec<u8>) -> Result<()> { items = rejected(&items); check(items.is_empty()) }
#[retry] fn assigned_in_a_pair(mut items: Vec<u8>) -> Result<()> { (items, _) = (rejected(&items), 0); check(items.is_empty()) }
#[retry] fn popped(mut jobs: VecDeque<u8>) -> Result<()> { while let Some(job) = jobs.pop_front() { send(job)?; } Ok(()) }
#[retry] fn once_sent(mut items: Vec<u8>) -> Result<()> { while !items.is_empty() { send(items[0])?; items.remove(0); } Ok(()) }
#[retry] fn by_key(mut map: HashMap<u8, u8>) -> Result<()> { for key in 0..9 { send(map[&key])?; map.remove(&key); } Ok(()) }
#[retry] fn taken_twice(mut items: Vec<u8>) -> Result<()> { send(std::mem::take(&mut items))?; send(items.pop()) }
#[retry] fn through_a_borrow(mut items: Vec<u8>) -> Result<()> { let left = &mut items; send(left.split_off(1)) }
#[retry] fn text(mut rest: String) -> Result<()> { rest = rest[1..].into(); check(rest.is_empty()) }

#[derive(Clone)]
struct Batch { items: Vec<u8> }

impl Batch {
    #[retry] fn field(mut self) -> Result<()> { self.items.retain(|item| send(item).is_err()); check(self.items.is_empty()) }
}

fn main() {}
