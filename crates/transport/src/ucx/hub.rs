//! The worker with its peers. The program's threads and the keeper take turns at it.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::time::{Duration, Instant};

use super::ffi::{Handle, UCS_OK};
use super::letter::{BULK, Head, Letter, PACKET, QUERY, RECEIPT};
use super::link::{Receiving, Sending};
use super::memory::Registry;
use super::signal::{Operation, Signal};
use super::worker::Worker;

/// How long a transfer that has been given up may go on, before its peer is cut off to get the memory back.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long closed endpoints get to end their operations.
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub struct Hub {
    pub worker: Worker,
    pub registry: Registry,
    me: u32,
    links: BTreeMap<u32, Link>,
    loans: BTreeMap<u64, Loan>,
    inbox: VecDeque<Event>,
}

pub enum Event {
    Packet(Letter),
    /// The memory that was lent under this token has been sent or filled.
    Returned(u64),
}

struct Link {
    /// Or when and why it broke.
    endpoint: Result<Handle, (Instant, String)>,
    /// UCX has finished making the connection.
    is_wired: bool,
    sending: Sending,
    receiving: Receiving,
}

/// Memory of the layer above.
struct Loan {
    peer: u32,
    /// Where a bulk is expected. Without it, UCX is using the memory.
    place: Option<(*mut u8, usize)>,
}

// SAFETY: endpoints move with their worker, and lent memory is touched by nobody else.
unsafe impl Send for Hub {}

impl Hub {
    pub fn new(worker: Worker, me: u32) -> Self {
        let (registry, links, loans, inbox) = Default::default();
        Self { worker, registry, me, links, loans, inbox }
    }

    /// # Safety
    /// `address` must be that of the peer's worker.
    pub unsafe fn connect(&mut self, peer: u32, address: &[u8]) -> io::Result<()> {
        // SAFETY: the caller's promise.
        let endpoint = unsafe { self.worker.connect(address) }?;
        let (is_wired, sending, receiving) = Default::default();
        self.links.insert(peer, Link { endpoint: Ok(endpoint), is_wired, sending, receiving });
        // SAFETY: it has just been opened.
        unsafe { self.worker.flush(peer, endpoint) };
        Ok(())
    }

    pub fn admit(&mut self, peer: u32) {
        if let Some(link) = self.links.get_mut(&peer) {
            link.receiving.admit(|letter| self.inbox.push_back(Event::Packet(letter)));
        }
    }

    /// Returns false if there is no room. A broken link swallows everything, and `failure_of` reports it.
    pub fn try_send(&mut self, to: u32, write: impl FnOnce() -> Letter) -> bool {
        let Some(Link { endpoint: Ok(endpoint), sending, .. }) = self.links.get_mut(&to) else { return true };
        if !sending.has_room() {
            return false;
        }
        let mut letter = write();
        (letter.head.from, letter.head.sort) = (self.me, PACKET);
        sending.enter_packet(&mut letter);
        // SAFETY: the endpoint is open.
        unsafe { self.worker.send(*endpoint, Operation::new(to, None, letter), None) };
        self.read_signals();
        true
    }

    /// # Safety
    /// See [`super::Ucx::expect_bulk`].
    pub unsafe fn expect_bulk(&mut self, from: u32, token: u64, place: *mut u8, len: usize) -> bool {
        let is_linked = self.endpoint(from).is_some();
        self.loans.extend(is_linked.then_some((token, Loan { peer: from, place: Some((place, len)) })));
        is_linked
    }

    /// # Safety
    /// See [`super::Ucx::send_bulk`].
    pub unsafe fn send_bulk(&mut self, to: u32, token: u64, theirs: u64, data: *const u8, len: usize) -> bool {
        let Some(Link { endpoint: Ok(endpoint), sending, .. }) = self.links.get_mut(&to) else { return false };
        sending.enter_bulk();
        let endpoint = *endpoint;
        self.lend(to, token);
        let operation = Operation::new(to, Some(token), Letter::bare(self.me, BULK, [theirs, 0]));
        // SAFETY: the endpoint is open, and the caller vouches for the data.
        unsafe { self.worker.send(endpoint, operation, Some((data, len))) };
        true
    }

    /// For an operation that is about to start.
    pub fn lend(&mut self, peer: u32, token: u64) {
        self.loans.insert(token, Loan { peer, place: None });
    }

    /// UCX cannot cancel a transfer. The peer's keeper sees to it that it ends soon.
    pub fn recall(&mut self, token: u64) {
        if let Some(&Loan { peer, place: None }) = self.loans.get(&token) {
            let is_back = |hub: &Self| !hub.loans.contains_key(&token);
            if !self.work_until(PATIENCE, |hub| is_back(hub) || hub.endpoint(peer).is_none()) {
                self.sever(peer, "a transfer that was given up did not end".into());
            }
            self.work_until(CLOSING_TIME, is_back);
        }
        self.loans.remove(&token);
    }

    /// Returns whether anything has happened.
    pub fn progress(&mut self) -> bool {
        self.worker.progress() | self.read_signals()
    }

    /// Moves what has arrived to `events`, which makes room for more.
    pub fn take_events(&mut self, events: &mut VecDeque<Event>) {
        while let Some(event) = self.inbox.pop_front() {
            if let Event::Packet(letter) = &event {
                self.enter(letter.head.from, |receiving| receiving.enter_taken(letter.weight()));
            }
            events.push_back(event);
        }
    }

