//! Packets and remote memory through UCX, to the ranks of this job on other nodes.
//!
//! A packet is one active message, and is copied. A *bulk* goes by UCX's rendezvous, straight from one buffer to another,
//! and is not ordered. Peers confirm what has arrived, because a process that exits takes UCX's queues with it.

mod ffi;
mod handshake;
mod hardware;
mod hub;
mod keeper;
mod letter;
mod link;
mod loading;
mod memory;
mod signal;
#[cfg(test)]
mod tests;
mod worker;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use self::handshake::{Greeting, Pair};
pub use self::hardware::has_rdma_hardware;
use self::hub::{Event, Hub};
use self::keeper::Shared;
use self::letter::{Head, Letter};
pub use self::loading::{load_tamely, version};
pub use self::memory::{Access, Atomic, Region};
use self::worker::Worker;
use crate::{Header, Packet};

/// After this many polls in vain most are skipped, so that shared memory is not slowed down.
const POLLS_UNTIL_QUIET: u32 = 1 << 12;
const POLLS_PER_QUIET_LOOK: u32 = 16;

/// An endpoint also breaks when its peer ends. TCP gets this long to deliver what is left, and to say so.
const FAILURE_DELAY: Duration = Duration::from_secs(2);

/// One process's end of the transport. Peers are ranks.
pub struct Ucx {
    shared: Arc<Shared>,
    address: Vec<u8>,
    has_atomics: bool,
    may_connect: bool,
    pairs: BTreeMap<u32, Pair>,
    events: VecDeque<Event>,
    /// The packet that is being read.
    current: Letter,
    polls_in_vain: u32,
}

/// The way that the next packet to a peer must take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Tcp,
    Ucx,
    /// TCP has no room for a greeting that must go first.
    Blocked,
}

pub enum Arrival {
    /// It stays readable until the next call.
    Packet(Packet),
    /// The bulk or access with this token is done with its memory.
    Token(u64),
}

impl Ucx {
    /// `ring` wakes this process's sleepers. The error is `NotFound` if no usable `libucp` is installed.
    pub fn open(me: u32, peers: usize, ring: impl Fn() + Send + Sync + 'static) -> io::Result<Self> {
        let worker = Worker::open(peers)?;
        let (address, has_atomics) = (worker.address()?, worker.api.has_atomics());
        let shared = Shared::start(Hub::new(worker, me), Box::new(ring))?;
        let (pairs, events, current) = Default::default();
        Ok(Self { shared, address, has_atomics, may_connect: true, pairs, events, current, polls_in_vain: 0 })
    }

    /// For one that is never dropped: closes it once the process exits and it rests.
    pub fn close_at_exit(&self) {
        self.shared.close_at_exit();
    }

    /// It keeps receiving while it rests, since peers may open MPI again sooner than this process.
    pub fn set_resting(&self, is_resting: bool) {
        self.shared.set_resting(is_resting);
    }

    /// While it may not, peers that greet it stay on TCP.
    pub fn set_may_connect(&mut self, may_connect: bool) {
        self.may_connect = may_connect;
    }

    /// First sends the greetings that are due through `greet`, which returns false if TCP has no room.
    #[inline]
    pub fn route(&mut self, to: u32, mut greet: impl FnMut(u64, &[u8]) -> bool) -> Route {
        let pair = self.pairs.entry(to).or_default();
        while let Some(&greeting) = pair.unsent.front() {
            let payload = match (greeting, &pair.connection) {
                (Greeting::Address, _) => &self.address[..],
                (Greeting::Refused, Some(Err(cause))) => cause.as_bytes(),
                _ => &[],
            };
            if !greet(greeting as u64, payload) {
                return Route::Blocked;
            }
            pair.has_moved |= greeting == Greeting::Moved;
            pair.unsent.pop_front();
        }
        if pair.has_moved { Route::Ucx } else { Route::Tcp }
    }

    /// Whether packets to `peer` go through UCX.
    pub fn has_moved(&self, peer: u32) -> bool {
        self.pairs.get(&peer).is_some_and(|pair| pair.has_moved)
    }

    /// Takes a greeting that has come over TCP, which `route` then answers. Fails if the pair cannot use UCX.
    ///
    /// # Safety
    /// It must be what the peer's `route` has sent: UCX trusts addresses.
    pub unsafe fn greeted(&mut self, from: u32, word: u64, payload: &[u8]) -> io::Result<()> {
        let Pair { unsent, connection, .. } = self.pairs.entry(from).or_default();
        match (Greeting::from_word(word), &connection) {
            (Some(Greeting::Address), None) if self.may_connect => {
                // SAFETY: the caller's promise.
                let Some(result) = self.shared.with(|hub| unsafe { hub.connect(from, payload) }) else { return Ok(()) };
                unsent.push_back(if result.is_ok() { Greeting::Connected } else { Greeting::Refused });
                // The peer may just have ended, so it is for the peer to complain.
                *connection = Some(result.map_err(|error| error.to_string()));
            }
            (Some(Greeting::Connected), Some(Ok(()))) => unsent.push_back(Greeting::Moved),
            (Some(Greeting::Refused), _) => return Err(io::Error::other(String::from_utf8_lossy(payload))),
            (Some(Greeting::Moved), _) => _ = self.shared.with(|hub| hub.admit(from)),
            _ => {}
        }
        self.be_thorough();
        Ok(())
    }

