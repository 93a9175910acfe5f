//! The part of a node's segment that carries no packets, for layers that work straight in shared memory.

use super::segment::{Desk, Segment};
use super::{Shm, waker_fence};

/// Page-aligned memory that all ranks of the node map. It starts as zeroes, and costs nothing until it is touched.
#[derive(Clone)]
pub struct Commons(Segment);

/// The doorbells of some of the node's ranks.
pub struct Bells {
    segment: Segment,
    /// Apart, so that a pair needs no loop.
    first: *const Desk,
    others: Box<[*const Desk]>,
}

impl Commons {
    pub fn address(&self) -> *mut u8 {
        self.0.commons()
    }

    /// How many ranks the node has.
    pub fn ranks(&self) -> usize {
        self.0.ranks() as usize
    }

    pub fn bytes(&self) -> usize {
        Self::bytes_for(self.0.ranks())
    }

    /// Every rank maps all of it, so a large node has less for each.
    pub(super) fn bytes_for(ranks: u32) -> usize {
        ranks as usize * if ranks <= 64 { 19 << 20 } else { 7 << 20 }
    }
}

impl Bells {
    /// Orders a change before a look at whether anybody waits for it.
    #[inline(always)]
    pub fn fence(&self) {
        waker_fence(&self.segment);
    }

    /// Wakes those that sleep, after a change to memory that they watch.
    #[inline(always)]
    pub fn ring(&self) {
        self.fence();
        // SAFETY: `self` keeps the segment mapped.
        unsafe { &*self.first }.doorbell.ring();
        if !self.others.is_empty() {
            self.ring_others();
        }
    }

    #[inline(never)]
    fn ring_others(&self) {
        for &desk in &self.others {
            // SAFETY: `self` keeps the segment mapped.
            unsafe { &*desk }.doorbell.ring();
        }
    }
}

impl Shm {
    pub fn commons(&self) -> Commons {
        Commons(self.segment.clone())
    }

    /// There must be at least one rank.
    pub fn bells(&self, ranks: impl Iterator<Item = u32>) -> Bells {
        let mut desks = ranks.map(|rank| self.outlets[rank].desk);
        let first = desks.next().expect("there is a rank to ring");
        Bells { segment: self.segment.clone(), first, others: desks.collect() }
    }
}
