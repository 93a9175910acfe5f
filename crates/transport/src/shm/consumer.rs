//! The receiving end of a queue.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tutti_sys::cache;

use super::queue::{IN_A_CELL, IN_SHUTTLE, LEN_MASK, LEN_SHIFT, Pairing, Position, Queue, Slot};
use crate::{Header, INLINE_PAYLOAD, Packet};

pub struct Consumer {
    queue: Queue,
    consumed: Position,
    pairing: Pairing,
    peer: u32,
    /// The `form` of the packet that `peek` gave last.
    peeked: u32,
}

impl Consumer {
    /// # Safety
    /// `queue` must outlive the consumer, and must never have had another.
    pub unsafe fn new(queue: Queue) -> Self {
        Self { queue, consumed: Position::default(), pairing: Pairing::NONE, peer: 0, peeked: 0 }
    }

    pub fn queue(&self) -> Queue {
        self.queue
    }

    /// # Safety
    /// `pairing` must be the producer's, and outlive the consumer.
    pub unsafe fn pair(&mut self, pairing: Pairing, peer: u32) {
        (self.pairing, self.peer) = (pairing, peer);
    }

    #[inline(always)]
    pub fn has_packet(&self) -> bool {
        self.oldest().is_some()
    }

    #[inline(always)]
    fn oldest(&self) -> Option<&Slot> {
        let (packets, slot) = (self.consumed.packets, self.queue.slot(self.consumed.packets));
        // The slot first: if it is stamped, an older packet in the shuttle is visible too.
        let is_stamped = slot.stamp.load(Acquire) == packets.wrapping_add(1);
        // SAFETY: the promise of `pair`.
        let shuttle = unsafe { self.pairing.shuttle.as_ref() };
        shuttle
            .filter(|shuttle| shuttle.stamp.load(Acquire) == self.pairing.stamp(packets))
            .or(is_stamped.then_some(slot))
    }

    /// The oldest packet.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<Packet> {
        let slot = self.oldest()?;
        // SAFETY: the stamp says that the producer has finished, and it waits for `pop` before it reuses the slot.
        let (form, words, from) = unsafe { (*slot.form.get(), *slot.words.get(), *slot.from.get()) };
        let len = (form >> LEN_SHIFT & LEN_MASK) as usize;
        let payload = match len {
            ..=INLINE_PAYLOAD => slot.inline.get().cast(),
            _ if form & IN_A_CELL != 0 => self.pairing.cell(form),
            _ => self.queue.payload(self.consumed.after(len, self.queue.ring_bytes), len),
        };
        self.peeked = form;
        Some(Packet { from: from as u32, header: Header { kind: form as u8, words }, payload, len })
    }

    /// The sender, once paired.
    #[inline(always)]
    pub fn peer(&self) -> u32 {
        self.peer
    }

    /// Starts to fetch the slot that is `distance` behind the oldest.
    #[inline(always)]
    pub fn look_ahead(&self, distance: u32) {
        cache::fetch(self.queue.slot(self.consumed.packets.wrapping_add(distance)));
    }

    /// Releases the packet that `peek` gave. Returns the marks of what it has handed over.
    #[inline(always)]
    pub fn pop(&mut self) -> u32 {
        let form = self.peeked;
        if form & IN_SHUTTLE == 0 {
            let len = if form & IN_A_CELL == 0 { form >> LEN_SHIFT & LEN_MASK } else { 0 };
            self.consumed = self.consumed.after(len as usize, self.queue.ring_bytes);
            self.queue.head().consumer.consumed.store(self.consumed.pack(), Release);
        } else {
            self.pairing.count_trip();
        }
        form & (IN_SHUTTLE | IN_A_CELL)
    }

    /// Whether no packet is waiting or being written, in a queue with many producers.
    pub fn has_caught_up(&self) -> bool {
        self.queue.head().claimed.0.load(Acquire) == self.consumed.pack()
    }

    /// Whether a producer waits for room. Asking withdraws the request.
    #[inline(always)]
    pub fn take_stalled(&self) -> bool {
        let stalled = &self.queue.head().consumer.stalled;
        stalled.load(Relaxed) && stalled.swap(false, Acquire)
    }
}
