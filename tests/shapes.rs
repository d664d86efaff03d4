//! Every shape of function fails twice and then succeeds. Each is `Send` where the plain one is.
#![deny(warnings)]
#![allow(clippy::all, clippy::pedantic, reason = "the shapes are odd on purpose")]

mod support;

use std::borrow::Cow;
use std::cell::Cell;
use std::error::Error;
use std::fmt::Display;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use retry_runtime::testing::{record, record_blocking};
use retry_runtime::{RetryError, retry};
use support::{Fault, Service};
use tokio_util::sync::CancellationToken;
use tracing::instrument;

type Outcome<T = usize> = Result<T, Fault>;

fn send<F: Future + Send>(future: F) -> F {
    future
}

/// `name: call => value`, where `call` uses the flaky service `s`.
macro_rules! shapes {
    ($s:ident; $($(#[$wrap:ident])? $name:ident: $call:expr => $value:expr;)*) => {$(
        #[tokio::test]
        async fn $name() {
            let service = Arc::new(Service::failing(2));
            let $s = &service;
            assert_eq!(shapes!(@run $($wrap)? $call).output.unwrap(), $value);
            assert_eq!(service.calls(), 3);
        }
    )*};
    (@run blocking $call:expr) => { record_blocking(|| $call) };
    (@run local $call:expr) => { record($call).await };
    (@run $call:expr) => { record(send($call)).await };
}

/// `Send`, but neither `Sync` nor `Clone`.
#[derive(Debug)]
struct Client {
    service: Arc<Service>,
    limit: usize,
    uses: Cell<usize>,
    shutdown: CancellationToken,
}

#[derive(Clone, Debug)]
struct Handle {
    service: Arc<Service>,
    log: Vec<u8>,
}

fn client(service: &Arc<Service>) -> Client {
    Client {
        service: service.clone(),
        limit: 3,
        uses: Cell::new(0),
        shutdown: CancellationToken::new(),
    }
}

fn handle(service: &Arc<Service>) -> Handle {
    Handle { service: service.clone(), log: vec![1] }
}

mod receivers {
    use super::*;

    async fn consume(handle: Handle) -> Outcome {
        handle.service.send().await
    }

    impl Client {
        pub fn is_transient(&self, _: &Fault) -> bool {
            self.limit > 0
        }

        fn bump(self: Pin<&mut Self>) -> Arc<Service> {
            self.get_mut().limit += 1;
            Arc::new(Service::failing(0))
        }

        #[retry(attempts = self.limit, on = |error| self.is_transient(error))]
        async fn unique(&mut self) -> Outcome {
            self.service.send().await
        }

        #[retry(notify = |_, _, _| self.limit += 10)]
        async fn changed(&mut self) -> Outcome {
            self.limit += 1;
            self.service.send().await?;
            Ok(self.limit)
        }

        #[retry]
        async fn unique_moved(&mut self) -> Outcome {
            let this = self;
            this.limit += 1;
            this.service.send().await.map(|_| this.limit)
        }

        #[retry]
        async fn unique_in_move_block(&mut self) -> Outcome {
            async move {
                self.limit += 1;
                self.service.send().await.map(|_| self.limit)
            }
            .await
        }

        #[retry]
        async fn owned_borrowed(self) -> Outcome {
            self.uses.set(self.uses.get() + 1);
            self.service.send().await?;
            Ok(self.uses.get() + self.limit)
        }

        #[retry(cancel = self.shutdown.clone().cancelled_owned())]
        async fn cancellable(&mut self) -> Outcome {
            self.uses.set(1);
            self.service.send().await
        }

        #[retry(keep(self))]
        async fn owned_kept(mut self) -> Outcome {
            self.limit += 1;
            self.service.send().await.map(|_| self.limit)
        }

        #[retry]
        async fn boxed(self: Box<Self>) -> Outcome {
            self.service.send().await
        }

        #[retry(on = |error| self.is_transient(error))]
        async fn pinned(self: Pin<&mut Self>) -> Outcome {
            let this = self.get_mut();
            this.limit += 1;
            this.service.send().await.map(|_| this.limit)
        }

        #[retry]
        async fn pinned_mut(mut self: Pin<&mut Self>) -> Outcome {
            self.as_mut().bump();
            self.service.send().await.map(|_| self.limit)
        }

        #[retry(attempts = self.limit)]
        fn blocking(&mut self) -> Outcome {
            self.limit += 1;
            self.service.call().map(|_| self.limit)
        }

        #[retry]
        async fn connect(service: &Arc<Service>) -> Outcome<Self> {
            service.send().await.map(|_| client(service))
        }
    }

    impl Handle {
        #[retry]
        async fn shared(&self) -> Outcome<&[u8]> {
            self.service.send().await.map(|_| &self.log[..])
        }

        #[retry(on = |_| self.log == [1])]
        async fn moved(self) -> Outcome {
            consume(self).await
        }

        #[retry(timeout = "1h")]
        async fn mutable(mut self) -> Outcome<bool> {
            self.log.push(2);
            self.service.send().await?;
            Ok(format!("{self:?}").contains("log: [1, 2] "))
        }

        #[retry]
        async fn counted(self: Arc<Self>) -> Outcome {
            tokio::spawn(async move { self.service.call() }).await.unwrap()
        }

        #[retry]
        async fn local(self: Rc<Self>) -> Outcome {
            self.service.send().await
        }

        #[retry]
        async fn unboxed(self: Box<Self>) -> Outcome {
            consume(*self).await
        }

        #[retry]
        fn blocking(mut self) -> Outcome<Vec<u8>> {
            self.log.push(2);
            self.service.call()?;
            Ok(self.log)
        }
    }

    shapes! { s;
        shared: handle(s).shared() => [1];
        unique: client(s).unique() => 3;
        changed: client(s).changed() => 26;
        unique_moved: client(s).unique_moved() => 6;
        unique_in_move_block: client(s).unique_in_move_block() => 6;
        owned_borrowed: client(s).owned_borrowed() => 6;
        cancellable: client(s).cancellable() => 3;
        owned_kept: client(s).owned_kept() => 6;
        moved: handle(s).moved() => 3;
        mutable: handle(s).mutable() => true;
        counted: Arc::new(handle(s)).counted() => 3;
        #[local] local: Rc::new(handle(s)).local() => 3;
        boxed: Box::new(client(s)).boxed() => 3;
        unboxed: Box::new(handle(s)).unboxed() => 3;
        pinned: pin!(client(s)).pinned() => 6;
        pinned_mut: pin!(client(s)).pinned_mut() => 6;
        constructor: Client::connect(s).map(|it| it.map(|client| client.limit)) => 3;
        #[blocking] blocking_unique: client(s).blocking() => 6;
        #[blocking] blocking_mutable: handle(s).blocking() => [1, 2];
    }
}

mod traits {
    use super::*;

    trait Native {
        type Error;
        async fn required(&self) -> Result<usize, Self::Error>;
        fn once(&self) -> Outcome;

        #[retry]
        async fn provided(&self) -> Outcome {
            self.once()
        }

        #[retry]
        fn provided_blocking(&self) -> Outcome {
            self.once()
        }
    }

    impl Native for Handle {
        type Error = Fault;

        #[retry]
        async fn required(&self) -> Result<usize, Self::Error> {
            self.service.send().await
        }

        fn once(&self) -> Outcome {
            self.service.call()
        }
    }

    #[async_trait]
    trait Boxed: Send {
        async fn unique(
            &mut self,
            url: String,
            pair: (u8, Vec<u8>),
            rest: &[u8],
        ) -> Outcome<String>;
        async fn owned(self: Box<Self>, body: Vec<u8>) -> Result<usize, RetryError<Fault>>;
        async fn span_above(&mut self, client: Client) -> Outcome;
        async fn span_below(&mut self, client: Client) -> Outcome;

        #[retry(attempts = limit)]
        async fn provided(&self, service: &Service, limit: u32) -> Outcome {
            service.send().await
        }
    }

    #[async_trait]
    impl Boxed for Client {
        #[retry(attempts = self.limit, on = |error| self.is_transient(error))]
        async fn unique(
            &mut self,
            mut url: String,
            (a, mut b): (u8, Vec<u8>),
            mut rest: &[u8],
        ) -> Outcome<String> {
            url.push_str("/v1");
            b.push(a);
            rest = &rest[1..];
            self.limit += 1;
            self.service.send().await?;
            Ok(format!("{url} {b:?} {rest:?} {}", self.limit))
        }

        #[retry(report)]
        async fn owned(self: Box<Self>, body: Vec<u8>) -> Result<usize, RetryError<Fault>> {
            let length = body.into_boxed_slice().len();
            self.service.send().await?;
            return Ok(length);
        }

        #[instrument(err)]
        #[retry(attempts = self.limit)]
        async fn span_above(&mut self, client: Client) -> Outcome {
            self.limit += 1;
            client.service.send().await
        }

        #[retry(attempts = self.limit)]
        #[instrument(err)]
        async fn span_below(&mut self, client: Client) -> Outcome {
            self.limit += 1;
            client.service.send().await
        }
    }

    #[async_trait]
    impl Boxed for Handle {
        async fn unique(&mut self, _: String, _: (u8, Vec<u8>), _: &[u8]) -> Outcome<String> {
            unimplemented!()
        }

        #[retry(report)]
        async fn owned(mut self: Box<Self>, body: Vec<u8>) -> Result<usize, RetryError<Fault>> {
            self.log.extend(body);
            self.service.send().await.map(|_| self.log.len())
        }

        async fn span_above(&mut self, _: Client) -> Outcome {
            unimplemented!()
        }

        async fn span_below(&mut self, _: Client) -> Outcome {
            unimplemented!()
        }
    }

    #[async_trait]
    trait Patterns {
        #[retry(keep(log))]
        async fn run(&self, service: &Service, (log, entry): (&mut Vec<u8>, u8)) -> Outcome {
            Vec::push(log, entry);
            service.send().await.map(|_| log.len())
        }
    }

    impl Patterns for u8 {}

    #[async_trait]
    trait Lends {
        #[retry]
        async fn lend(&self, service: &Service, key: impl AsRef<str> + Send) -> Outcome {
            async fn length(key: impl AsRef<str>) -> usize {
                key.as_ref().len()
            }
            Ok(length(key).await + service.send().await?)
        }
    }

    impl Lends for u8 {}

    #[async_trait(?Send)]
    trait Unsend {
        #[retry]
        async fn run(&self, service: Rc<Arc<Service>>) -> Outcome {
            service.send().await
        }
    }

    impl Unsend for () {}

    #[tonic::async_trait]
    trait Greeter {
        #[retry]
        async fn greet(
            &self,
            service: &Service,
            request: tonic::Request<String>,
        ) -> Result<tonic::Response<String>, tonic::Status> {
            service.send().await.map_err(|_| tonic::Status::unavailable("down"))?;
            Ok(tonic::Response::new(request.get_ref().clone()))
        }
    }

    impl Greeter for () {}

    shapes! { s;
        required: handle(s).required() => 3;
        provided: Native::provided(&handle(s)) => 3;
        #[blocking] provided_blocking: handle(s).provided_blocking() => 3;
        boxed_unique: Boxed::unique(&mut client(s), "a".into(), (2, vec![1]), &[8, 9]) => "a/v1 [1, 2] [9] 6";
        boxed_borrowed_self: Box::new(client(s)).owned(vec![1, 2]) => 2;
        boxed_mutable_self: Box::new(handle(s)).owned(vec![1, 2]) => 3;
        boxed_provided: Boxed::provided(&handle(s), s, 3) => 3;
        boxed_span_above: client(s).span_above(client(s)) => 3;
        boxed_span_below: client(s).span_below(client(s)) => 3;
        boxed_lends_what_is_not_sync: 0.lend(s, "ab") => 5;
        boxed_patterns: Patterns::run(&0_u8, s, (&mut vec![], 1)) => 3;
        #[local] boxed_unsend: ().run(Rc::new(s.clone())) => 3;
        tonic_service: ().greet(s, tonic::Request::new("hi".into())).map(|it| it.map(tonic::Response::into_inner)) => "hi";
    }
}

mod returned_futures {
    use super::*;

    #[retry]
    fn opaque(
        service: Arc<Service>,
        mut log: Vec<u8>,
    ) -> impl Future<Output = Outcome<Vec<u8>>> + Send {
        let first = 1;
        async move {
            log.push(first);
            service.send().await?;
            Ok(log)
        }
    }

    #[retry]
    fn borrowing(service: &Service) -> impl Future<Output = Outcome<impl Display>> {
        async { service.send().await }
    }

    #[retry]
    fn boxed(service: &Service) -> Pin<Box<dyn Future<Output = Outcome> + Send + '_>> {
        if service.calls() > 99 {
            return Box::pin(async { Err(Fault::Permanent) });
        }
        Box::pin(async move { service.send().await })
    }

    #[retry(on = |error| *error != Fault::Permanent)]
    fn aliased(service: &Service) -> BoxFuture<'_, Outcome> {
        let mut log = Vec::new();
        log.push(1);
        async move {
            log.push(2);
            service.send().await?;
            Ok(log.len())
        }
        .boxed()
    }

    #[instrument(skip_all)]
    #[retry]
    fn spanned(client: Client) -> impl Future<Output = Outcome> {
        async move { client.service.send().await }
    }

    trait Tower {
        type Future: Future;
        fn call(&mut self, request: String) -> Self::Future;
    }

    impl Tower for Client {
        type Future = BoxFuture<'static, Outcome<String>>;

        #[retry(attempts = self.limit)]
        fn call(&mut self, request: String) -> Self::Future {
            let service = self.service.clone();
            Box::pin(async move {
                let reply = request + "!";
                service.send().await?;
                Ok(reply)
            })
        }
    }

    shapes! { s;
        impl_future: opaque(s.clone(), vec![0]) => [0, 1];
        non_move_block: borrowing(s).map(|it| it.map(|it| it.to_string())) => "3";
        pinned_box: boxed(s) => 3;
        box_future: aliased(s) => 2;
        instrumented: spanned(client(s)) => 3;
        associated_future: Tower::call(&mut client(s), "hi".into()) => "hi!";
    }
}

