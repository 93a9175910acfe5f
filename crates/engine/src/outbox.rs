//! What waits for room in a peer's queue.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use tutti_datatype::Buffer;
use tutti_transport::shm::{SMALLEST_BULK, Shm};
use tutti_transport::{Header, MAX_PAYLOAD};

use crate::engine::State;
use crate::far::Far;
use crate::requests::Stage;
use crate::wire::{self, Note, Offer};
use crate::{Envelope, Peer, Request};

/// A stream's pieces are small enough that the receiver starts early, and large enough to hide their headers.
const PIECE: usize = 16 << 10;
/// Longer pieces copy faster, so a long stream has no more than it takes to keep both ends busy.
const PIECES_TO_OVERLAP: usize = 8;
/// Then arrivals get their turn. Two ranks that stream to each other stall more often with shorter turns.
const BYTES_IN_A_ROW: usize = 1 << 20;
const FAR_PIECES_IN_A_ROW: usize = 8;

const NOWHERE: u32 = u32::MAX;

pub(crate) enum Item {
    Eager(Request),
    Offer(Request),
    Note(Note),
    /// All that remote memory has for the peer.
    Remote,
}

pub(crate) struct Stream {
    pub send: Request,
    /// The receive's token.
    pub receive: u64,
    pub len: usize,
    /// The receiver has nothing to do until the first piece is there.
    pub is_awaited: bool,
}

#[derive(Default)]
struct Backlog {
    /// In order, and ahead of the streams, so that a large message does not hold up small ones.
    items: VecDeque<Item>,
    streams: VecDeque<Stream>,
    is_listed: bool,
}

#[derive(Default)]
pub(crate) struct Outbox {
    /// Of the peers that have ever had one.
    backlogs: Vec<Backlog>,
    /// By peer, and only as long as needed: where its backlog is, or `NOWHERE`.
    places: Vec<u32>,
    /// The peers that have a backlog.
    pub stalled: Vec<u32>,
    pub last_offer: Request,
}

impl Stream {
    fn piece(&self, data: &Buffer) -> usize {
        match (self.is_awaited, data.contiguous()) {
            (false, _) => MAX_PAYLOAD,
            (true, None) => PIECE,
            (true, Some(_)) => (self.len / PIECES_TO_OVERLAP).next_multiple_of(PIECE).clamp(PIECE, MAX_PAYLOAD),
        }
    }
}

impl Outbox {
    /// Whether a packet sent now would overtake nothing.
    #[inline(always)]
    pub fn is_clear_for(&self, peer: Peer) -> bool {
        let backlog = || self.backlogs.get(*self.places.get(peer.0 as usize)? as usize);
        self.stalled.is_empty() || backlog().is_none_or(|backlog| backlog.items.is_empty())
    }

    pub fn push_stream(&mut self, peer: Peer, stream: Stream) {
        let streams = &mut self.backlog(peer).streams;
        streams.push_back(Stream { is_awaited: stream.is_awaited && streams.is_empty(), ..stream });
    }

    pub fn push_remote(&mut self, peer: Peer) {
        self.backlog(peer).items.push_back(Item::Remote);
    }

    pub fn forget(&mut self, is_lost: impl Fn(Peer) -> bool) {
        for peer in self.stalled.extract_if(.., |peer| is_lost(Peer(*peer))) {
            self.backlogs[self.places[peer as usize] as usize] = Backlog::default();
        }
    }

    fn backlog(&mut self, peer: Peer) -> &mut Backlog {
        if self.places.len() <= peer.0 as usize {
            self.places.resize(peer.0 as usize + 1, NOWHERE);
        }
        let place = &mut self.places[peer.0 as usize];
        if *place == NOWHERE {
            *place = self.backlogs.len() as u32;
            self.backlogs.push(Backlog::default());
        }
        let backlog = &mut self.backlogs[*place as usize];
        if !std::mem::replace(&mut backlog.is_listed, true) {
            self.stalled.push(peer.0);
        }
        backlog
    }
}

impl State {
    /// Sends `item` now, or after what is already waiting.
    pub(crate) fn post(&mut self, peer: Peer, item: Item) {
        if !(self.outbox.is_clear_for(peer) && self.try_item(peer, &item)) {
            self.outbox.backlog(peer).items.push_back(item);
        }
    }

    pub(crate) fn notify(&mut self, peer: Peer, note: Note) {
        self.post(peer, Item::Note(note));
    }

    /// Sends what there is room for, and returns whether there was any.
    #[inline(never)]
    pub(crate) fn flush(&mut self) -> bool {
        let mut has_sent = false;
        for place in (0..self.outbox.stalled.len()).rev() {
            let peer = self.outbox.stalled[place];
            let home = self.outbox.places[peer as usize] as usize;
            let mut backlog = std::mem::take(&mut self.outbox.backlogs[home]);
            while backlog.items.pop_front_if(|item| self.try_item(Peer(peer), item)).is_some() {
                has_sent = true;
            }
            while backlog.items.is_empty()
                && backlog.streams.pop_front_if(|stream| self.try_stream(Peer(peer), stream, &mut has_sent)).is_some()
            {
                has_sent = true;
            }
            if backlog.items.is_empty() && backlog.streams.is_empty() {
                backlog.is_listed = false;
                self.outbox.stalled.swap_remove(place);
            }
            self.outbox.backlogs[home] = backlog;
        }
        has_sent
    }

