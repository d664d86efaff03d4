#![allow(unused)]
use retry_runtime::retry;
use std::io::Result;

trait Subject {}
fn publish(_: impl Subject) -> Result<()> { Ok(()) }
fn send<T>(_: T) -> Result<()> { Ok(()) }
struct Client<T>(T);

#[retry] fn not_lendable(subject: impl Subject) -> Result<()> { publish(subject) }
#[retry] fn stored<T>(item: T) -> Result<()> { send([item]) }
#[retry] fn inside<T>(items: Vec<T>) -> Result<()> { send(items) }
#[retry] fn field<T>(client: Client<T>) -> Result<()> { send(client.0) }
#[retry] fn converted(file: impl Into<std::fs::File>) -> Result<()> { send(file) }
#[retry] fn second_bound(id: impl Into<u32> + std::fmt::Display) -> Result<()> { send((id.to_string(), id.into())) }
impl<T> Client<T> { #[retry] fn of_the_impl(item: T) -> Result<()> { send(item) } }

fn main() {}
