//! All that goes to one peer, in order: this process's orders, and its replies to the peer's.
//!
//! Records gather in an open packet, which leaves when it is full, when somebody needs it to, or with the next round of
//! progress. Long data is read only as the carrier takes it.

use std::collections::VecDeque;

use tutti_datatype::Buffer;
use tutti_transport::Header;

use super::answers::{Expected, Refusal, Watchers};
use super::record::{BATCH, Head, MOST_SERIES, PIECE, Series, Verb};
use crate::engine::State;
use crate::{Peer, wire};

#[derive(Default)]
pub(super) struct Link {
    pub queue: VecDeque<Parcel>,
    open: Vec<u8>,
    series: Vec<Series>,
    /// Whether the outbox knows that there is something to send.
    is_listed: bool,
    /// The numbers of the last order that was given, that asks for an answer, whose data has been read, and that the
    /// peer is known to have carried out.
    pub issued: u64,
    pub last_asking: u64,
    pub departed: u64,
    pub confirmed: u64,
    pub expected: VecDeque<Expected>,
    pub awaiting_departure: Watchers,
    pub awaiting_confirmation: Watchers,
    pub refusals: Vec<Refusal>,
    /// The numbers of lock orders, and whether they were granted.
    pub verdicts: Vec<(u64, bool)>,
}

pub(super) enum Parcel {
    Order(Order),
    /// An order of the peer's that must follow the replies before it.
    Duty(Head, Vec<Series>),
    Reply(Vec<u8>),
    /// The data of the put or answer whose record went last.
    Stream {
        head: Head,
        data: Buffer,
        sent: usize,
    },
}

pub(super) struct Order {
    pub head: Head,
    /// By the target's addresses.
    pub there: Buffer,
    pub data: Buffer,
    pub result: Buffer,
    /// What `data` points to, if that is not the caller's memory.
    pub _kept: Vec<u8>,
    /// Pieces are multiples of this.
    pub element: usize,
    pub piece: usize,
    pub done: usize,
}

impl Order {
    pub fn new(verb: Verb, details: [u8; 2], key: u64) -> Self {
        let (there, data, result, _kept) = Default::default();
        let head = Head { verb, details, key, number: 0, len: 0 };
        Self { head, there, data, result, _kept, element: 1, piece: PIECE, done: 0 }
    }
}

impl Link {
    /// Has `write` append a record that follows all before it.
    pub fn reply(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        if self.queue.is_empty() && self.open.len() < BATCH {
            return write(&mut self.open);
        }
        match self.queue.back_mut() {
            Some(Parcel::Reply(records)) if records.len() < 1 << 10 => write(records),
            _ => {
                let mut records = Vec::new();
                write(&mut records);
                self.queue.push_back(Parcel::Reply(records));
            }
        }
    }

    /// For the duty whose turn it is.
    pub fn open_packet(&mut self) -> &mut Vec<u8> {
        &mut self.open
    }

    /// Lets go of the buffers of the orders to `key`. Their numbers are still confirmed, so no wait is left over.
    pub fn forsake(&mut self, key: u64) {
        for parcel in &mut self.queue {
            let head = match parcel {
                Parcel::Order(Order { head, .. })
                | Parcel::Stream { head: head @ Head { verb: Verb::Put, .. }, .. } => *head,
                _ => continue,
            };
            if head.key == key && !matches!(head.verb, Verb::Lock | Verb::Unlock | Verb::Signal) {
                *parcel = Parcel::Order(Order {
                    head: Head { verb: Verb::Flush, ..head },
                    ..Order::new(Verb::Flush, [0; 2], key)
                });
            }
        }
        self.expected.iter_mut().filter(|it| it.key == key).for_each(|it| it.to = None);
        self.refusals.retain(|refusal| refusal.key != key);
    }

    /// What was not confirmed stays so, and so later waits for it fail too.
    pub fn forget(&mut self) {
        *self = Self { issued: self.issued, departed: self.departed, confirmed: self.confirmed, ..Self::default() };
    }

    /// Packs the next piece of `order`, and puts back what is left of it.
    fn pack(&mut self, mut order: Order) {
        let (verb, offset, left) = (order.head.verb, order.done, order.there.len() - order.done);
        let is_long_run = left > PIECE && order.there.contiguous().is_some() && matches!(verb, Verb::Put | Verb::Get);
        let len = loop {
            let len = if is_long_run { left } else { left.min(order.piece - order.piece % order.element) };
            Series::list(&order.there, offset, len, &mut self.series);
            if self.series.len() <= MOST_SERIES {
                break len;
            }
            order.piece = len / 2;
        };
        let head = Head { len, ..order.head };
        let carried = match verb {
            _ if is_long_run => 0,
            Verb::Swap => order.data.len(),
            _ => order.data.len().saturating_sub(offset).min(len),
        };
        // SAFETY: the range lies within the data.
        unsafe {
            let fill = |room| order.data.pack(offset.min(order.data.len()), room, carried);
            head.write_with(&mut self.open, &self.series, carried, fill);
        }
        order.done += len;
        if verb.is_answered() {
            let confirms = head.number - u64::from(len < left);
            self.expected.push_back(Expected {
                key: head.key,
                confirms,
                to: Some(order.result.clone()),
                offset,
                left: len,
            });
        }
        if len < left {
            self.queue.push_front(Parcel::Order(order));
        } else if is_long_run && verb == Verb::Put {
            self.queue.push_front(Parcel::Stream { head, data: order.data, sent: 0 });
        } else {
            self.departed = head.number;
        }
    }
}

