#![allow(unused)]
use retry_runtime::retry;

macro_rules! method {
    ($name:ident) => { #[retry] fn $name(&self) -> Result<(), ()> { Err(()) } };
}

struct Client;

#[retry(attempts = 5)]
impl Client {
    method!(post);
}

fn main() {}
