//! Peers that share no segment with this process: those of other jobs.

use std::collections::{BTreeSet, HashMap};
use std::io;

use tutti_datatype::Buffer;
use tutti_transport::net::{Door, MAX_DIVISIBLE, Net};
use tutti_transport::{Header, INLINE_PAYLOAD, MAX_PAYLOAD, Packet};

use crate::engine::State;
use crate::requests::Stage;
use crate::wire::{self, Note};
use crate::{Engine, Envelope, Failure, Group, Peer, Request};

pub(crate) struct Far {
    job: u32,
    size: u32,
    /// A process that cannot open one can still work within its job.
    door: io::Result<Door>,
    /// Present once this process has heard of a far peer.
    pub net: Option<Box<Net>>,
    /// The addresses of the peers that follow the job's own ranks.
    strangers: Vec<u64>,
    peers: HashMap<u64, Peer>,
    /// Where scattered data is packed.
    stage: Vec<u8>,
    /// Peers that somebody waits for, so that their end must be noticed.
    pub watched: BTreeSet<Peer>,
    /// Peers that have asked for offers instead of eager data.
    pub congested: BTreeSet<Peer>,
    /// Peers that this process has asked for the same.
    throttled: BTreeSet<Peer>,
}

impl Far {
    pub fn new(job: u32, rank: u32, size: u32) -> Self {
        let door = Door::open(u64::from(job) << 32 | u64::from(rank));
        let (net, strangers, peers, stage, watched, congested, throttled) = Default::default();
        Self { job, size, door, net, strangers, peers, stage, watched, congested, throttled }
    }

    pub fn address(&self, peer: Peer) -> u64 {
        match peer.0.checked_sub(self.size) {
            None => u64::from(self.job) << 32 | u64::from(peer.0),
            Some(stranger) => self.strangers[stranger as usize],
        }
    }

    fn peer_at(&mut self, address: u64) -> Peer {
        if (address >> 32) as u32 == self.job && (address as u32) < self.size {
            return Peer(address as u32);
        }
        *self.peers.entry(address).or_insert_with(|| {
            self.strangers.push(address);
            Peer(self.size + self.strangers.len() as u32 - 1)
        })
    }

    pub fn strangers(&self) -> impl ExactSizeIterator<Item = Peer> + use<> {
        (self.size..self.size + self.strangers.len() as u32).map(Peer)
    }

    pub fn loss_of(&self, peer: Peer) -> Option<Failure> {
        let cause = self.net.as_ref()?.loss_of(self.address(peer))?;
        let has_ended = matches!(
            cause.kind(),
            io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset | io::ErrorKind::ConnectionRefused
        );
        Some(Failure::StrangerLost { rank: self.address(peer) as u32, cause: (!has_ended).then(|| cause.to_string()) })
    }

    /// The most bytes of a stream that go into one packet.
    pub fn piece(buffer: &Buffer) -> usize {
        if buffer.contiguous().is_some() { MAX_DIVISIBLE } else { MAX_PAYLOAD }
    }

    /// # Safety
    /// The range must lie within the buffer, and fit into one packet.
    #[inline(never)]
    pub unsafe fn try_send(&mut self, to: Peer, header: Header, buffer: &Buffer, offset: usize, len: usize) -> bool {
        let address = self.address(to);
        let net = self.net.as_mut().expect("a far peer comes from `recognise` or from the net");
        // SAFETY: the caller vouches for the range, and the stage has room for it.
        unsafe {
            let payload = buffer.contiguous().map(|start| start.wrapping_add(offset)).unwrap_or_else(|| {
                self.stage.reserve(len);
                buffer.pack(offset, self.stage.as_mut_ptr(), len);
                self.stage.as_mut_ptr()
            });
            net.try_send(address, header, payload, len, header.kind == wire::DATA)
        }
    }
}

impl Engine {
    /// A name for `peer` that means the same in every process.
    pub fn address(&self, peer: Peer) -> u64 {
        self.state().far.address(peer)
    }

    /// What another process needs in order to reach the members of `group`.
    pub fn introduce(&self, group: &Group) -> Vec<u64> {
        group.peers().map(|peer| self.address(peer)).collect()
    }

