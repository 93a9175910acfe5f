//! Packets through stream sockets, to processes that share no segment with this one.
//!
//! A process is known by a 64-bit address. A connection is made on first use and serves both directions: TCP, or a
//! local socket to another job on the same host.

mod dial;
mod exchange;
mod frame;
mod input;
mod link;
mod local;
mod reception;
mod watcher;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tutti_boot::nodes::Secret;
use tutti_sys::clock;
use tutti_sys::socket::{Poller, tcp};

pub use self::dial::Card;
use self::dial::Dial;
pub use self::frame::{MAX_DIVISIBLE, Piece};
use self::frame::{Parser, head};
use self::input::Input;
pub use self::link::Loss;
use self::link::{Link, Sent, Socket, Urgency};
use self::watcher::{Shared, Watcher};
use crate::Header;
use crate::shm::Bellpull;

/// A frame that is nothing but a reason to wake up.
const NUDGE: u8 = 255;

/// Packets to one peer are a burst while they follow this closely, with no poll between.
const BURST_GAP_SECONDS: f64 = 30e-6;
/// So many of a burst go out at once. The rest share system calls.
const PROMPT_PACKETS: u32 = 2;
const SECONDS_BETWEEN_CHECKUPS: f64 = 1.0;

pub fn address_of(job: u32, rank: u32) -> u64 {
    u64::from(job) << 32 | u64::from(rank)
}

pub fn job_of(address: u64) -> u32 {
    (address >> 32) as u32
}

pub fn rank_of(address: u64) -> u32 {
    address as u32
}

pub struct Identity {
    pub address: u64,
    /// What callers from this job must prove.
    pub job_key: Secret,
    /// What callers from other jobs must prove.
    pub guest_key: Secret,
}

/// One process's end of the transport.
pub struct Net {
    address: u64,
    watcher: Option<Watcher>,
    shared: Arc<Shared>,
    /// Has the open connections, with their lines as tokens.
    poller: Poller,
    routes: Vec<Route>,
    lines: BTreeMap<u64, Line>,
    input: Input,
    burst: Option<Burst>,
    /// Lines that had no room since the last sleep.
    refused: Vec<Line>,
    is_draining: bool,
    next_checkup: f64,
}

/// The way to one peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line(u32);

/// The program's side of a link.
struct Route {
    link: Arc<Link>,
    socket: Option<Arc<Socket>>,
    parser: Parser,
    loss: Option<Loss>,
    bytes_received: u64,
    bytes_acknowledged: u64,
    is_refused: bool,
}

struct Burst {
    line: Line,
    packets: u32,
    last_at: f64,
}

/// Wakes a peer from any thread, if there is a connection to it by then.
#[derive(Clone)]
pub struct Nudger {
    shared: Weak<Shared>,
    peer: u64,
}

impl Net {
    /// `bell` is this process's own.
    pub fn new(me: Identity, bell: Bellpull) -> io::Result<Self> {
        let (address, shared, poller) = (me.address, Arc::new(Shared::new(me, bell)?), Poller::new()?);
        let (routes, lines, input, burst, refused, is_draining, next_checkup) = Default::default();
        let watcher = Some(Watcher::start(&shared)?);
        Ok(Self { address, watcher, shared, poller, routes, lines, input, burst, refused, is_draining, next_checkup })
    }

    pub fn listen_on_tcp(&self, listener: OwnedFd) -> io::Result<()> {
        self.shared.with_exchange(|exchange, poller| exchange.listen(listener, true, poller))
    }

    pub fn listen_on_this_host(&self) -> io::Result<()> {
        let listener = local::listen(self.address)?;
        self.shared.with_exchange(|exchange, poller| exchange.listen(listener, false, poller))
    }

    /// Dials `peer` unless that has been done, and does not wait. From then on its end is noticed.
    #[inline]
    pub fn line_to(&mut self, peer: u64, card: impl FnOnce() -> Card) -> Line {
        self.lines.get(&peer).copied().unwrap_or_else(|| self.dial(peer, card()))
    }

    #[cold]
    fn dial(&mut self, peer: u64, card: Card) -> Line {
        let link = self.shared.with_exchange(|exchange, poller| exchange.link_to(peer, card, poller));
        self.resume();
        self.shared.remind();
        self.add_route(link)
    }

    /// Returns false if there is no room. A divisible payload may be longer, and arrives as several with one header.
    ///
    /// # Safety
    /// `payload` must be readable for `len` bytes.
    pub unsafe fn try_send(
        &mut self,
        line: Line,
        header: Header,
        payload: *const u8,
        len: usize,
        is_divisible: bool,
    ) -> bool {
        let (link, now) = (&self.routes[line.index()].link, clock::now());
        let burst = self.burst.take().filter(|burst| burst.line == line && now - burst.last_at < BURST_GAP_SECONDS);
        let packets = burst.map_or(1, |burst| burst.packets.saturating_add(1));
        self.burst = Some(Burst { line, packets, last_at: now });
        let urgency = if packets > PROMPT_PACKETS && !is_divisible { Urgency::Soon(now) } else { Urgency::Now };
        // SAFETY: the caller's promise.
        let sent = unsafe { link.send(&head(header, len, is_divisible), payload, len, urgency) };
        match sent {
            Sent::Whole => {}
            Sent::Kept => self.shared.finish_writing(link),
            Sent::Refused => self.note_refusal(line),
        }
        self.input.note_traffic();
        sent != Sent::Refused
    }

