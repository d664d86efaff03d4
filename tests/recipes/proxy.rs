//! A proxy on loopback that breaks its first connection after a given byte.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::clock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    ToServer,
    ToClient,
}

/// What the client sees. The server learns of it only when the client connects again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Break {
    Close,
    Reset,
    Silence,
}

/// `after` bytes pass in `direction`, and the next one breaks the connection.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub direction: Direction,
    pub after: usize,
    pub by: Break,
}

#[derive(Clone)]
pub struct Proxy(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    cut: Option<Cut>,
    broken_by: Option<Break>,
    accepted: usize,
    working: usize,
    /// What each side wrote to the first connection, by [`Direction`], whether it passed or not.
    written: [Vec<u8>; 2],
    /// The server's end of the broken connection.
    stranded: Option<TcpStream>,
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

impl Proxy {
    pub fn new(cut: Option<Cut>) -> Self {
        Self(Arc::new(Mutex::new(State { cut, ..State::default() })))
    }

    /// An address that leads to `server`. Of all such addresses, the first connection is the one cut.
    pub async fn to(&self, server: SocketAddr) -> SocketAddr {
        let (listener, address) = listen().await;
        let proxy = self.clone();
        tokio::spawn(async move {
            loop {
                let (client, _) = listener.accept().await.unwrap();
                tokio::spawn(proxy.clone().carry(client, server));
            }
        });
        address
    }

    /// Breaks the first connection when the client next writes to it.
    pub fn cut_next_request(&self, by: Break) {
        let after = self.written(Direction::ToServer).len();
        self.state().cut = Some(Cut { direction: Direction::ToServer, after, by });
    }

    /// Hangs up on the server's end of the broken connection, and waits until the server has done
    /// all that it was sent. Call this before counting writes.
    pub async fn settle(&self) {
        let Some(mut server) = self.state().stranded.take() else { return };
        _ = server.shutdown().await;
        _ = server.read_to_end(&mut Vec::new()).await;
    }

    pub fn has_cut(&self) -> bool {
        self.broken_by().is_some()
    }

    pub fn broken_by(&self) -> Option<Break> {
        self.state().broken_by
    }

    pub fn connections(&self) -> usize {
        self.state().accepted
    }

    pub fn has_working_connection(&self) -> bool {
        self.state().working > 0
    }

    /// What was written to the first connection, up to and with the write that was cut.
    pub fn written(&self, direction: Direction) -> Vec<u8> {
        self.state().written[direction as usize].clone()
    }

    /// What the client got over the first connection.
    pub fn received(&self) -> Vec<u8> {
        let mut bytes = self.written(Direction::ToClient);
        if let Some(Cut { direction: Direction::ToClient, after, .. }) = self.state().cut {
            bytes.truncate(after);
        }
        bytes
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    async fn carry(self, mut client: TcpStream, server: SocketAddr) {
        let is_first = {
            let mut state = self.state();
            state.accepted += 1;
            state.working += 1;
            state.accepted == 1
        };
        self.settle().await;
        let mut server = TcpStream::connect(server).await.unwrap();
        let ending = self.relay(&mut client, &mut server, is_first).await;
        self.state().working -= 1;
        let Ok(Some(by)) = ending else { return };

        self.state().broken_by = Some(by);
        self.state().stranded = Some(server);
        // On some systems, a reset discards the bytes that the client has yet to read.
        clock::run_ready_tasks().await;
        match by {
            Break::Reset => return client.set_zero_linger().unwrap(),
            Break::Close => _ = client.shutdown().await,
            Break::Silence => {}
        }
        // To drop a socket with bytes unread would reset it.
        _ = client.read_to_end(&mut Vec::new()).await;
    }

    /// Passes bytes on until the cut, or until one side hangs up.
    async fn relay(
        &self,
        client: &mut TcpStream,
        server: &mut TcpStream,
        is_first: bool,
    ) -> io::Result<Option<Break>> {
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (mut request, mut response) = ([0; 4096], [0; 4096]);
        loop {
            let (direction, bytes, receiver) = tokio::select! {
                biased;
                length = client.read(&mut request) => (Direction::ToServer, &request[..length?], &mut *server),
                length = server.read(&mut response) => (Direction::ToClient, &response[..length?], &mut *client),
            };
            if bytes.is_empty() {
                return Ok(None);
            }
            if is_first && let Some((passing, by)) = self.note(direction, bytes) {
                receiver.write_all(&bytes[..passing]).await?;
                return Ok(Some(by));
            }
            receiver.write_all(bytes).await?;
        }
    }

    /// Records `bytes`. If the cut falls among them, returns how many still pass.
    fn note(&self, direction: Direction, bytes: &[u8]) -> Option<(usize, Break)> {
        let mut state = self.state();
        let earlier = state.written[direction as usize].len();
        state.written[direction as usize].extend_from_slice(bytes);
        let cut = state.cut?;
        let is_reached = cut.direction == direction && cut.after < earlier + bytes.len();
        is_reached.then(|| (cut.after - earlier, cut.by))
    }
}
