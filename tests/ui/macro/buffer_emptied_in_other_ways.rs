use retry_runtime::retry;
use std::io::Result;
use std::sync::Mutex;

type Buffer = Vec<u8>;

fn send<T>(_: T) -> Result<()> {
    Ok(())
}

#[retry]
fn drained(buffer: &mut Buffer) -> Result<()> {
    send(buffer.drain(..))
}

#[retry]
fn replaced(buffer: &mut Buffer) -> Result<()> {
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
async fn ahead_of_a_timeout(buffer: &mut Buffer) -> Result<Vec<u8>> {
    let batch = std::mem::take(buffer);
    std::future::ready(()).await;
    Ok(batch)
}

#[retry]
fn swapped(buffer: &mut Buffer) -> Result<()> {
    let mut batch = Vec::new();
    std::mem::swap(&mut batch, buffer);
    send(batch)
}

#[retry]
fn appended(buffer: &mut Buffer) -> Result<()> {
    let mut batch = vec![0];
    batch.append(buffer);
    send(batch)
}

#[retry]
fn past_adapters(queues: &mut [Vec<u8>]) -> Result<()> {
    let (queue, _) = (queues.first_mut().ok_or_else(|| std::io::Error::other("none"))?, 1);
    send(std::mem::take(queue))
}

#[retry]
fn in_a_closure(queues: &mut [Vec<u8>]) -> Result<()> {
    send(queues.iter_mut().flat_map(|queue| queue.drain(..)).count())
}

#[retry]
fn in_an_earlier_round(buffer: &mut Buffer) -> Result<Vec<u8>> {
    let mut sent = Vec::new();
    while !buffer.is_empty() {
        send(buffer[0])?;
        sent.extend(buffer.drain(..1));
    }
    Ok(sent)
}

#[retry]
async fn past_an_arm_that_returns(buffer: &mut Buffer) -> Result<()> {
    let batch = std::mem::take(buffer);
    tokio::select! {
        () = std::future::pending() => { return Ok(()); }
        () = std::future::ready(()) => { send(batch)?; }
    }
    Ok(())
}

#[retry(keep(state.0))]
fn beside_a_kept_field(state: &mut (Option<u8>, Vec<u8>)) -> Result<()> {
    send((state.0.take(), std::mem::take(&mut state.1)))
}

#[retry]
fn carried_out_of_a_loop(buffer: &mut Buffer) -> Result<()> {
    let batch = loop {
        break std::mem::take(buffer);
    };
    send(batch)
}

fn main() {
    let _ = carried_out_of_a_loop;
    let _ = (swapped, appended, past_adapters, in_a_closure, in_an_earlier_round);
    let _ = (past_an_arm_that_returns, beside_a_kept_field);
    let _ = (drained, replaced, taken_option, through_an_alias, through_a_lock, ahead_of_a_timeout);
}
