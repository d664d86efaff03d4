use retry_runtime::retrying;
use std::io::{self, BufRead, Result};
use std::sync::mpsc::Receiver;

fn send<T>(_: T) -> Result<()> {
    Ok(())
}

fn read(mut source: impl BufRead) -> Result<()> {
    retrying!(|| {
        let mut text = String::new();
        source.read_to_string(&mut text).map(|_| text)
    })?;
    retrying!(|| send(source.read(&mut [0; 8])))?;
    retrying!(|| io::copy(&mut source, &mut io::sink()))?;
    retrying!(|| send((&mut source).lines().count()))
}

fn iterate(mut items: impl Iterator<Item = u8>, job_rx: Receiver<u8>) -> Result<()> {
    retrying!(|| items.try_for_each(send))?;
    retrying!(|| send(items.by_ref().sum::<u8>()))?;
    retrying!(|| {
        for item in &mut items {
            send(item)?;
        }
        for job in &job_rx {
            send(job)?;
        }
        Ok(())
    })
}

fn main() {
    read(io::empty()).unwrap();
    iterate(0..0, std::sync::mpsc::channel().1).unwrap();
}