    #[inline(always)]
    pub(crate) fn try_eager(&mut self, peer: Peer, envelope: Envelope, buffer: &Buffer) -> bool {
        // SAFETY: the range is the whole buffer, and the eager limit is at most one payload.
        unsafe { try_data(&mut self.shm, &mut self.far, peer, envelope.header(wire::EAGER), buffer, 0, buffer.len()) }
    }

    /// Returns false if the peer's queue is full.
    fn try_item(&mut self, peer: Peer, item: &Item) -> bool {
        match *item {
            Item::Note(note) => self.try_note(peer, note),
            Item::Remote => self.try_remote(peer),
            // It has been cancelled or given up.
            Item::Eager(send) | Item::Offer(send) if self.requests.stage_of(send) != Stage::Queued => true,
            Item::Eager(send) => {
                let entry = &self.requests[send.index()];
                let is_sent = self.try_eager(peer, entry.envelope, &entry.buffer.clone());
                if is_sent {
                    self.complete(send.index());
                }
                is_sent
            }
            Item::Offer(send) => {
                let is_sent = self.try_note(peer, self.offer_note(wire::OFFER, send));
                if is_sent {
                    let entry = &mut self.requests[send.index()];
                    (entry.stage, entry.position, self.outbox.last_offer) = (Stage::Offered, 0, send);
                }
                is_sent
            }
        }
    }

    pub(crate) fn offer_note(&self, kind: u8, send: Request) -> Note {
        let entry = &self.requests[send.index()];
        let address = entry.buffer.contiguous().filter(|_| self.limits.single_copy).map_or(0, |start| start as usize);
        Note::offer(kind, entry.envelope, Offer { token: send.token(), len: entry.buffer.len(), address })
    }

    pub(crate) fn try_note(&mut self, peer: Peer, mut note: Note) -> bool {
        // SAFETY: the buffer is the note's payload, which outlives the send.
        unsafe {
            let payload = Buffer::bytes(note.payload.as_mut_ptr().cast(), Note::PAYLOAD);
            try_data(&mut self.shm, &mut self.far, peer, note.header, &payload, 0, Note::PAYLOAD)
        }
    }

    /// # Safety
    /// The range must lie within the buffer, and fit into one packet.
    pub(crate) unsafe fn try_packet(
        &mut self,
        to: Peer,
        header: Header,
        data: &Buffer,
        offset: usize,
        len: usize,
    ) -> bool {
        // SAFETY: the caller's promise.
        unsafe { try_data(&mut self.shm, &mut self.far, to, header, data, offset, len) }
    }

    /// How many of the `left` bytes of a stream go into the next packet. 0 means that there is no room.
    pub(crate) fn piece_for(&mut self, peer: Peer, data: &Buffer, left: usize) -> usize {
        if self.is_near(peer) { PIECE.min(left) } else { self.far.piece(peer, data, left) }
    }

    /// Returns whether the stream has ended.
    fn try_stream(&mut self, peer: Peer, stream: &Stream, has_sent: &mut bool) -> bool {
        if self.requests.stage_of(stream.send) != Stage::Streaming {
            return self.try_note(peer, Note::about(wire::WITHDRAWN, stream.receive));
        }
        let is_near = self.is_near(peer);
        let entry = &mut self.requests[stream.send.index()];
        let header = Header { kind: wire::DATA, words: [stream.receive, 0] };
        let piece = stream.piece(&entry.buffer);
        for _ in 0..if is_near { BYTES_IN_A_ROW / piece } else { FAR_PIECES_IN_A_ROW } {
            let offset = entry.position as usize;
            let left = stream.len - offset;
            let len = if is_near { piece.min(left) } else { self.far.piece(peer, &entry.buffer, left) };
            // SAFETY: a stream is no longer than its buffer.
            if len == 0 || !unsafe { try_data(&mut self.shm, &mut self.far, peer, header, &entry.buffer, offset, len) }
            {
                return false;
            }
            entry.position += len as u64;
            *has_sent = true;
            if offset + len == stream.len {
                // A receiver that is fetching the data itself must see the last piece before any change to the buffer.
                fence(SeqCst);
                self.complete(stream.send.index());
                return true;
            }
        }
        false
    }
}

/// # Safety
/// The range must lie within the buffer, and fit into one packet.
#[inline(always)]
unsafe fn try_data(
    shm: &mut Shm,
    far: &mut Far,
    peer: Peer,
    header: Header,
    buffer: &Buffer,
    offset: usize,
    len: usize,
) -> bool {
    // SAFETY: the caller vouches for the range, and the transport gives room for the length that it was asked for.
    unsafe {
        if len < SMALLEST_BULK && shm.has_rank(peer.0) {
            return shm.try_send(
                peer.0,
                header,
                len,
                #[inline(always)]
                |room| buffer.pack(offset, room, len),
            );
        }
        let header = Header { kind: header.kind, words: [header.words[0], header.words[1]] };
        if shm.has_rank(peer.0) {
            try_bulk(shm, peer, header, buffer, offset, len)
        } else {
            far.try_send(peer, header, buffer, offset, len)
        }
    }
}

#[inline(never)]
unsafe fn try_bulk(shm: &mut Shm, peer: Peer, header: Header, buffer: &Buffer, offset: usize, len: usize) -> bool {
    let whole = buffer.contiguous().map(|start| start.wrapping_add(offset).cast_const());
    // SAFETY: as for `try_data`.
    unsafe { shm.try_send_bulk(peer.0, header, len, whole, |room| buffer.pack(offset, room, len)) }
}
