//! The slab of operations in flight.

use std::ops::{Index, IndexMut};

use tutti_datatype::Buffer;

use crate::task::Task;
use crate::wire::Offer;
use crate::{Envelope, Outcome, Peer};

/// Ends a list. Entry 0 is never given out, so that zeroed tables are empty.
pub(crate) const NONE: u32 = 0;

/// An operation that has started. It must be given back once: by `take`, `wait`, `detach` or `abandon`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request(u64);

// One word, so that it is always stored and loaded whole: a load that spans two fresh stores stalls.
impl Request {
    #[inline(always)]
    fn new(index: u32, generation: u32) -> Self {
        Self(u64::from(generation) << 32 | u64::from(index))
    }

    #[inline(always)]
    pub(crate) fn index(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// How a peer names this request.
    #[inline]
    pub(crate) fn token(self) -> u64 {
        self.0
    }

    #[inline]
    pub(crate) fn from_token(token: u64) -> Self {
        Self(token)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Free,
    /// A receive that no message has matched.
    Posted,
    /// A receive whose sender is streaming.
    Receiving,
    /// A receive whose sender is writing the rest into its buffer.
    Assisted,
    /// A send whose first packet waits for room in the peer's queue.
    Queued,
    /// A send that waits for its receive.
    Offered,
    Streaming,
    Task,
    Complete,
}

pub(crate) struct Entry {
    generation: u32,
    pub stage: Stage,
    /// Nobody will ask for the outcome.
    pub is_detached: bool,
    /// The next free entry, the next posted receive of the same bucket, or the request that a task awaits.
    pub next: u32,
    /// The task to poll on completion.
    pub waiter: u32,
    pub peer: Option<Peer>,
    pub envelope: Envelope,
    /// A posted receive's place in the order of posting; for a stream, the bytes moved so far; for an offered
    /// send, 1 once it has assisted.
    pub position: u64,
    pub buffer: Buffer,
    pub outcome: Outcome,
    /// What a receive has matched, while it is `Receiving`.
    pub offer: Offer,
    pub task: Option<Task>,
}

pub(crate) struct Requests {
    entries: Vec<Entry>,
    free: u32,
}

impl Entry {
    fn free() -> Self {
        Self {
            generation: 0,
            stage: Stage::Free,
            is_detached: false,
            next: NONE,
            waiter: NONE,
            peer: None,
            envelope: Envelope::default(),
            position: 0,
            buffer: Buffer::empty(),
            outcome: Outcome::DONE,
            offer: Offer::default(),
            task: None,
        }
    }
}

impl Requests {
    pub fn new() -> Self {
        Self { entries: vec![Entry::free()], free: NONE }
    }

    #[inline(always)]
    pub fn add(&mut self, stage: Stage, peer: Option<Peer>, envelope: Envelope, buffer: &Buffer) -> Request {
        if !self.has_vacancy() {
            self.grow();
        }
        let index = self.free;
        let entry = &mut self.entries[index as usize];
        self.free = entry.next;
        (entry.stage, entry.peer) = (stage, peer);
        (entry.envelope.context, entry.envelope.source, entry.envelope.tag) =
            (envelope.context, envelope.source, envelope.tag);
        // A free entry's buffer is empty.
        std::mem::forget(std::mem::replace(&mut entry.buffer, buffer.clone()));
        Request::new(index, entry.generation)
    }

    #[inline(always)]
    pub fn has_vacancy(&self) -> bool {
        self.free != NONE
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> Option<&mut Entry> {
        self.entries.get_mut(index as usize)
    }

    #[cold]
    fn grow(&mut self) {
        self.free = self.entries.len() as u32;
        self.entries.push(Entry::free());
    }

    #[inline(always)]
    pub fn remove(&mut self, index: u32) -> Outcome {
        self.release(index);
        std::mem::replace(&mut self[index].outcome, Outcome::DONE)
    }

    /// Frees an entry, whose outcome must be reset before the next `add`.
    #[inline(always)]
    pub fn release(&mut self, index: u32) {
        let entry = &mut self.entries[index as usize];
        entry.generation = entry.generation.wrapping_add(1);
        (entry.stage, entry.is_detached, entry.waiter) = (Stage::Free, false, NONE);
        entry.buffer = Buffer::empty();
        entry.next = std::mem::replace(&mut self.free, index);
    }

    #[inline(always)]
    pub fn at(&self, index: u32) -> Request {
        Request::new(index, self[index].generation)
    }

    /// The stage of a request that may have been given back since.
    #[inline(always)]
    pub fn stage_of(&self, request: Request) -> Stage {
        let entry = self.entries.get(request.index() as usize).filter(|entry| entry.generation == request.generation());
        entry.map_or(Stage::Free, |entry| entry.stage)
    }

    pub fn in_flight(&self) -> impl Iterator<Item = (u32, &Entry)> {
        (0..).zip(&self.entries).filter(|(_, entry)| !matches!(entry.stage, Stage::Free | Stage::Complete))
    }
}

impl Index<u32> for Requests {
    type Output = Entry;

    #[inline(always)]
    fn index(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }
}

impl IndexMut<u32> for Requests {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut Entry {
        &mut self.entries[index as usize]
    }
}