impl State {
    /// Gives the order's number. It may wait for the next round of progress.
    pub(super) fn give_order(&mut self, peer: Peer, mut order: Order) -> u64 {
        let link = self.remote.link(peer);
        link.issued += 1;
        let (number, was_idle) = (link.issued, link.queue.is_empty());
        order.head.number = number;
        if order.head.verb.is_answered() {
            link.last_asking = number;
        }
        if was_idle && link.open.len() < BATCH {
            link.pack(order)
        } else {
            link.queue.push_back(Parcel::Order(order))
        }
        if was_idle && (link.open.len() >= BATCH || !link.queue.is_empty()) {
            self.push_remote(peer);
        } else {
            self.list_remote(peer);
        }
        number
    }

    /// Sends what there is room for, and leaves the rest to the outbox.
    pub(super) fn push_remote(&mut self, peer: Peer) {
        if !self.pump(peer) {
            self.push_remote_soon(peer);
        }
    }

    /// For a caller that may be sending already, or may leave the rest to the attendant.
    pub(super) fn push_remote_soon(&mut self, peer: Peer) {
        self.list_remote(peer);
        self.wake_myself();
    }

    pub(super) fn wake_myself(&mut self) {
        match &mut self.far.sim {
            Some(sim) => sim.wake(self.me),
            None => self.shm.wake(self.me.0),
        }
    }

    fn list_remote(&mut self, peer: Peer) {
        if !std::mem::replace(&mut self.remote.link(peer).is_listed, true) {
            self.outbox.push_remote(peer);
        }
    }

    /// For the outbox. Returns whether all is sent.
    pub(crate) fn try_remote(&mut self, peer: Peer) -> bool {
        let is_sent = self.pump(peer);
        self.remote.link(peer).is_listed = !is_sent;
        is_sent
    }

    fn pump(&mut self, peer: Peer) -> bool {
        let is_sent = loop {
            self.fill_packet(peer);
            let (name, link) = (self.remote.name, self.remote.link(peer));
            if !link.open.is_empty() {
                // SAFETY: nothing changes the packet while it is sent.
                let records = unsafe { Buffer::bytes(link.open.as_mut_ptr(), link.open.len()) };
                let header = Header { kind: wire::REMOTE, words: [0, name] };
                // SAFETY: the range is the whole buffer, and a batch with one more record fits into a packet.
                if !unsafe { self.try_packet(peer, header, &records, 0, records.len()) } {
                    break false;
                }
                self.remote.link(peer).open.clear();
            } else if let Some(Parcel::Stream { head, data, sent }) = link.queue.pop_front() {
                if !self.stream(peer, head, data, sent) {
                    break false;
                }
            } else {
                break true;
            }
        };
        self.settle(peer);
        is_sent
    }

    /// Stops at a stream, or when the open packet is full.
    fn fill_packet(&mut self, peer: Peer) {
        loop {
            let link = self.remote.link(peer);
            let fits = |parcel: &mut Parcel| match parcel {
                Parcel::Stream { .. } => false,
                Parcel::Reply(records) => link.open.len() + records.len() <= BATCH + PIECE,
                _ => link.open.len() < BATCH,
            };
            match link.queue.pop_front_if(fits) {
                Some(Parcel::Order(order)) => link.pack(order),
                Some(Parcel::Reply(records)) => link.open.extend(records),
                Some(Parcel::Duty(head, series)) => self.perform(peer, head, &series),
                Some(Parcel::Stream { .. }) | None => return,
            }
        }
    }

    /// Returns whether the stream has ended. If not, it is back in the queue.
    fn stream(&mut self, peer: Peer, head: Head, data: Buffer, mut sent: usize) -> bool {
        // The memory may have been withdrawn since the last piece.
        if let (Verb::Answer, Some(start)) = (head.verb, data.contiguous())
            && self.remote.covering(head.key, start as usize, data.len()).is_none()
        {
            head.reply(Verb::Refusal, true).write(&mut self.remote.link(peer).open, &[]);
            return true;
        }
        let header = Header { kind: wire::DATA, words: [0, self.remote.name] };
        while sent < data.len() {
            let len = self.piece_for(peer, &data, data.len() - sent);
            // SAFETY: the range lies within the data, and is no longer than a piece.
            if len == 0 || !unsafe { self.try_packet(peer, header, &data, sent, len) } {
                self.remote.link(peer).queue.push_front(Parcel::Stream { head, data, sent });
                return false;
            }
            sent += len;
        }
        if head.verb == Verb::Put {
            self.remote.link(peer).departed = head.number;
        }
        true
    }
}