    /// For a peer whose route is UCX. Returns false if there is no room.
    ///
    /// # Safety
    /// `write` must fill the `len` bytes that it is given.
    pub unsafe fn try_send(&mut self, to: u32, header: Header, len: usize, write: impl FnOnce(*mut u8)) -> bool {
        self.polls_in_vain = 0;
        let letter = || {
            let mut bytes = Vec::with_capacity(len);
            write(bytes.as_mut_ptr());
            // SAFETY: the caller's promise.
            unsafe { bytes.set_len(len) };
            Letter { head: Head { words: header.words, kind: header.kind.into(), ..Head::default() }, bytes }
        };
        let is_sent = self.shared.with(|hub| hub.try_send(to, letter)).unwrap_or(true);
        self.pairs.entry(to).or_default().sent += u64::from(is_sent);
        is_sent
    }

    /// Lets `from` send a bulk of `len` bytes to `token`. Returns false if UCX does not reach it.
    ///
    /// # Safety
    /// `place` must be writable, and left alone, until the token has arrived or been recalled.
    pub unsafe fn expect_bulk(&mut self, from: u32, token: u64, place: *mut u8, len: usize) -> bool {
        // SAFETY: the caller's promise.
        self.shared.with(|hub| unsafe { hub.expect_bulk(from, token, place, len) }) == Some(true)
    }

    /// Sends what `to` expects under the token `theirs`. Returns false if UCX does not reach it.
    ///
    /// # Safety
    /// `data` must be readable until `token` has arrived or been recalled.
    pub unsafe fn send_bulk(&mut self, to: u32, token: u64, theirs: u64, data: *const u8, len: usize) -> bool {
        self.be_thorough();
        // SAFETY: the caller's promise.
        self.shared.with(|hub| unsafe { hub.send_bulk(to, token, theirs, data, len) }) == Some(true)
    }

    /// Takes back the memory of a bulk, if there is one with this token. It may have to wait for the transfer.
    pub fn recall(&mut self, token: u64) {
        self.shared.with(|hub| hub.recall(token));
    }

    /// Collects what `next` will return. Returns whether anything has moved.
    pub fn poll(&mut self) -> bool {
        self.polls_in_vain = self.polls_in_vain.wrapping_add(1);
        let has_news = self.shared.has_news.load(Relaxed) && self.shared.has_news.swap(false, SeqCst);
        let is_quiet = self.polls_in_vain > POLLS_UNTIL_QUIET || self.pairs.is_empty();
        if is_quiet && !has_news && !self.polls_in_vain.is_multiple_of(POLLS_PER_QUIET_LOOK) {
            return false;
        }
        self.shared.pulse.store(self.shared.pulse.load(Relaxed).wrapping_add(1), Relaxed);
        let has_moved = self.shared.with(|hub| {
            let has_moved = hub.progress();
            hub.take_events(&mut self.events);
            has_moved
        });
        let has_moved = has_moved == Some(true) || !self.events.is_empty();
        if has_moved {
            self.polls_in_vain = 0;
        }
        has_moved
    }

    pub fn next_arrival(&mut self) -> Option<Arrival> {
        self.current = match self.events.pop_front()? {
            Event::Returned(token) => return Some(Arrival::Token(token)),
            Event::Packet(letter) => letter,
        };
        let Letter { head, bytes } = &self.current;
        let header = self.current.header();
        self.pairs.entry(head.from).or_default().received += 1;
        Some(Arrival::Packet(Packet { from: head.from, header, payload: bytes.as_ptr(), len: bytes.len() }))
    }

    /// Makes sure that the next poll is not skipped.
    pub fn be_thorough(&mut self) {
        self.shared.has_news.store(true, Relaxed);
    }

    /// Asks for the bell to be rung at the next event, and makes the next poll a thorough one.
    pub fn prepare_to_sleep(&mut self) {
        self.shared.watch();
        self.be_thorough();
    }

    /// Whether all that was sent is in its receivers' memory, or beyond help.
    pub fn is_flushed(&self) -> bool {
        self.shared.with(Hub::is_flushed).unwrap_or(true)
    }

    /// Whether something is under way that will end by itself.
    pub fn is_busy(&self) -> bool {
        self.shared.with(|hub| hub.is_busy()) == Some(true)
    }

    /// For each peer that has been greeted, the packets sent to it and those read from it.
    pub fn traffic(&self) -> impl Iterator<Item = (u32, u64, u64)> {
        self.pairs.iter().map(|(&peer, pair)| (peer, pair.sent, pair.received))
    }

    /// Why UCX no longer reaches `peer`.
    pub fn loss_of(&self, peer: u32) -> Option<String> {
        self.pairs.get(&peer)?;
        let cause = |hub: &mut Hub| {
            hub.failure_of(peer)
                .filter(|(since, _)| since.elapsed() > FAILURE_DELAY)
                .map(|(_, cause)| format!("UCX: {cause}"))
        };
        self.shared.with(cause).unwrap_or_else(|| Some("this process is exiting".into()))
    }

    /// Stops all transfers with the peers that `is_lost` accepts. It is told whether UCX has lost them.
    pub fn give_up(&mut self, mut is_lost: impl FnMut(u32, bool) -> bool) {
        for &peer in self.pairs.keys() {
            if is_lost(peer, self.loss_of(peer).is_some()) {
                self.shared.with(|hub| hub.sever(peer, "it is lost".into()));
            }
        }
    }
}

impl Drop for Ucx {
    fn drop(&mut self) {
        self.shared.close();
    }
}