mod instrumented {
    use super::*;

    impl Client {
        #[instrument(ret, err)]
        #[retry]
        async fn above(&mut self, other: Client, mut log: Vec<u8>) -> Outcome {
            log.push(1);
            self.limit += log.len();
            other.service.send().await.map(|_| self.limit)
        }

        #[retry]
        #[instrument(ret, err)]
        async fn below(&mut self, other: Client, mut log: Vec<u8>) -> Outcome {
            log.push(1);
            self.limit += log.len();
            other.service.send().await.map(|_| self.limit)
        }
    }

    #[instrument]
    #[retry(report)]
    async fn reported(
        service: &Service,
        only_logged: Cell<u8>,
    ) -> Result<usize, RetryError<Fault>> {
        service.send().await
    }

    #[instrument]
    #[retry(report)]
    fn blocking_reported(service: &Service) -> Result<usize, RetryError<Fault>> {
        service.call()
    }

    #[instrument(err)]
    #[retry]
    fn blocking_above(client: &mut Client, other: Client) -> Outcome {
        client.limit += other.limit;
        other.service.call()
    }

    #[retry]
    #[instrument(err)]
    fn blocking_below(client: &mut Client, other: Client) -> Outcome {
        client.limit += other.limit;
        other.service.call()
    }

    shapes! { s;
        above: client(s).above(client(s), vec![]) => 6;
        below: client(s).below(client(s), vec![]) => 6;
        above_report: reported(s, Cell::new(0)) => 3;
        #[blocking] above_blocking_report: blocking_reported(s) => 3;
        #[blocking] above_blocking: blocking_above(&mut client(s), client(s)) => 3;
        #[blocking] below_blocking: blocking_below(&mut client(s), client(s)) => 3;
    }
}

