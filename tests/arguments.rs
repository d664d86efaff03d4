//! What each attempt gets of each argument, with no clone that is not needed.
#![deny(warnings)]
#![allow(clippy::all, clippy::pedantic, reason = "the bodies are odd on purpose")]

mod support;

use std::cell::Cell;
use std::sync::Arc;

use retry_runtime::retry;
use retry_runtime::testing::{record, record_blocking};
use support::{Fault, Service, Wire};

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

/// Not `Clone`.
struct Key;

impl AsRef<str> for Key {
    fn as_ref(&self) -> &str {
        "key"
    }
}

trait Message: Clone + Into<Vec<u8>> {}
impl Message for Vec<u8> {}

struct Job<'a> {
    name: &'a String,
    id: Arc<u8>,
    connection: &'a mut u8,
}

fn job<'a>(name: &'a String, connection: &'a mut u8) -> Job<'a> {
    Job { name, id: Arc::new(7), connection }
}

fn owned(text: impl Into<String>) -> Vec<u8> {
    text.into().into()
}

fn borrowed(key: impl AsRef<str>) -> Vec<u8> {
    key.as_ref().into()
}

fn encode(message: impl Message) -> Vec<u8> {
    message.into()
}

fn text(text: &str) -> Vec<u8> {
    text.into()
}

fn shown(it: Arc<dyn std::fmt::Display>) -> Vec<u8> {
    it.to_string().into()
}

fn ping(connection: &mut u8) -> Vec<u8> {
    vec![*connection]
}

macro_rules! identity {
    ($value:expr) => {
        $value
    };
}

