//! Bodies that come close to losing data, and do not. Those that would are in `tests/ui`.
#![deny(warnings)]
#![allow(clippy::all, clippy::pedantic, reason = "the bodies are odd on purpose")]

mod support;

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::mem;
use std::sync::Mutex;
use std::sync::mpsc::Sender;

use retry_runtime::retry;
use retry_runtime::testing::{record, record_blocking};
use serde_json::json;
use support::{Fault, Wire};

struct Batcher {
    buffer: Vec<u8>,
    locked: Mutex<Vec<u8>>,
    connection: Option<u8>,
}

// These come close to the hazard of taking data ahead of a failure, and lose nothing.
impl Batcher {
    #[retry]
    fn take_after_the_send(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        self.connection.take();
        wire.send(self.buffer.clone().drain(..).collect())?;
        self.locked.lock().unwrap().drain(..);
        Ok(mem::take(&mut self.buffer))
    }

    #[retry]
    fn take_on_another_branch(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        if self.buffer.len() > 9 {
            return Ok(mem::take(&mut self.buffer));
        }
        match self.connection {
            Some(_) => Ok(self.buffer.drain(..).collect()),
            None => wire.send(self.buffer.clone()).map(|_| self.buffer.clone()),
        }
    }

    #[retry]
    fn drain_what_was_sent(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        while !self.buffer.is_empty() {
            wire.send(self.buffer.clone())?;
            self.buffer.drain(..);
        }
        Ok(vec![1, 2])
    }

    #[retry]
    fn take_on_the_way_out(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        loop {
            if wire.send(self.buffer.clone())? > 0 {
                break Ok(mem::take(&mut self.buffer));
            }
        }
    }

    #[retry]
    fn fail_only_if_there_is_nothing(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        wire.send(self.buffer.clone())?;
        self.connection = Some(2);
        let last = self.connection.take().ok_or(Fault::Permanent)?;
        Ok(vec![1, last])
    }

    #[retry]
    fn fail_on_the_empty_branch(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        wire.send(self.buffer.clone())?;
        match self.buffer.pop() {
            None => Err(Fault::Permanent),
            Some(last) => Ok(vec![1, last]),
        }
    }

    #[retry]
    fn refill_a_scratch_buffer(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        self.buffer.clear();
        self.buffer.extend([1, 2]);
        wire.send(self.buffer.clone())?;
        Ok(self.buffer.clone())
    }

    #[retry]
    fn take_from_copies(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        let (mut copy, own) = (self.buffer.clone(), Mutex::new(vec![1]));
        let mut queue: VecDeque<_> = self.buffer.iter().copied().collect();
        let batch = vec![own.lock().unwrap().remove(0), copy.pop().unwrap()];
        queue.pop_front();
        wire.send(batch.clone()).map(|_| batch)
    }

    #[retry]
    fn clear_in_map(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        wire.send(self.buffer.clone()).map(|_| mem::take(&mut self.buffer))
    }

    #[retry]
    fn clear_if_ok(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        let sent = wire.send(self.buffer.clone()).map(|_| self.buffer.clone());
        if sent.is_ok() {
            self.buffer.clear();
        }
        sent
    }

    #[retry]
    fn invalidate_and_acknowledge(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        self.locked.lock().unwrap().clear();
        let mut bytes = self.buffer.iter_mut();
        bytes.next();
        while self.buffer.len() == 2 {
            wire.send(self.buffer.clone())?;
            self.buffer.pop();
        }
        Ok(vec![1, 2])
    }

    #[retry(keep(self.connection))]
    fn reconnect(&mut self, wire: &Wire<Vec<u8>>) -> Result<Vec<u8>, Fault> {
        let connection = self.connection.take().unwrap_or(1);
        wire.send(self.buffer.clone())?;
        self.connection = Some(connection);
        let sent = loop {
            break mem::take(&mut self.buffer);
        };
        Ok(sent)
    }
}

#[test]
fn data_may_be_taken_once_nothing_can_fail() {
    for flush in [
        Batcher::take_after_the_send,
        Batcher::take_on_another_branch,
        Batcher::drain_what_was_sent,
        Batcher::take_on_the_way_out,
        Batcher::fail_only_if_there_is_nothing,
        Batcher::fail_on_the_empty_branch,
        Batcher::refill_a_scratch_buffer,
        Batcher::take_from_copies,
        Batcher::clear_in_map,
        Batcher::clear_if_ok,
        Batcher::invalidate_and_acknowledge,
        Batcher::reconnect,
    ] {
        let mut batcher =
            Batcher { buffer: vec![1, 2], locked: Mutex::default(), connection: None };
        let wire = Wire::new();
        assert_eq!(record_blocking(|| flush(&mut batcher, &wire)).output, Ok(vec![1, 2]));
        wire.assert_each_attempt_sent(vec![1, 2]);
    }
}

/// A client whose methods are named like a collection's.
struct Node(Wire<u8>);

impl Node {
    fn drain(&mut self) -> u8 {
        1
    }

    fn remove(&self, key: u8) -> Result<usize, Fault> {
        self.0.send(key)
    }

    fn send(&mut self, _: u8) {}

    fn recv(&mut self) -> u8 {
        0
    }
}

