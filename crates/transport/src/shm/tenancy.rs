//! How a busy sender gets a queue of its own.
//!
//! It claims one of the receiver's few dedicated queues, which need no atomic read-modify-write, and says so in its last
//! packet on the shared one.

use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::valgrind;

use super::Shm;
use super::consumer::Consumer;
use super::producer::Producer;
use super::queue::Pairing;
use crate::Header;

/// `words[0]` is the number of the queue on which the sender continues.
pub const MOVING: u8 = 255;

const PACKETS_BEFORE_MOVING: u32 = 16;

#[derive(Clone, Copy)]
pub enum Tenancy {
    Counting { packets: u32 },
    Claimed { queue: u32 },
    Settled,
}

impl Shm {
    #[inline(never)]
    pub(super) fn consider_moving(&mut self, to: u32) {
        let outlet = &mut self.outlets[to];
        match outlet.tenancy {
            Tenancy::Settled => {}
            // Ranks that have both moved write to the same lines. Where this one has left uninitialised bytes, such as a
            // struct's padding, valgrind would doubt what the peer writes next.
            Tenancy::Counting { packets: PACKETS_BEFORE_MOVING } if valgrind::is_checking_memory() => {
                outlet.tenancy = Tenancy::Settled;
            }
            Tenancy::Counting { packets: PACKETS_BEFORE_MOVING } => {
                let queue = outlet.desk().queues_claimed.fetch_add(1, Relaxed) + 1;
                let is_granted = queue <= self.segment.dedicated();
                outlet.tenancy = if is_granted { Tenancy::Claimed { queue } } else { Tenancy::Settled };
            }
            Tenancy::Counting { packets } => outlet.tenancy = Tenancy::Counting { packets: packets + 1 },
            Tenancy::Claimed { queue } => {
                let header = Header { kind: MOVING, words: [queue.into(), 0] };
                if outlet.producer.push(self.rank.into(), header, 0, false, |_| {}) {
                    // SAFETY: `self` keeps the segment mapped, and the claim made the queue this rank's alone.
                    outlet.producer = unsafe { Producer::new(self.segment.queue(outlet.seat, queue), true) };
                    outlet.tenancy = Tenancy::Settled;
                    self.pair_with(to);
                }
            }
        }
    }

    #[cold]
    pub(super) fn follow(&mut self, peer: u32, queue: u32) {
        self.outlets[peer].inlet = self.inlets.len() as u32;
        // SAFETY: `self` keeps the segment mapped, and each dedicated queue is announced once.
        self.inlets.push(unsafe { Consumer::new(self.segment.queue(self.seat, queue)) });
        self.consume(0);
        self.pair_with(peer);
    }

    /// Does so after the second of moving and following.
    fn pair_with(&mut self, peer: u32) {
        let outlet = &mut self.outlets[peer];
        if peer == self.rank || outlet.inlet == 0 || !outlet.producer.is_alone() {
            return;
        }
        let (producer, consumer) = (&mut outlet.producer, &mut self.inlets[outlet.inlet as usize]);
        let [outgoing, incoming] = Pairing::of(producer.queue(), consumer.queue(), self.rank < peer);
        // SAFETY: the peer has moved, so it pairs as soon as it follows this rank, before it looks at the new queue.
        unsafe {
            producer.pair(outgoing);
            consumer.pair(incoming, peer);
        }
    }
}
