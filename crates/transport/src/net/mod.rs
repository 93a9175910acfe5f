//! Packets through stream sockets, to processes that share no segment with this one.
//!
//! A process is known by a 64-bit address. A connection is made on first use and serves both directions. If two
//! processes dial each other at once, each keeps sending on its own, so packets stay in order.

mod frame;
mod local;
mod watcher;
mod writer;

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use tutti_sys::socket::{Poller, stream};

pub use self::frame::{MAX_DIVISIBLE, Piece};
use self::frame::{Parser, head};
use self::watcher::Watcher;
use self::writer::{Sent, Socket};
use crate::Header;
use crate::shm::Bellpull;

/// A connection's first frame. `words[0]` is the dialler's address.
const HELLO: u8 = 255;
const LISTENER: u64 = 0;

/// Between two looks at all sockets, only the one that spoke last is read, which saves a system call for each message.
const POLLS_PER_SURVEY: u32 = 4;
/// After this many polls without a packet, system calls become rare, so that shared memory is not slowed down.
const POLLS_UNTIL_QUIET: u32 = 1 << 12;
const POLLS_PER_QUIET_SURVEY: u32 = 32;

/// A process's name, from which others can dial it. It costs nothing until it becomes a [`Net`].
pub struct Door {
    address: u64,
    listener: UnixListener,
}

/// One process's end of the transport.
pub struct Net {
    door: Door,
    bell: Bellpull,
    poller: Poller,
    watcher: Option<Watcher>,
    connections: HashMap<u64, Connection>,
    last_token: u64,
    routes: HashMap<u64, Route>,
    /// Connections to read once each; the last may have been read already.
    ready: Vec<u64>,
    is_last_read: bool,
    last_speaker: Option<u64>,
    polls_since_packet: u32,
    must_survey: bool,
    /// A connection waits, for which there is no descriptor to spare.
    is_jammed: bool,
}

struct Connection {
    socket: Arc<Socket>,
    parser: Parser,
    /// Unknown until it has said hello.
    peer: Option<u64>,
}

#[derive(Default)]
struct Route {
    outgoing: Option<Arc<Socket>>,
    connections: u32,
    failure: Option<io::Error>,
    /// Why the latest dial failed, if the peer may be alive and waiting. Packets are kept back, not dropped.
    obstacle: Option<io::Error>,
}

impl Door {
    pub fn open(address: u64) -> io::Result<Self> {
        Ok(Self { address, listener: local::listen(address)? })
    }
}

impl Net {
    /// `bell` is this process's own.
    pub fn new(door: &Door, bell: Bellpull) -> io::Result<Self> {
        let (poller, door) = (Poller::new()?, Door { address: door.address, listener: door.listener.try_clone()? });
        poller.add(&door.listener, LISTENER)?;
        Ok(Self {
            door,
            bell,
            poller,
            watcher: None,
            connections: HashMap::new(),
            last_token: LISTENER,
            routes: HashMap::new(),
            ready: Vec::new(),
            is_last_read: false,
            last_speaker: None,
            polls_since_packet: 0,
            must_survey: true,
            is_jammed: false,
        })
    }

    /// Returns false if there is no room. A divisible payload may be longer, and arrives as several with one header.
    ///
    /// # Safety
    /// `payload` must be readable for `len` bytes.
    pub unsafe fn try_send(
        &mut self,
        to: u64,
        header: Header,
        payload: *const u8,
        len: usize,
        is_divisible: bool,
    ) -> bool {
        let Some(socket) = self.socket_to(to) else { return self.routes[&to].failure.is_some() };
        // SAFETY: the caller's promise.
        let sent = unsafe { socket.send(&head(header, len, is_divisible), payload, len) };
        if sent != Sent::Whole {
            self.watcher().inspect(|watcher| watcher.finish_writing(&socket));
        }
        self.polls_since_packet %= POLLS_PER_SURVEY;
        sent != Sent::Refused
    }

    /// Chooses the connections that `next` will read. Returns whether a new one has been accepted.
    pub fn poll(&mut self) -> bool {
        self.polls_since_packet = self.polls_since_packet.wrapping_add(1);
        let is_quiet = self.polls_since_packet > POLLS_UNTIL_QUIET;
        let interval = if is_quiet { POLLS_PER_QUIET_SURVEY } else { POLLS_PER_SURVEY };
        let has_news = self.watcher.as_ref().is_some_and(Watcher::take_news);
        if !(std::mem::take(&mut self.must_survey) || has_news || self.polls_since_packet.is_multiple_of(interval)) {
            self.ready.extend(self.last_speaker.filter(|_| !is_quiet));
            return false;
        }
        self.ready.extend(self.poller.ready());
        let known = self.last_token;
        if self.ready.contains(&LISTENER) {
            self.is_jammed = false;
            while let Ok(Some(fd)) = local::accept(&self.door.listener).inspect_err(|_| self.is_jammed = true) {
                // The dialler sees the connection close.
                let _ = self.adopt(fd, None);
            }
        }
        self.ready.extend(known + 1..=self.last_token);
        self.last_token != known
    }