#[test]
fn clients_connections_slices_and_counters_need_nothing() {
    #[retry]
    fn run(
        node: &mut Node,
        link: &mut (impl Read + Write),
        reply: &mut [u8],
        tries: &mut u8,
    ) -> Result<usize, Fault> {
        *tries += 1;
        _ = (link.write(&[]), link.read(reply));
        let pods = node.drain();
        node.send(pods);
        let key = node.recv() + pods;
        Ok(node.remove(key).map_err(|it| it)? + node.remove(key)?)
    }
    let (mut node, mut tries) = (Node(Wire::new()), 0);
    let recording = record_blocking(|| run(&mut node, &mut VecDeque::new(), &mut [], &mut tries));
    assert_eq!((recording.output, tries), (Ok(3 + 4), 3));
}

#[test]
fn keep_names_a_stream_a_receiver_or_a_static() {
    static QUEUE: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    #[retry(keep(source, inbox, QUEUE))]
    fn run(
        wire: &Wire<[u8; 3]>,
        source: &mut impl Read,
        inbox: &std::sync::mpsc::Receiver<u8>,
    ) -> Result<usize, Fault> {
        let mut byte = [0];
        source.read_exact(&mut byte).unwrap();
        wire.send([byte[0], inbox.recv().unwrap(), QUEUE.lock().unwrap().remove(0)])
    }
    let (wire, (sender, inbox)) = (Wire::new(), std::sync::mpsc::channel());
    (4..7).for_each(|it| sender.send(it).unwrap());
    QUEUE.lock().unwrap().extend(7..10);
    record_blocking(|| run(&wire, &mut &[1, 2, 3][..], &inbox));
    assert_eq!(*wire.sent.borrow(), [[1, 4, 7], [2, 5, 8], [3, 6, 9]]);
}

#[test]
fn names_that_other_things_have_too_are_no_takes() {
    struct Receiver(&'static str);
    #[retry]
    fn open(receiver: &Receiver, append: bool) -> std::io::Result<std::fs::File> {
        std::fs::OpenOptions::new().append(append).open(receiver.0)
    }
    assert_eq!(record_blocking(|| open(&Receiver("no such file"), true)).waits.len(), 2);
}

struct Worker {
    jobs: tokio::sync::mpsc::UnboundedReceiver<u8>,
    events: Vec<u8>,
    link: Link,
}

/// A connection, as far as its `split` goes.
struct Link;

impl Link {
    fn split(&mut self) -> (u8, u8) {
        (0, 1)
    }
}

impl Worker {
    #[retry]
    async fn receive_or_fail(&mut self, wire: &Wire<u8>) -> Result<u8, Fault> {
        tokio::select! {
            biased;
            Some(job) = self.jobs.recv(), if wire.sent.borrow().len() == 2 => Ok(job),
            () = async {} => wire.send(1).map(|_| 0),
        }
    }

    #[retry]
    async fn take_in_json_after_the_send(&mut self, wire: &Wire<u8>) -> Result<u8, Fault> {
        wire.send(json!({ "events": self.events })["events"].as_array().unwrap().len() as u8)?;
        Ok(json!({ "last": self.events.pop() })["last"].as_u64().unwrap() as u8)
    }

    #[retry]
    async fn split_swap_and_take_nothing(&mut self, wire: &Wire<u8>) -> Result<u8, Fault> {
        let (first, limit) = self.link.split();
        self.events.swap(0, first.into());
        wire.send(self.events.iter().take(limit.into()).count() as u8)?;
        Ok(self.events[0])
    }
}

#[tokio::test]
async fn macros_and_lookalikes_that_lose_nothing_compile() {
    let worker = || {
        let (sender, jobs) = tokio::sync::mpsc::unbounded_channel();
        sender.send(7).unwrap();
        Worker { jobs, events: vec![7], link: Link }
    };
    let wires = [Wire::new(), Wire::new(), Wire::new()];
    assert_eq!(record(worker().receive_or_fail(&wires[0])).await.output, Ok(7));
    assert_eq!(record(worker().take_in_json_after_the_send(&wires[1])).await.output, Ok(7));
    assert_eq!(record(worker().split_swap_and_take_nothing(&wires[2])).await.output, Ok(7));
    assert_eq!(wires.map(|wire| wire.sent.into_inner()), [vec![1; 2], vec![1; 3], vec![1; 3]]);
}

#[test]
fn a_kept_sender_sends_for_each_attempt() {
    #[retry(keep(borrowed, moved))]
    fn run(wire: &Wire<u8>, borrowed: &Sender<u8>, moved: Sender<u8>) -> Result<usize, Fault> {
        borrowed.send(1).unwrap();
        std::thread::spawn(move || moved.send(2).unwrap()).join().unwrap();
        wire.send(0)
    }
    let (sender, received) = std::sync::mpsc::channel();
    record_blocking(|| run(&Wire::new(), &sender, sender.clone()));
    assert_eq!(Vec::from_iter(received.try_iter()), [1, 2, 1, 2, 1, 2]);
}

#[test]
fn a_sender_that_repeats_nothing_needs_no_keep() {
    #[retry(notify = |attempt, _, _| failures.send(attempt).unwrap())]
    fn run(
        wire: &Wire<bool>,
        failures: Sender<u32>,
        state: &tokio::sync::watch::Sender<&str>,
        watched: &tokio::sync::mpsc::Sender<u8>,
    ) -> Result<usize, Fault> {
        _ = state.send("connecting");
        wire.send(watched.is_closed())
    }
    let (sender, failures) = std::sync::mpsc::channel();
    let (state, watched) = (tokio::sync::watch::channel("").0, tokio::sync::mpsc::channel(1).0);
    record_blocking(|| run(&Wire::new(), sender, &state, &watched));
    assert_eq!(Vec::from_iter(failures), [1, 2]);
}
