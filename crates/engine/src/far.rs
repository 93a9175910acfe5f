//! Peers that share no segment with this process: ranks on other nodes, and processes of other jobs.

use std::collections::BTreeSet;
use std::io;

use tutti_boot::nodes::{Cluster, Secret};
use tutti_datatype::Buffer;
use tutti_params::Params;
use tutti_transport::net::{Identity, Line, Net};
use tutti_transport::shm::Shm;
use tutti_transport::ucx::Route;
use tutti_transport::{Header, INLINE_PAYLOAD, MAX_PAYLOAD, Packet};

use crate::contacts::Contacts;
use crate::engine::State;
use crate::introduction::Site;
use crate::requests::Stage;
use crate::sim::Sim;
use crate::strangers::guest_key;
use crate::ucx::Carrier;
use crate::wire::{self, Note};
use crate::{Engine, Envelope, Peer, Request};

pub(crate) struct Far {
    pub contacts: Contacts,
    /// Present if the job has several nodes, or once this process expects strangers.
    pub net: Option<Box<Net>>,
    pub carrier: Option<Box<Carrier>>,
    /// In a simulation, it carries everything.
    pub sim: Option<Box<Sim>>,
    pub expects_strangers: bool,
    pub guest_key: [u64; 2],
    /// For the doors that a job of one node opens late.
    pub params: Box<Params>,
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
    /// On one node, it opens nothing.
    pub fn new(
        job: u32,
        me: Peer,
        size: u32,
        cluster: Option<&Cluster>,
        shm: &Shm,
        sim: Option<Box<Sim>>,
    ) -> io::Result<Self> {
        let contacts = Contacts::new(job, size, cluster.map(|cluster| cluster.directory.clone()));
        let mut far = Self {
            contacts,
            net: None,
            carrier: None,
            sim,
            expects_strangers: false,
            guest_key: [0; 2],
            params: Box::default(),
            stage: Vec::new(),
            watched: BTreeSet::new(),
            congested: BTreeSet::new(),
            throttled: BTreeSet::new(),
        };
        if let Some(Cluster { directory, listener }) = cluster {
            let secret = directory.secret();
            far.contacts.own_addresses = directory.record(directory.node_of(me.0)).addresses;
            far.start(me, secret, guest_key(&secret, job), shm)?.listen_on_tcp(listener.try_clone()?)?;
        }
        Ok(far)
    }

    pub fn start(&mut self, me: Peer, job_key: Secret, guest_key: [u64; 2], shm: &Shm) -> io::Result<&Net> {
        self.guest_key = guest_key;
        let guest_key = Site { key: guest_key, ips: Vec::new() }.secret();
        let net = Net::new(Identity { address: self.contacts.address(me), job_key, guest_key }, shm.bellpull(me.0))?;
        Ok(self.net.insert(Box::new(net)))
    }

    pub fn configure(&mut self, params: &Params) {
        (*self.params).clone_from(params);
        self.net.iter_mut().for_each(|net| net.resume());
    }

    /// Dials `peer` unless that has been done.
    fn line_to(&mut self, peer: Peer) -> (&mut Net, Line) {
        let net = self.net.as_mut().expect("a far peer comes from the directory, from `recognise` or from the net");
        let line = self.contacts.line_to(peer, net);
        (net, line)
    }

    /// How many of the `left` bytes of a stream go into the next packet. 0 means that there is no room.
    pub fn piece(&mut self, to: Peer, buffer: &Buffer, left: usize) -> usize {
        if self.sim.is_some() || self.route(to) != Route::Tcp {
            return left.min(MAX_PAYLOAD);
        }
        let (net, line) = self.line_to(to);
        net.room(line, if buffer.contiguous().is_some() { left } else { left.min(MAX_PAYLOAD) })
    }

