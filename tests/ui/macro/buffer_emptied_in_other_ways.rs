use retry_runtime::retry;
use std::io::Result;
use std::sync::Mutex;

fn send<T>(_: T) -> Result<()> {
    Ok(())
}

#[retry]
fn drained(buffer: &mut Vec<u8>) -> Result<()> {
    send(buffer.drain(..))
}

#[retry]
fn replaced(buffer: &mut Vec<u8>) -> Result<()> {
    let batch = std::mem::replace(buffer, Vec::new());
    if send(batch).is_err() {
        return Err(std::io::Error::other("lost"));
    }
    Ok(())
}

#[retry]
fn taken_option(pending: &mut Option<u8>) -> Result<()> {
    let Some(message) = pending.take() else { return Ok(()) };
    send(message)
}

#[retry]
fn through_an_alias(queues: &mut [Vec<u8>]) -> Result<()> {
    for queue in queues.iter_mut() {
        send(queue.split_off(0))?;
    }
    Ok(())
}

#[retry]
fn through_a_lock(shared: &Mutex<Vec<u8>>) -> Result<()> {
    let mut buffer = shared.lock().unwrap();
    send(std::mem::take(&mut *buffer))
}

#[retry(timeout = "1s")]
async fn ahead_of_a_timeout(buffer: &mut Vec<u8>) -> Result<Vec<u8>> {
    let batch = std::mem::take(buffer);
    std::future::ready(()).await;
    Ok(batch)
}

fn main() {
    let _ = (drained, replaced, taken_option, through_an_alias, through_a_lock, ahead_of_a_timeout);
}