mod signatures {
    use super::*;

    #[retry]
    async fn generic<T, E: From<Fault>, const N: usize>(
        s: &Service,
        items: [T; N],
    ) -> Result<usize, E>
    where
        T: Send,
    {
        Ok(s.send().await? + items.len() + N)
    }

    #[retry]
    async fn longest<'a>(s: &Service, a: &'a str, b: &'a str) -> Outcome<&'a str> {
        s.send().await?;
        Ok(if a.len() > b.len() { a } else { b })
    }

    #[retry]
    fn first_word<'a>(s: &Service, text: &'a str) -> Outcome<Cow<'a, str>> {
        s.call().map(|_| text.split(' ').next().unwrap_or_default().into())
    }

    #[retry]
    async fn opaque(
        s: &Service,
        name: impl AsRef<str>,
        make: impl Fn() -> u8,
    ) -> Result<impl Display, impl Error> {
        s.send().await.map(|_| format!("{}{}", name.as_ref(), make()))
    }

    #[retry]
    async fn coerced(s: &Service, text: &str) -> Result<Box<dyn Display + Send>, Box<dyn Error>> {
        if s.send().await? == 0 {
            return Ok(Box::new("none"));
        }
        Ok(Box::new(text.parse::<u8>()?))
    }

    #[retry(keep(out))]
    async fn parsed(s: &Service, text: &str, out: &mut Vec<u8>) -> Result<u8, Box<dyn Error>> {
        out.push(0);
        s.send().await?;
        Ok(text.parse()?)
    }

    #[retry]
    async fn io_alias(s: &Service) -> std::io::Result<usize> {
        Ok(s.send().await?)
    }

    #[retry(attempts = if depth == 0 { 3 } else { 1 })]
    async fn recursive(s: &Service, depth: u8) -> Outcome {
        if depth == 0 { s.send().await } else { Box::pin(recursive(s, depth - 1)).await }
    }

    struct Point {
        x: usize,
        tags: Vec<u8>,
    }

    #[retry]
    async fn patterns(
        s: &Service,
        Point { x, mut tags }: Point,
        &(a, b): &(u8, u8),
        [c, ..]: [u8; 2],
        _: u8,
    ) -> Outcome<Vec<u8>> {
        tags.extend([a, b, c]);
        s.send().await.map(|_| tags[x..].to_vec())
    }

    #[retry]
    async fn configured(
        s: &Service,
        #[cfg(any())] mut absent: String,
        #[cfg(all())] mut present: String,
    ) -> Outcome<String> {
        #[cfg(any())]
        absent.push('!');
        present.push('!');
        s.send().await.map(|_| present)
    }

    #[retry]
    async fn inner_attributes(s: &Service) -> Outcome {
        #![allow(unused_variables)]
        //! Documented from inside.
        const BONUS: usize = 1;
        let unused = 0;
        Ok(s.send().await? + BONUS)
    }

    #[retry]
    unsafe fn unsafe_fn(s: &Service, r#type: &mut usize) -> Outcome {
        *r#type += 1;
        s.call().map(|_| *r#type)
    }

    #[retry]
    async fn unsend(s: &Service, cell: Cell<usize>) -> Result<usize, Rc<Fault>> {
        cell.set(cell.get() + 1);
        s.send().await?;
        Ok(cell.get())
    }

    #[retry(timeout = "1h", report)]
    async fn unsend_value(s: &Service) -> Result<Rc<usize>, RetryError<Fault>> {
        s.send().await.map(Rc::new)
    }

    macro_rules! generate {
        ($vis:vis $name:ident($s:ident, $list:ident: $ty:ty) -> $out:ty, $base:literal, $body:block) => {
            #[retry(base = $base)]
            $vis async fn $name($s: &Service, mut $list: $ty) -> $out $body
        };
    }
    generate!(pub generated(s, list: Vec<u8>) -> Outcome, "1s", {
        list.push(1);
        s.send().await.map(|_| list.len())
    });

    macro_rules! method {
        ($name:ident) => {
            impl Handle {
                #[retry(attempts = self.log.len() + 2)]
                async fn $name(mut self) -> Outcome {
                    self.log.push(1);
                    self.service.send().await.map(|_| self.log.len())
                }
            }
        };
    }
    method!(generated);

    shapes! { s;
        generics: generic::<_, Fault, 2>(s, [Cell::new(0), Cell::new(1)]) => 7;
        lifetimes: longest(s, "ab", "c") => "ab";
        #[blocking] returned_borrow: first_word(s, "a b") => "a";
        impl_trait: opaque(s, "n", || 1).map(|it| it.map(|it| it.to_string())) => "n1";
        coercions: coerced(s, "7").map(|it| it.map(|it| it.to_string())) => "7";
        inference: parsed(s, "7", &mut Vec::new()) => 7;
        result_alias: io_alias(s) => 3;
        recursion: recursive(s, 2) => 3;
        parameter_patterns: patterns(s, Point { x: 1, tags: vec![0, 1] }, &(2, 3), [4, 5], 0) => [1, 2, 3, 4];
        cfg_parameters: configured(s, "a".into()) => "a!";
        attributes_inside: inner_attributes(s) => 4;
        #[blocking] unsafe_function: unsafe { unsafe_fn(s, &mut 0) } => 3;
        unsync_argument_and_unsend_error: unsend(s, Cell::new(0)) => 3;
        unsend_value_under_report: unsend_value(s) => Rc::new(3);
        macro_function: generated(s, vec![]) => 1;
        macro_method: handle(s).generated() => 2;
    }

    #[tokio::test(start_paused = true)]
    async fn axum_handler() {
        use axum::extract::{Json, State};
        use axum::handler::Handler;
        use axum::response::IntoResponse;

        #[retry]
        async fn create(
            State(s): State<Arc<Service>>,
            Json(names): Json<Vec<String>>,
        ) -> impl IntoResponse {
            let body = Json(names);
            s.send().await.map(|_| body).map_err(|_| http::StatusCode::BAD_GATEWAY)
        }
        let service = Arc::new(Service::failing(2));
        let request = http::Request::post("/").header("content-type", "application/json");
        let response = create.call(request.body(r#"["a"]"#.into()).unwrap(), service.clone()).await;
        assert_eq!(axum::body::to_bytes(response.into_body(), 99).await.unwrap(), r#"["a"]"#);
        assert_eq!(service.calls(), 3);
    }
}

mod exits {
    use super::*;

    #[retry]
    async fn returned(s: &Service) -> Outcome {
        for result in [s.send().await] {
            if result.is_err() {
                return result;
            }
        }
        Ok(0)
    }

    #[retry]
    async fn bailed(s: &Service) -> anyhow::Result<usize> {
        let Ok(number) = s.send().await else { anyhow::bail!("down") };
        Ok(number)
    }

    #[retry]
    async fn in_format(s: &Service) -> Outcome<String> {
        Ok(format!("{}", s.call()?))
    }

    #[retry]
    async fn in_select(s: &Service) -> Outcome {
        tokio::select! {
            result = s.send() => Ok(result? + 1),
            () = std::future::pending() => Ok(0),
        }
    }

    #[retry]
    async fn endless(s: &Service) -> Outcome {
        loop {
            let number = s.send().await?;
            if number > 2 {
                break Ok(number);
            }
        }
    }

    #[retry]
    async fn nested_items(s: &mut &Service) -> Outcome {
        struct Ready(Option<Outcome>);
        impl Future for Ready {
            type Output = Outcome;
            fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Outcome> {
                Poll::Ready(self.0.take().unwrap())
            }
        }
        Ready(Some(s.call())).await
    }

    shapes! { s;
        by_return: returned(s) => 0;
        by_bail: bailed(s) => 3;
        inside_format: in_format(s) => "3";
        inside_select: in_select(s) => 4;
        from_a_loop: endless(s) => 3;
        past_nested_items: nested_items(&mut &**s) => 3;
    }
}
