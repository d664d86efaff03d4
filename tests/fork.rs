//! A process that forks does not hand its idempotency keys down. A fork is only sound while no other
//! thread holds a lock, so this file has one test.
#![cfg(unix)]

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use retry_runtime::{Uuid, retry};

#[retry(bind = attempt)]
fn key() -> Result<Uuid, ()> {
    Ok(attempt.idempotency_key())
}

#[test]
fn forked_children_draw_different_keys() {
    // Whatever state there is to copy, there is now.
    key().unwrap();
    let [first, second] = [(); 2].map(|()| {
        let (mut parent, mut child) = UnixStream::pair().unwrap();
        if let fork::Fork::Child = fork::fork().unwrap() {
            child.write_all(key().unwrap().as_bytes()).unwrap();
            std::process::exit(0);
        }
        let mut bytes = [0; 16];
        parent.read_exact(&mut bytes).unwrap();
        bytes
    });
    assert_ne!(first, second);
}
