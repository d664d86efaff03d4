//! Every attempt sees the arguments as the caller passed them, with no clone that is not needed.
#![deny(warnings)]
#![allow(clippy::all, clippy::pedantic, reason = "the bodies are odd on purpose")]

mod support;

use std::cell::{Cell, RefCell};
use std::mem;
use std::sync::Mutex;

use retry_runtime::retry;
use retry_runtime::testing::{record, record_blocking};
use support::{Fault, Service};

/// Notes what each attempt sent, and fails the first two.
struct Wire<T> {
    service: Service,
    sent: RefCell<Vec<T>>,
}

impl<T: Clone + PartialEq + std::fmt::Debug> Wire<T> {
    fn new() -> Self {
        Self { service: Service::failing(2), sent: RefCell::default() }
    }

    fn send(&self, message: T) -> Result<usize, Fault> {
        self.sent.borrow_mut().push(message);
        self.service.call()
    }

    #[track_caller]
    fn assert_each_attempt_sent(&self, message: T) {
        assert_eq!(*self.sent.borrow(), vec![message; 3]);
    }
}

/// Checks that a body sends `expected` every time, as an async and as a blocking function.
macro_rules! whole_every_time {
    ($wire:ident; $($name:ident($($parameter:tt)*) $body:block with $argument:expr => $expected:expr;)*) => {$(
        #[tokio::test]
        async fn $name() {
            #[retry]
            async fn run($wire: &Wire<Vec<u8>>, $($parameter)*) -> Result<usize, Fault> $body
            #[retry]
            fn run_blocking($wire: &Wire<Vec<u8>>, $($parameter)*) -> Result<usize, Fault> $body

            let wires = [Wire::new(), Wire::new()];
            assert_eq!(record(run(&wires[0], $argument)).await.output, Ok(3));
            assert_eq!(record_blocking(|| run_blocking(&wires[1], $argument)).output, Ok(3));
            wires.iter().for_each(|wire| wire.assert_each_attempt_sent($expected.to_vec()));
        }
    )*};
}

/// Not `Clone`.
#[derive(Debug)]
struct Request {
    id: u8,
    body: Vec<u8>,
}

fn request() -> Request {
    Request { id: 7, body: vec![1, 2] }
}

#[derive(Clone)]
struct Envelope {
    body: Vec<u8>,
    _stamp: u8,
}

macro_rules! identity {
    ($value:expr) => {
        $value
    };
}

whole_every_time! { wire;
    passed_on(list: Vec<u8>) { wire.send(list) } with vec![1, 2, 3] => [1, 2, 3];
    drained(mut list: Vec<u8>) { wire.send(list.drain(..).collect()) } with vec![1, 2, 3] => [1, 2, 3];
    altered(mut url: String) { url.push_str("/v1"); wire.send(url.as_bytes().to_vec()) } with "a".into() => b"a/v1";
    counted_down(mut left: u8) { left -= 1; wire.send(vec![left]) } with 9 => [8];
    advanced(mut data: &[u8]) { let head = data[..2].to_vec(); data = &data[2..]; assert_eq!(data.len(), 2); wire.send(head) } with &[1, 2, 3, 4] => [1, 2];
    advanced_uniquely(mut data: &mut [u8]) { data = &mut data[1..]; wire.send(data.to_vec()) } with &mut [1, 2] => [2];
    stored(body: Vec<u8>) { wire.send(Request { id: 0, body }.body) } with vec![1] => [1];
    iterated(list: Vec<u8>) { let mut all = vec![0]; for item in list { all.push(item); } wire.send(all) } with vec![1] => [0, 1];
    converted(text: String) { wire.send(text.into_bytes()) } with "a".into() => b"a";
    added_to(text: String) { wire.send((text + "b").into()) } with "a".into() => b"ab";
    matched(list: Option<Vec<u8>>) { match list { Some(list) => wire.send(list), None => Ok(0) } } with Some(vec![1]) => [1];
    unwrapped(list: Option<Vec<u8>>) { wire.send(list.map_or(vec![], |list| [list, vec![2]].concat())) } with Some(vec![1]) => [1, 2];
    captured(list: Vec<u8>) { let make = move || list.clone(); wire.send(make()) } with vec![1] => [1];
    rebound(list: Vec<u8>) { let mut list = list; list.push(2); wire.send(list) } with vec![1] => [1, 2];
    moved_after_a_shadow(list: Vec<u8>) { { let list = 1; assert_eq!(list, 1); } wire.send(list) } with vec![1] => [1];
    moved_by_a_macro(list: Vec<u8>) { wire.send(identity!(list)) } with vec![1] => [1];
    moved_inside_a_macro(list: Vec<u8>) { wire.send(vec![list; 1].concat()) } with vec![1] => [1];
    changed_by_a_local_macro(mut list: Vec<u8>) { macro_rules! push { () => { list.push(2) }; } push!(); wire.send(list.clone()) } with vec![1] => [1, 2];
    field_moved(request: Request) { wire.send(request.body) } with request() => [1, 2];
    field_copied(request: Request) { wire.send(vec![request.id]) } with request() => [7];
    field_iterated(request: Request) { wire.send(request.body.into_iter().rev().collect()) } with request() => [2, 1];
    struct_updated(envelope: Envelope) { wire.send(Envelope { _stamp: 1, ..envelope }.body) } with Envelope { body: vec![1], _stamp: 0 } => [1];
    bound_by_ref_mut((ref mut list, _): (Vec<u8>, u8)) { list.push(2); wire.send(list.clone()) } with (vec![1], 0) => [1, 2];
    reference_moved(list: &mut Vec<u8>) { let alias = list; wire.send(alias.clone()) } with &mut vec![1] => [1];
    optional_reference(list: Option<&mut Vec<u8>>) { let Some(list) = list else { return Ok(0) }; wire.send(list.clone()) } with Some(&mut vec![1]) => [1];
    optional_object(list: Option<&mut dyn AsRef<[u8]>>) { fn read(it: Option<&mut dyn AsRef<[u8]>>) -> Vec<u8> { (*it.unwrap()).as_ref().to_vec() } wire.send(read(list)) } with Some(&mut [1]) => [1];
    pinned_reference(list: std::pin::Pin<&mut Vec<u8>>) { wire.send(list.get_mut().clone()) } with std::pin::pin!(vec![1]) => [1];

    // None of these moves `request`, which could not be cloned.
    only_borrowed(request: Request) { wire.send((&request.body[..]).to_vec()) } with request() => [1, 2];
    only_formatted(request: Request) { assert_ne!(format!("{request:?} {:?}", request), ""); wire.send(vec![]) } with request() => [];
    only_logged(request: Request) { tracing::info!(?request, id = request.id, "{:?}", request); wire.send(vec![]) } with request() => [];
    only_matched(request: Request) { if let Request { id: 7, ref body } = request { wire.send(body.clone()) } else { Ok(0) } } with request() => [1, 2];
    shadowed_by_let(request: Request) { let request = request.body.clone(); wire.send(request) } with request() => [1, 2];
    shadowed_by_a_closure(request: Request) { let send = |request| wire.send(request); send(request.body.clone()) } with request() => [1, 2];
    shadowed_by_an_arm(request: Request) { match Some(request.body.clone()) { Some(request) => wire.send(request), None => Ok(0) } } with request() => [1, 2];
}