    /// The group that another process has introduced.
    pub fn recognise(&self, introduction: &[u64]) -> io::Result<Group> {
        let job = self.state().far.job;
        if introduction.iter().any(|&address| (address >> 32) as u32 != job) {
            self.expect_strangers()?;
        }
        let far = &mut self.state().far;
        Ok(Group::new(introduction.iter().map(|&address| far.peer_at(address)).collect()))
    }

    /// From now on, processes that this one has not heard of can send to it.
    pub fn expect_strangers(&self) -> io::Result<()> {
        let State { far, shm, me, .. } = &mut *self.state();
        if far.net.is_none() {
            let door = far.door.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
            far.net = Some(Box::new(Net::new(door, shm.bellpull(me.0))?));
            // Another thread may be asleep, with nobody watching the sockets for it.
            shm.wake(me.0);
        }
        Ok(())
    }

    /// Whether all of `group` is of this process's own job.
    #[inline]
    pub fn is_within_this_job(&self, group: &Group) -> bool {
        group.end() <= self.size
    }

    /// Whether `peer` is a rank of this process's own job.
    pub fn is_of_this_job(&self, peer: Peer) -> bool {
        peer.0 < self.size
    }

    /// Makes other jobs see this process as ended. Nothing may be sent to them afterwards.
    pub fn hang_up(&self) {
        let far = &mut self.state().far;
        (far.net, far.door) = (None, Err(io::Error::other("the process is exiting")));
    }

    /// Ends the threads that the engine has started. They come back when they are needed.
    pub fn rest(&self) {
        self.state().far.net.iter_mut().for_each(|net| net.rest());
    }
}

impl State {
    #[inline(always)]
    pub(crate) fn is_near(&self, peer: Peer) -> bool {
        self.shm.has_rank(peer.0)
    }

    /// Handles what has come through the net, and returns whether anything has.
    #[inline(never)]
    pub(crate) fn poll_far(&mut self) -> bool {
        let mut has_received = self.far.net.as_mut().is_some_and(|net| net.poll());
        while let Some(packet) = self.next_far_packet() {
            has_received = true;
            let envelope = Envelope::of(packet.header);
            match packet.header.kind {
                wire::EAGER if let Some(receive) = self.posted.take(&mut self.requests, envelope) => {
                    // SAFETY: the payload stays until the next packet is fetched.
                    unsafe { self.fill(receive, envelope, packet.payload, packet.len) }
                }
                wire::EAGER => self.keep_far(&packet),
                wire::DATA => self.on_data(&packet),
                // SAFETY: the payload is a note's length.
                _ if packet.len == Note::PAYLOAD => self.on_note(Peer(packet.from), unsafe { Note::read(&packet) }),
                _ => {}
            }
        }
        has_received
    }

    fn next_far_packet(&mut self) -> Option<Packet> {
        let place = |header: Header| {
            let receive = Request::from_token(header.words[0]);
            if header.kind != wire::DATA || self.requests.stage_of(receive) != Stage::Receiving {
                return None;
            }
            let entry = &self.requests[receive.index()];
            let done = entry.position as usize;
            Some((entry.buffer.contiguous()?.wrapping_add(done), entry.outcome.len - done))
        };
        // SAFETY: the place is the rest of a receive's buffer.
        let (address, piece) = unsafe { self.far.net.as_mut()?.next(place) }?;
        Some(Packet { from: self.far.peer_at(address).0, header: piece.header, payload: piece.payload, len: piece.len })
    }

    fn keep_far(&mut self, packet: &Packet) {
        self.keep(packet);
        if self.is_congested && packet.len > INLINE_PAYLOAD && self.far.throttled.insert(Peer(packet.from)) {
            self.notify(Peer(packet.from), Note::about(wire::CONGESTED, 1));
        }
    }

    /// A peer's end shows only on a connection to it.
    pub(crate) fn watch_awaited_peers(&mut self) {
        let mut awaited = std::mem::take(&mut self.far.watched);
        awaited
            .extend(self.requests.in_flight().filter_map(|(_, entry)| entry.peer).filter(|&peer| !self.is_near(peer)));
        for peer in awaited {
            let address = self.far.address(peer);
            self.far.net.iter_mut().for_each(|net| net.keep_an_eye_on(address));
        }
    }

    pub(crate) fn release_throttled(&mut self) {
        for peer in std::mem::take(&mut self.far.throttled) {
            self.notify(peer, Note::about(wire::CONGESTED, 0));
        }
    }
}