    /// Whether every peer that is within reach is connected, and has confirmed all that was sent. Asks those that have not.
    pub fn is_flushed(&mut self) -> bool {
        let mut is_flushed = true;
        for (&peer, Link { endpoint, is_wired, sending, .. }) in &mut self.links {
            is_flushed &= *is_wired || endpoint.is_err();
            let (&mut Ok(endpoint), false) = (endpoint, sending.is_confirmed()) else { continue };
            is_flushed = false;
            if let Some(words) = sending.due_query() {
                let query = Operation::new(peer, None, Letter::bare(self.me, QUERY, words));
                // SAFETY: the endpoint is open.
                unsafe { self.worker.send(endpoint, query, None) };
            }
        }
        is_flushed
    }

    /// Whether something is under way that needs no action of any program.
    pub fn is_busy(&self) -> bool {
        let awaits_receipt = |link: &Link| link.endpoint.is_ok() && !link.sending.has_room();
        !self.inbox.is_empty()
            || self.links.values().any(awaits_receipt)
            || self.loans.values().any(|loan| loan.place.is_none())
    }

    pub fn endpoint(&self, peer: u32) -> Option<Handle> {
        self.links.get(&peer)?.endpoint.as_ref().ok().copied()
    }

    pub fn failure_of(&self, peer: u32) -> Option<&(Instant, String)> {
        self.links.get(&peer)?.endpoint.as_ref().err()
    }

    pub fn sever(&mut self, peer: u32, cause: String) {
        if let Some(link) = self.links.get_mut(&peer)
            && let Ok(endpoint) = link.endpoint
        {
            link.endpoint = Err((Instant::now(), cause));
            // SAFETY: it was open, and is now forgotten.
            unsafe { self.worker.disconnect(peer, endpoint) };
        }
    }

    /// Waits for no peer.
    pub fn close(mut self) {
        for peer in Vec::from_iter(self.links.keys().copied()) {
            self.sever(peer, String::new());
        }
        self.work_until(CLOSING_TIME, |hub| hub.worker.is_idle());
        self.registry.release(&self.worker);
    }

    fn work_until(&mut self, longest: Duration, is_done: impl Fn(&Self) -> bool) -> bool {
        let deadline = Instant::now() + longest;
        while !is_done(self) && Instant::now() < deadline {
            if !self.progress() {
                std::thread::yield_now();
            }
        }
        is_done(self)
    }

    fn read_signals(&mut self) -> bool {
        let mut has_read = false;
        while let Some(signal) = self.worker.next_signal() {
            has_read = true;
            match signal {
                Signal::Letter(letter) => self.on_letter(letter),
                Signal::Rendezvous { head, descriptor, len } => self.on_rendezvous(head, descriptor, len),
                Signal::Finished { operation, status: UCS_OK, .. } => self.on_success(&operation),
                Signal::Finished { operation, status, .. } => {
                    operation.token.inspect(|token| _ = self.loans.remove(token));
                    self.sever(operation.peer, self.worker.api.describe(status));
                }
                Signal::Broken { endpoint, status } => {
                    if let Some((&peer, _)) = self.links.iter().find(|(_, link)| link.endpoint == Ok(endpoint)) {
                        self.sever(peer, self.worker.api.describe(status));
                    }
                }
            }
        }
        has_read
    }

    fn on_letter(&mut self, letter: Letter) {
        let Head { from, sort, words, .. } = letter.head;
        let Some(Link { sending, receiving, .. }) = self.links.get_mut(&from) else { return };
        match sort {
            PACKET => receiving.enter_packet(letter, |letter| self.inbox.push_back(Event::Packet(letter))),
            QUERY => receiving.enter_query(words),
            RECEIPT => sending.enter_receipt(words),
            _ => {}
        }
        self.enter(from, |_| {});
    }

    fn on_rendezvous(&mut self, Head { from, words: [token, _], .. }: Head, descriptor: Handle, len: usize) {
        let loan = self.loans.get_mut(&token).filter(|loan| loan.peer == from);
        let place = loan.and_then(|loan| loan.place.take_if(|(_, room)| *room == len));
        let operation = Operation::new(from, Some(token), Letter::default());
        // SAFETY: the descriptor is new, and the place is lent until `recall` has seen the operation finish.
        unsafe {
            if let Some((place, len)) = place {
                return self.worker.fetch(operation, descriptor, place, len);
            }
            self.worker.decline(descriptor);
        }
        self.enter(from, Receiving::enter_bulk);
    }

    fn on_success(&mut self, operation: &Operation) {
        self.links.entry(operation.peer).and_modify(|link| link.is_wired = true);
        if let Some(token) = operation.token.filter(|token| self.loans.remove(token).is_some()) {
            if let Some((result, len)) = operation.result {
                // SAFETY: the result was lent under the token, and is no longer than a word.
                unsafe { result.copy_from(operation.letter.head.words.as_ptr().cast(), len) };
            }
            self.inbox.push_back(Event::Returned(token));
        }
        if operation.is_fetch {
            self.enter(operation.peer, Receiving::enter_bulk);
        }
    }

    /// Makes an entry in the books, and sends a receipt if that makes one due.
    fn enter(&mut self, peer: u32, entry: impl FnOnce(&mut Receiving)) {
        let Some(Link { endpoint: Ok(endpoint), receiving, .. }) = self.links.get_mut(&peer) else { return };
        entry(receiving);
        if let Some(words) = receiving.due_receipt() {
            let receipt = Operation::new(peer, None, Letter::bare(self.me, RECEIPT, words));
            // SAFETY: the endpoint is open.
            unsafe { self.worker.send(*endpoint, receipt, None) };
        }
    }
}