    /// The next packet and its sender. It stays readable until the next call.
    ///
    /// # Safety
    /// `place` may say where the next bytes of a divisible payload belong, and how many fit. That must be writable.
    pub unsafe fn next(&mut self, mut place: impl FnMut(Header) -> Option<(*mut u8, usize)>) -> Option<(u64, Piece)> {
        while let Some(&token) = self.ready.last() {
            let found = match self.connections.get_mut(&token) {
                None => Ok(None),
                Some(connection) if self.is_last_read => connection.parser.next(),
                // SAFETY: the caller vouches for the place, and the parser for its own room.
                Some(Connection { socket, parser, peer }) => unsafe {
                    parser.read(
                        |header| peer.and_then(|_| place(header)),
                        |room, len| stream::read(&socket.fd, room, len),
                    )
                },
            };
            self.is_last_read = true;
            match found.and_then(|piece| piece.map(|piece| self.attribute(token, piece)).transpose()) {
                Ok(Some(Some(packet))) => return Some(packet),
                Ok(Some(None)) => continue,
                Ok(None) => {}
                Err(error) => self.close(token, error),
            }
            self.ready.pop();
            self.is_last_read = false;
        }
        None
    }

    /// Asks for the doorbell to be rung when there is input, and makes the next poll a thorough one.
    pub fn prepare_to_sleep(&mut self) {
        self.watcher();
        // A jammed listener would ring without end.
        self.watcher.iter().filter(|_| !self.is_jammed).for_each(|watcher| watcher.watch(&self.poller));
        self.be_thorough();
    }

    /// Makes sure that the end of `peer` will be noticed.
    pub fn keep_an_eye_on(&mut self, peer: u64) {
        self.socket_to(peer);
    }

    /// Makes the next poll look at every socket.
    pub fn be_thorough(&mut self) {
        self.must_survey = true;
    }

    /// Why `peer` is out of reach, once all that it has sent has been delivered.
    pub fn loss_of(&self, peer: u64) -> Option<&io::Error> {
        let route = self.routes.get(&peer).filter(|route| route.connections == 0)?;
        route.failure.as_ref().or(route.obstacle.as_ref())
    }

    /// Whether the kernel has everything that was sent.
    pub fn is_flushed(&self) -> bool {
        self.watcher.as_ref().is_none_or(Watcher::is_flushed)
    }

    /// Ends the thread, unless it has work. It starts again when it is needed.
    pub fn rest(&mut self) {
        self.watcher.take_if(|watcher| watcher.is_flushed());
    }

    fn watcher(&mut self) -> Option<&Watcher> {
        if self.watcher.is_none() {
            self.watcher = Watcher::start(self.bell.clone()).ok();
        }
        self.watcher.as_ref()
    }

    /// `None` for a peer that is out of reach.
    fn socket_to(&mut self, peer: u64) -> Option<Arc<Socket>> {
        let route = self.routes.entry(peer).or_default();
        if route.outgoing.is_some() || route.failure.is_some() {
            return route.outgoing.clone();
        }
        match local::dial(peer).and_then(|fd| self.adopt(fd, Some(peer))) {
            Ok(socket) => {
                let hello = head(Header { kind: HELLO, words: [self.door.address, 0] }, 0, false);
                // SAFETY: there is no payload.
                unsafe { socket.send(&hello, hello.as_ptr(), 0) };
                Some(socket)
            }
            Err(error) => {
                let route = self.routes.entry(peer).or_default();
                let has_ended = error.kind() == io::ErrorKind::ConnectionRefused;
                *if has_ended { &mut route.failure } else { &mut route.obstacle } = Some(error);
                None
            }
        }
    }

    fn adopt(&mut self, fd: OwnedFd, peer: Option<u64>) -> io::Result<Arc<Socket>> {
        self.poller.add(&fd, self.last_token + 1)?;
        self.last_token += 1;
        let socket = Arc::new(Socket::new(fd));
        self.connections
            .insert(self.last_token, Connection { socket: socket.clone(), parser: Parser::default(), peer });
        peer.inspect(|&peer| self.routes.entry(peer).or_default().add(&socket));
        Ok(socket)
    }

    /// Finds a piece's sender. `None` means that the piece was the hello that names it.
    fn attribute(&mut self, token: u64, piece: Piece) -> io::Result<Option<(u64, Piece)>> {
        let connection = self.connections.get_mut(&token).expect("it has just been read");
        (self.last_speaker, self.polls_since_packet) = (Some(token), self.polls_since_packet % POLLS_PER_SURVEY);
        match (connection.peer, piece.header) {
            (None, Header { kind: HELLO, words: [peer, _] }) => {
                connection.peer = Some(peer);
                self.routes.entry(peer).or_default().add(&connection.socket);
                Ok(None)
            }
            (Some(peer), header) if header.kind != HELLO => Ok(Some((peer, piece))),
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "a frame arrived out of turn")),
        }
    }

    fn close(&mut self, token: u64, cause: io::Error) {
        let Some(connection) = self.connections.remove(&token) else { return };
        self.poller.remove(&connection.socket.fd);
        if let Some(route) = connection.peer.and_then(|peer| self.routes.get_mut(&peer)) {
            route.connections -= 1;
            route.outgoing = None;
            route.failure.get_or_insert(cause);
        }
    }
}

impl Route {
    fn add(&mut self, socket: &Arc<Socket>) {
        self.connections += 1;
        self.obstacle = None;
        if self.failure.is_none() {
            self.outgoing.get_or_insert_with(|| socket.clone());
        }
    }
}
