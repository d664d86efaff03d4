use retry_runtime::retrying;
use std::io::Result;
use std::sync::mpsc::Receiver;

fn send<T>(_: T) -> Result<()> {
    Ok(())
}

fn flush(mut batch: Vec<u8>, jobs: Receiver<u8>) -> Result<()> {
    retrying!(|| send(std::mem::take(&mut batch)))?;
    retrying!(|| send(jobs.recv()))?;
    retrying!(|| {
        while let Some(byte) = batch.pop() {
            send(byte)?;
        }
        Ok(())
    })
}

fn main() {
    flush(Vec::new(), std::sync::mpsc::channel().1).unwrap();
}
