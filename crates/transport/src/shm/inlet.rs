//! Taking packets from a rank's queues.

use std::hint;
use std::sync::atomic::Ordering::Relaxed;

use super::consumer::Consumer;
use super::seating::Seating;
use super::segment::Segment;
use super::tenancy::MOVING;
use super::{Outlet, Shm, waker_fence};
use crate::Packet;

/// One queue, for a run of packets. It shows the transport's own too: leave those of unknown kinds to [`Shm::peek`].
pub struct Inlet<'a> {
    consumer: &'a mut Consumer,
    outlets: &'a mut Seating<Outlet>,
    segment: &'a Segment,
}

impl Shm {
    /// How many inlets there are to poll. The number only grows.
    #[inline(always)]
    pub fn inlets(&self) -> usize {
        self.inlets.len()
    }

    #[inline(always)]
    pub fn inlet(&mut self, inlet: usize) -> Inlet<'_> {
        Inlet { consumer: &mut self.inlets[inlet], outlets: &mut self.outlets, segment: &self.segment }
    }

    /// Looks up to `looks` times at the inlet that `peer` uses, if it is on this node, and gives its oldest packet.
    #[inline(always)]
    pub fn await_packet(&mut self, peer: u32, looks: u32) -> Option<(Inlet<'_>, Packet)> {
        let consumer = self.inlets.get_mut(self.outlets.get_mut(peer)?.inlet as usize)?;
        let mut misses = 0;
        let packet = loop {
            match consumer.peek() {
                None if misses + 1 < looks => misses += 1,
                packet => break packet,
            }
            hint::spin_loop();
        };
        Some((Inlet { consumer, outlets: &mut self.outlets, segment: &self.segment }, packet?))
    }

    /// The oldest packet of an inlet.
    #[inline(always)]
    pub fn peek(&mut self, inlet: usize) -> Option<Packet> {
        loop {
            let packet = self.inlets[inlet].peek()?;
            if packet.header.kind != MOVING {
                return Some(packet);
            }
            self.follow(packet.from, packet.header.words[0] as u32);
        }
    }

    #[inline(always)]
    pub fn has_packet(&self, inlet: usize) -> bool {
        self.inlets[inlet].has_packet()
    }

    /// Releases the packet that `peek` gave.
    #[inline(always)]
    pub fn consume(&mut self, inlet: usize) {
        let mut inlet = self.inlet(inlet);
        inlet.pop();
        inlet.finish();
    }

    /// Whether every packet that `peer` has sent so far has been consumed.
    pub fn is_drained_of(&self, peer: u32) -> bool {
        self.inlets[0].has_caught_up() && !self.has_packet(self.outlets[peer].inlet as usize)
    }
}

impl Inlet<'_> {
    #[inline(always)]
    pub fn peek(&mut self) -> Option<Packet> {
        self.consumer.peek()
    }

    /// Starts to fetch the packet that is `distance` behind the oldest.
    #[inline(always)]
    pub fn look_ahead(&self, distance: u32) {
        self.consumer.look_ahead(distance);
    }

    /// Releases the packet that `peek` gave. `finish` must follow the last.
    #[inline(always)]
    pub fn pop(&mut self) {
        let handed_over = self.consumer.pop();
        if handed_over != 0 {
            // SAFETY: these are the two directions of one pair.
            unsafe { self.outlets[self.consumer.peer()].producer.hold(handed_over) };
        }
    }

    /// Wakes the senders that wait for room.
    #[inline(always)]
    pub fn finish(self) {
        waker_fence(self.segment);
        if self.consumer.take_stalled() {
            announce_room(self.segment);
        }
    }
}

#[cold]
fn announce_room(segment: &Segment) {
    let desks = (0..segment.ranks()).map(|seat| segment.desk(seat));
    desks.filter(|desk| desk.awaits_room.load(Relaxed)).for_each(|desk| desk.doorbell.ring());
}