#[tokio::test]
async fn moves_inside_select_and_join_are_seen() {
    #[retry]
    async fn run(
        wire: &Wire<Vec<u8>>,
        a: Vec<u8>,
        b: Vec<u8>,
        request: Request,
        other: Request,
    ) -> Result<usize, Fault> {
        let ready = std::future::ready;
        let (b, c) = tokio::join!(ready(b), ready(request.body));
        tokio::select! {
            a = ready(a), if other.id > 0 => wire.send([a, b, c].concat()),
            () = std::future::pending() => Ok(0),
        }
    }
    let wire = Wire::new();
    assert_eq!(record(run(&wire, vec![8], vec![9], request(), request())).await.output, Ok(3));
    wire.assert_each_attempt_sent(vec![8, 9, 1, 2]);
}

#[test]
fn an_argument_is_cloned_once_per_attempt_and_only_if_needed() {
    struct Counted<'a>(&'a Cell<u32>);
    impl Clone for Counted<'_> {
        fn clone(&self) -> Self {
            self.0.set(self.0.get() + 1);
            Self(self.0)
        }
    }
    #[retry]
    fn run(borrowed: Counted<'_>, moved: Counted<'_>, _unused: Counted<'_>) -> Result<(), u32> {
        let moved = [moved];
        Err(borrowed.0.get() + moved[0].0.get())
    }
    let clones = [const { Cell::new(0) }; 3];
    record_blocking(|| run(Counted(&clones[0]), Counted(&clones[1]), Counted(&clones[2])));
    assert_eq!(clones.map(Cell::into_inner), [0, 3, 0]);
}

#[test]
fn kept_arguments_carry_their_changes_over() {
    #[retry(keep(rest, next, queue))]
    fn run(
        wire: &Wire<u8>,
        mut rest: &[u8],
        mut next: impl FnMut() -> u8,
        queue: &mut Vec<u8>,
    ) -> Result<usize, Fault> {
        let sum = rest[0] + next() + queue.drain(..1).sum::<u8>();
        rest = &rest[1..];
        wire.send(sum)
    }
    let (wire, mut tens) = (Wire::new(), (1..).map(|n| n * 10));
    record_blocking(|| run(&wire, &[1, 2, 3], || tens.next().unwrap(), &mut vec![0, 100, 200]));
    assert_eq!(*wire.sent.borrow(), [11, 122, 233]);
}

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
        Batcher::reconnect,
    ] {
        let mut batcher =
            Batcher { buffer: vec![1, 2], locked: Mutex::default(), connection: None };
        let wire = Wire::new();
        assert_eq!(record_blocking(|| flush(&mut batcher, &wire)).output, Ok(vec![1, 2]));
        wire.assert_each_attempt_sent(vec![1, 2]);
    }
}
