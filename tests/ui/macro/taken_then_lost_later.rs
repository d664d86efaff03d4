use retry_runtime::retry;
use std::io::Result;

type Buffer = Vec<u8>;

fn send<T>(_: T) -> Result<()> {
    Ok(())
}

macro_rules! row {
    (td[class $class:literal] $value:expr) => {
        $value
    };
}

#[retry]
fn after_a_loop(events: &mut Buffer) -> Result<()> {
    let mut batch = Vec::new();
    while let Some(event) = events.last() {
        send("ping")?;
        batch.push(*event);
        events.pop();
    }
    send(batch)
}

#[retry]
fn after_a_result_that_was_ok(events: &mut Buffer) -> Result<()> {
    let (ping, mut batch) = (send("ping"), Vec::new());
    if ping.is_ok() {
        batch = std::mem::take(events);
    }
    ping?;
    send(batch)
}

#[retry]
fn beside_tokens_that_are_not_rust(events: &mut Buffer) -> Result<()> {
    send(row!(td[class "events"] std::mem::take(events)))
}

#[retry]
fn by_assignment(events: &mut Buffer, more: &mut Buffer) -> Result<()> {
    let batch = (events.clone(), more.clone());
    *events = Vec::new();
    *more = vec![];
    send(batch)
}

fn main() {
    let _ = (after_a_loop, by_assignment, after_a_result_that_was_ok, beside_tokens_that_are_not_rust);
}