whole_every_time! { wire;
    passed_on(list: Vec<u8>) { wire.send(list) } with vec![1, 2, 3] => [1, 2, 3];
    drained(list: Vec<u8>) { let mut list = list; wire.send(list.drain(..).collect()) } with vec![1, 2, 3] => [1, 2, 3];
    altered(mut url: String) { url.push_str("/v1"); wire.send(url.as_bytes().to_vec()) } with "a".into() => b"a/v1";
    extended_by_assignment(mut url: String) { url = format!("{url}/v1"); wire.send(url.into()) } with "a".into() => b"a/v1";
    refilled(mut list: Vec<u8>) { list.clear(); list.push(2); wire.send(list) } with vec![1] => [2];
    items_changed(mut list: Vec<u8>) { list[0] += 1; for item in &mut list { *item = *item * 2; } wire.send(list) } with vec![1] => [4];
    cleared_once_sent(mut list: Vec<u8>) { let sent = wire.send(list.clone())?; list.clear(); Ok(sent) } with vec![1] => [1];
    named_in_a_log(mut list: Vec<u8>) { list.push(2); tracing::info!(list = list.len()); wire.send(list) } with vec![1] => [1, 2];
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
    field_moved_in_json(request: Request) { assert_eq!(serde_json::json!({ "a": [{ "id": u32::from(request.id) }] })["a"][0]["id"], 7); if !(request.id == 7) { return Ok(0); } wire.send(request.body) } with request() => [1, 2];
    field_moved_beside_a_shadow(request: Request) { let id = match (Request { id: 1, body: vec![] }) { request if request.id > 0 => request.id, _ => 0 }; wire.send([vec![id], request.body].concat()) } with request() => [1, 1, 2];
    field_copied(request: Request) { wire.send(vec![request.id]) } with request() => [7];
    field_iterated(request: Request) { wire.send(request.body.into_iter().rev().collect()) } with request() => [2, 1];
    struct_updated(envelope: Envelope) { wire.send(Envelope { _stamp: 1, ..envelope }.body) } with Envelope { body: vec![1], _stamp: 0 } => [1];
    bound_by_ref_mut((ref mut list, _): (Vec<u8>, u8)) { list.push(2); wire.send(list.clone()) } with (vec![1], 0) => [1, 2];
    reference_moved(list: &mut [u8]) { let alias = list; wire.send(alias.to_vec()) } with &mut [1] => [1];
    optional_reference(list: Option<&mut [u8]>) { let Some(list) = list else { return Ok(0) }; wire.send(list.to_vec()) } with Some(&mut [1]) => [1];
    optional_object(list: Option<&mut dyn AsRef<[u8]>>) { fn read(it: Option<&mut dyn AsRef<[u8]>>) -> Vec<u8> { (*it.unwrap()).as_ref().to_vec() } wire.send(read(list)) } with Some(&mut [1]) => [1];
    pinned_reference(list: std::pin::Pin<&mut [u8; 1]>) { wire.send(list.get_mut().to_vec()) } with std::pin::pin!([1]) => [1];
    converted_once(text: impl Into<String>) { wire.send(text.into().into_bytes()) } with "a" => b"a";
    conversion_passed_on(text: impl Into<String> + Send) { wire.send(owned(text)) } with "a" => b"a";
    seen_as_it_was_passed(letter: impl Into<u32> + std::fmt::Display + Clone) { let text = letter.to_string(); assert_eq!(letter.into(), 65); wire.send(text.into()) } with 'A' => b"A";
    optional_conversion(text: Option<impl Into<String>>) { wire.send(text.map_or(vec![], owned)) } with Some('a') => b"a";
    lent(key: impl AsRef<str>) { wire.send(borrowed(key)) } with Key => b"key";
    lent_as_text(key: impl ToString) { fn send(key: impl ToString) -> Vec<u8> { key.to_string().into() } wire.send(send(key)) } with 7 => b"7";
    optional_lent(key: Option<impl AsRef<str>>) { wire.send(key.map_or(vec![], borrowed)) } with Some(Key) => b"key";
    cloned_through_a_supertrait(message: impl Message) { wire.send(encode(message)) } with vec![1] => [1];
    clonable_iterator(items: impl Iterator<Item = u8> + Clone) { wire.send(items.map(|it| it + 1).collect()) } with 1..3 => [2, 3];
    field_coerced(job: Job<'_>) { wire.send(text(job.name)) } with job(&"a".into(), &mut 0) => b"a";
    field_unsized(job: Job<'_>) { wire.send(shown(job.id)) } with job(&"a".into(), &mut 0) => b"7";
    field_reborrowed(job: Job<'_>) { wire.send(ping(job.connection)) } with job(&"a".into(), &mut 5) => [5];
    field_configured(Request { #[cfg(any())] mut absent, body, .. }: Request) { #[cfg(any())] absent.clear(); wire.send(body) } with request() => [1, 2];

    // None of these moves `request`, which could not be cloned.
    only_borrowed(request: Request) { wire.send((&request.body[..]).to_vec()) } with request() => [1, 2];
    only_formatted(request: Request) { assert_ne!(format!("{request:?} {:?}", request), ""); wire.send(vec![]) } with request() => [];
    only_logged(request: Request) { tracing::info!(?request, id = request.id, "{:?}", request); wire.send(vec![]) } with request() => [];
    only_serialised(request: Request) { assert!(serde_json::json!({ "a": [request.body], "b": request.id }).is_object()); wire.send(vec![]) } with request() => [];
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
fn a_clone_is_made_only_for_an_attempt_that_may_come() {
    struct Counted<'a>(&'a Cell<u32>);
    impl Clone for Counted<'_> {
        fn clone(&self) -> Self {
            self.0.set(self.0.get() + 1);
            Self(self.0)
        }
    }
    impl Counted<'_> {
        #[retry(attempts = attempts)]
        fn run(self, borrowed: Self, moved: Self, _unused: Self, attempts: u32) -> Result<(), u32> {
            let moved = [self, moved];
            Err(borrowed.0.get() + moved[0].0.get())
        }
    }
    for attempts in [1, 3] {
        let clones = [const { Cell::new(0) }; 4];
        let [this, borrowed, moved, unused] = clones.each_ref().map(Counted);
        record_blocking(|| this.run(borrowed, moved, unused, attempts));
        assert_eq!(clones.map(Cell::into_inner), [attempts - 1, 0, attempts - 1, 0]);
    }
}

#[tokio::test]
async fn the_first_attempt_gets_the_callers_own_buffer() {
    #[retry]
    async fn receive(
        socket: &tokio::net::UdpSocket,
        mut buffer: Vec<u8>,
    ) -> std::io::Result<usize> {
        socket.recv_buf(&mut buffer).await
    }
    #[retry(on = |_| buffer.is_empty())]
    async fn beside_an_option(
        socket: &tokio::net::UdpSocket,
        mut buffer: Vec<u8>,
    ) -> std::io::Result<usize> {
        socket.recv_buf(&mut buffer).await
    }
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    for _ in 0..2 {
        socket.send_to(&[7; 1000], socket.local_addr().unwrap()).await.unwrap();
    }
    assert_eq!(receive(&socket, Vec::with_capacity(1500)).await.unwrap(), 1000);
    assert_eq!(beside_an_option(&socket, Vec::with_capacity(1500)).await.unwrap(), 1000);
}

#[test]
fn later_attempts_see_what_an_option_changed() {
    #[retry(notify = |_, _, _| token.push('!'))]
    fn run(wire: &Wire<String>, mut token: String) -> Result<usize, Fault> {
        wire.send(token)
    }
    let wire = Wire::new();
    record_blocking(|| run(&wire, "a".into()));
    assert_eq!(*wire.sent.borrow(), ["a", "a!", "a!!"]);
}

#[test]
fn bounds_count_wherever_they_are_written() {
    #[retry]
    fn run<N: Into<String>, A>(wire: &Wire<Vec<u8>>, name: N, address: A) -> Result<usize, Fault>
    where
        A: std::net::ToSocketAddrs,
    {
        fn port(address: impl std::net::ToSocketAddrs) -> u8 {
            address.to_socket_addrs().unwrap().next().unwrap().port() as u8
        }
        wire.send([owned(name), vec![port(address)]].concat())
    }
    let wire = Wire::new();
    record_blocking(|| run(&wire, "a", "127.0.0.1:80"));
    wire.assert_each_attempt_sent(vec![b'a', 80]);
}

#[tokio::test]
async fn an_option_may_borrow_an_argument_and_clone_from_it() {
    async fn stopped(_: &Request, _: Vec<u8>) {
        std::future::pending().await
    }
    #[retry(cancel = stopped(&job, job.body.clone()))]
    async fn run(service: &Service, job: Request) -> Result<usize, Fault> {
        Ok(service.send().await? + job.body.len())
    }
    assert_eq!(record(run(&Service::failing(2), request())).await.output, Ok(5));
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

/// Sends `items`, of which all but the first are rejected.
fn rejected(wire: &Wire<Vec<u8>>, items: Vec<u8>) -> Vec<u8> {
    _ = wire.send(items.clone());
    items[1..].to_vec()
}

/// Checks both of the fixes that the error for a shrunk `mut` collection offers.
macro_rules! either_meaning {
    ($wire:ident, $items:ident; $($name:ident { $($shrink:tt)* })*) => {$(
        #[tokio::test]
        async fn $name() {
            #[retry(keep($items))]
            async fn go_on($wire: &Wire<Vec<u8>>, mut $items: Vec<u8>) -> Result<Vec<u8>, ()> {
                $($shrink)*
                if $items.is_empty() { Ok($items) } else { Err(()) }
            }
            #[retry]
            fn start_again($wire: &Wire<Vec<u8>>, $items: Vec<u8>) -> Result<Vec<u8>, ()> {
                let mut $items = $items;
                $($shrink)*
                if $items.is_empty() { Ok($items) } else { Err(()) }
            }

            let wire = Wire::new();
            assert_eq!(record(go_on(&wire, vec![1, 2, 3])).await.output, Ok(vec![]));
            assert_eq!(*wire.sent.borrow(), [vec![1, 2, 3], vec![2, 3], vec![3]]);
            let wire = Wire::new();
            assert_eq!(record_blocking(|| start_again(&wire, vec![1, 2, 3])).output, Err(()));
            wire.assert_each_attempt_sent(vec![1, 2, 3]);
        }
    )*};
}

either_meaning! { wire, items;
    retained { let left = rejected(wire, items.clone()); items.retain(|item| left.contains(item)); }
    moved_and_assigned { items = rejected(wire, items); }
    filtered { let left = rejected(wire, items.clone()); items = items.into_iter().filter(|item| left.contains(item)).collect(); }
    moved_by_shorthand { struct Batch { items: Vec<u8> } let batch = Batch { items }; items = rejected(wire, batch.items); }
}

#[tokio::test]
async fn a_kept_closure_is_called_by_each_attempt() {
    #[retry(keep(make))]
    async fn run<F: Future<Output = Result<usize, Fault>>>(
        mut make: impl FnMut() -> F,
    ) -> Result<usize, Fault> {
        make().await
    }
    let (service, mut calls) = (Service::failing(2), 0);
    let make = || {
        calls += 1;
        service.send()
    };
    assert_eq!((record(run(make)).await.output, calls), (Ok(3), 3));
}