    /// # Safety
    /// The range must lie within the buffer, and fit into one packet.
    #[inline(never)]
    pub unsafe fn try_send(&mut self, to: Peer, header: Header, buffer: &Buffer, offset: usize, len: usize) -> bool {
        // SAFETY: the caller vouches for the range, and the stage has room for it.
        unsafe {
            if let Some(sim) = &mut self.sim {
                return sim.try_send(to, header, buffer, offset, len);
            }
            if let Some(is_sent) = self.try_ucx(to, header, buffer, offset, len) {
                return is_sent;
            }
            let payload = buffer.contiguous().map(|start| start.wrapping_add(offset)).unwrap_or_else(|| {
                self.stage.reserve(len);
                buffer.pack(offset, self.stage.as_mut_ptr(), len);
                self.stage.as_mut_ptr()
            });
            let (net, line) = self.line_to(to);
            net.try_send(line, header, payload, len, header.kind == wire::DATA)
        }
    }

    #[inline(never)]
    pub fn wake(&mut self, peer: Peer) {
        if let Some(sim) = &mut self.sim {
            return sim.wake(peer);
        }
        let (net, line) = self.line_to(peer);
        net.nudge(line);
    }
}

impl Engine {
    /// Ends the threads that the engine has started. They come back when they are needed.
    pub fn rest(&self) {
        self.state().far.net.iter_mut().for_each(|net| net.rest());
        self.state().far.ucx().inspect(|ucx| ucx.set_resting(true));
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
        let mut has_received = self.poll_ucx();
        self.far.net.iter_mut().for_each(|net| net.poll());
        while let Some(packet) = self.next_far_packet() {
            has_received = true;
            self.on_far_packet(&packet);
        }
        self.far.net.as_mut().is_some_and(|net| net.finish_poll()) || has_received
    }

    #[inline(always)]
    pub(crate) fn on_far_packet(&mut self, packet: &Packet) {
        let envelope = Envelope::of(packet.header);
        match packet.header.kind {
            wire::EAGER if let Some(receive) = self.posted.take(&mut self.requests, envelope) => {
                // SAFETY: the payload stays until the next packet is fetched.
                unsafe { self.fill(receive, envelope, packet.payload, packet.len) }
            }
            wire::EAGER => self.keep_far(packet),
            wire::REMOTE => self.on_remote(packet),
            wire::DATA => {
                // The sender has not taken up the offer of a bulk.
                self.recall(Request::from_token(packet.header.words[0]));
                self.on_data(packet);
            }
            wire::GREETING => self.far.on_greeting(packet),
            // SAFETY: the payload is a note's length.
            _ if packet.len == Note::PAYLOAD => self.on_note(Peer(packet.from), unsafe { Note::read(packet) }),
            _ => {}
        }
    }

    fn next_far_packet(&mut self) -> Option<Packet> {
        let place = |header: Header| {
            let receive = Request::from_token(header.words[0]);
            if header.kind != wire::DATA || self.requests.stage_of(receive) != Stage::Receiving {
                return self.remote.place(header);
            }
            let entry = &self.requests[receive.index()];
            let done = entry.position as usize;
            Some((entry.buffer.contiguous()?.wrapping_add(done), entry.outcome.len - done))
        };
        // SAFETY: the place is the rest of a receive's buffer.
        let (address, piece) = unsafe { self.far.net.as_mut()?.next(place) }?;
        Some(Packet {
            from: self.far.contacts.peer_at(address).0,
            header: piece.header,
            payload: piece.payload,
            len: piece.len,
        })
    }

    fn keep_far(&mut self, packet: &Packet) {
        self.keep(packet);
        if self.is_congested && packet.len > INLINE_PAYLOAD && self.far.throttled.insert(Peer(packet.from)) {
            self.notify(Peer(packet.from), Note::about(wire::CONGESTED, 1));
        }
    }

    /// A peer's end shows only on a connection to it.
    pub(crate) fn watch_awaited_peers(&mut self) {
        if self.far.net.is_none() {
            return;
        }
        let mut awaited = std::mem::take(&mut self.far.watched);
        awaited
            .extend(self.requests.in_flight().filter_map(|(_, entry)| entry.peer).filter(|&peer| !self.is_near(peer)));
        for peer in awaited {
            self.far.line_to(peer);
        }
    }

    pub(crate) fn release_throttled(&mut self) {
        for peer in std::mem::take(&mut self.far.throttled) {
            self.notify(peer, Note::about(wire::CONGESTED, 0));
        }
    }
}