    /// How much of a divisible payload to send now, so that it is not copied aside. 0 means that there is no room.
    pub fn room(&mut self, line: Line, wanted: usize) -> usize {
        let room = self.routes[line.index()].link.room(wanted.min(MAX_DIVISIBLE));
        if room == 0 {
            self.note_refusal(line);
        }
        room
    }

    /// Wakes the peer. Nothing is delivered, and nobody waits until it has arrived.
    pub fn nudge(&self, line: Line) {
        nudge(&self.shared, &self.routes[line.index()].link);
    }

    pub fn nudger(&self, peer: u64) -> Nudger {
        Nudger { shared: Arc::downgrade(&self.shared), peer }
    }

    /// Asks for the doorbell to be rung when there is input or room, and makes the next poll look at every socket.
    pub fn prepare_to_sleep(&mut self) {
        self.resume();
        self.shared.watch_input(&self.poller);
        for line in self.refused.drain(..) {
            self.routes[line.index()].is_refused = false;
            self.shared.watch_room(&self.routes[line.index()].link);
        }
        if std::mem::take(&mut self.is_draining) {
            self.shared.watch_delivery(self.routes.iter().map(|route| route.link.clone()).collect());
        }
        self.input.must_survey = true;
    }

    /// Makes the next poll find all that has reached this host, however far the watcher lags.
    pub fn be_thorough(&mut self) {
        self.shared.with_exchange(|exchange, poller| exchange.advance_dials(Dial::is_committed, poller));
        self.input.must_survey = true;
    }

    /// Gives up the peers that have ended, and those whose hosts no longer answer.
    pub fn give_up(&mut self, has_ended: impl Fn(u64) -> bool) {
        let is_checkup = clock::now() >= self.next_checkup;
        if is_checkup {
            self.next_checkup = clock::now() + SECONDS_BETWEEN_CHECKUPS;
        }
        for line in (0..self.routes.len() as u32).map(Line) {
            let Route { link, socket, loss, .. } = &self.routes[line.index()];
            if loss.is_none() && has_ended(link.peer) {
                self.close(line, io::ErrorKind::UnexpectedEof.into());
            } else if is_checkup && socket.as_ref().is_some_and(|socket| socket.is_tcp && tcp::is_unanswered(socket)) {
                self.close(line, io::Error::new(io::ErrorKind::TimedOut, "its host does not answer"));
            }
        }
    }

    /// Why `peer` is out of reach. All that came from it has been delivered by then.
    pub fn loss_of(&self, peer: u64) -> Option<&Loss> {
        self.routes[self.lines.get(&peer)?.index()].loss.as_ref()
    }

    pub fn losses(&self) -> impl Iterator<Item = (u64, &Loss)> {
        self.routes.iter().filter_map(|route| Some((route.link.peer, route.loss.as_ref()?)))
    }

    /// For each peer, the bytes sent to it and those read from it.
    pub fn traffic(&self) -> impl Iterator<Item = (u64, u64, u64)> {
        self.routes.iter().map(|route| (route.link.peer, route.link.bytes_sent(), route.bytes_received))
    }

    /// Whether everything that was sent would arrive even if this process exited now.
    pub fn is_flushed(&mut self) -> bool {
        self.end_burst();
        for route in self.routes.iter_mut().filter(|route| route.bytes_acknowledged != route.bytes_received) {
            // The peer may be asking the same.
            route.socket.iter().filter(|socket| socket.is_tcp).for_each(tcp::acknowledge);
            route.bytes_acknowledged = route.bytes_received;
        }
        self.is_draining = !self.routes.iter().all(|route| route.link.is_delivered());
        !self.is_draining
    }

    /// A peer that could not be reached, though packets for it had been accepted. Each is named once.
    pub fn take_undelivered(&self) -> Option<(u64, Loss)> {
        let link = &self.routes.iter().find(|route| route.link.take_undelivered())?.link;
        Some((link.peer, link.loss()?))
    }

    /// Ends the thread, unless it has work. Callers wait in the listener's queue until `resume`.
    pub fn rest(&mut self) {
        if self.is_flushed() {
            self.watcher = None;
        }
    }

    /// If the thread cannot start, the next sleep tries again.
    pub fn resume(&mut self) {
        if self.watcher.is_none() {
            self.watcher = Watcher::start(&self.shared).ok();
        }
    }

    fn add_route(&mut self, link: Arc<Link>) -> Line {
        let line = Line(self.routes.len() as u32);
        self.lines.insert(link.peer, line);
        let (socket, parser, loss, bytes_received, bytes_acknowledged, is_refused) = Default::default();
        self.routes.push(Route { link, socket, parser, loss, bytes_received, bytes_acknowledged, is_refused });
        line
    }

    fn note_refusal(&mut self, line: Line) {
        if !std::mem::replace(&mut self.routes[line.index()].is_refused, true) {
            self.refused.push(line);
        }
    }

    #[inline]
    fn end_burst(&mut self) {
        self.burst = None;
        self.shared.flush();
    }
}

impl Line {
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl Nudger {
    pub fn nudge(&self) {
        let Some(shared) = self.shared.upgrade() else { return };
        shared.with_exchange(|exchange, _| exchange.known_link(self.peer)).inspect(|link| nudge(&shared, link));
    }
}

/// If there is no room, other bytes are on their way to wake the peer.
fn nudge(shared: &Shared, link: &Arc<Link>) {
    let head = head(Header { kind: NUDGE, words: [0; 2] }, 0, false);
    // SAFETY: there is no payload.
    if unsafe { link.send(&head, head.as_ptr(), 0, Urgency::Optional) } == Sent::Kept {
        shared.finish_writing(link);
    }
}

/// A panic aborts the job, so nobody meets what it has left.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
