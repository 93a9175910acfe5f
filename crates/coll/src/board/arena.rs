//! Deals out the node's common memory. Any rank may take a run of units, and any rank may give it back.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tutti_transport::shm::Commons;

use super::layout::{DESK_BYTES, STAGE_BYTES};

/// For each rank of the node, the commons hold this many desks, then marks, and in the rest stages.
const DESKS_PER_RANK: usize = 256;
const MARK_BYTES_PER_RANK: usize = 1 << 20;

/// Units of one size, with a mark for each that is in use.
#[derive(Clone)]
pub struct Arena {
    _commons: Commons,
    marks: *const AtomicBool,
    first: *mut u8,
    unit_bytes: usize,
    /// How many this rank may take from.
    units: usize,
}

impl Arena {
    pub fn of_desks(commons: &Commons, most_per_rank: usize) -> Self {
        let (ranks, first) = (commons.ranks(), commons.address());
        let marks = first.wrapping_add(ranks * DESKS_PER_RANK * DESK_BYTES).cast();
        let units = ranks * most_per_rank.min(DESKS_PER_RANK);
        Self { _commons: commons.clone(), marks, first, unit_bytes: DESK_BYTES, units }
    }

    pub fn of_stages(commons: &Commons, most_per_rank: usize) -> Self {
        let (ranks, desks) = (commons.ranks(), Self::of_desks(commons, DESKS_PER_RANK));
        let start = desks.units * DESK_BYTES + ranks * MARK_BYTES_PER_RANK;
        Self {
            marks: desks.marks.wrapping_add(desks.units),
            first: desks.first.wrapping_add(start),
            unit_bytes: STAGE_BYTES,
            units: ((commons.bytes() - start) / STAGE_BYTES).min(ranks * most_per_rank),
            ..desks
        }
    }

    /// The first of the lowest `len` free units in a row, whose pages are the likeliest to exist already.
    pub fn take(&self, len: usize) -> Option<usize> {
        let mut first = 0;
        while first + len <= self.units {
            if let Some(used) = (first..first + len).rfind(|&unit| self.mark(unit).load(Relaxed)) {
                first = used + 1;
                continue;
            }
            let taken = (first..first + len).take_while(|&unit| !self.mark(unit).swap(true, Acquire)).count();
            if taken == len {
                return Some(first);
            }
            self.give_back(first, taken);
            first += taken + 1;
        }
        None
    }

    pub fn give_back(&self, first: usize, len: usize) {
        (first..first + len).for_each(|unit| self.mark(unit).store(false, Release));
    }

    #[inline]
    pub fn address_of(&self, unit: usize) -> *mut u8 {
        self.first.wrapping_add(unit * self.unit_bytes)
    }

    fn mark(&self, unit: usize) -> &AtomicBool {
        // SAFETY: `self` keeps the commons mapped, and units come from some rank's `take`.
        unsafe { &*self.marks.add(unit) }
    }
}

#[cfg(test)]
mod tests {
    use tutti_engine::testing;

    use super::*;

    #[test]
    fn ranks_share_a_bounded_supply() {
        let [ours, theirs] = <[_; 2]>::try_from(testing::world(2)).ok().unwrap().map(|it| it.commons().unwrap());
        let (desks, their_desks) = (Arena::of_desks(&ours, 3), Arena::of_desks(&theirs, 3));
        assert_eq!([desks.take(2), their_desks.take(3), desks.take(2)], [Some(0), Some(2), None]);
        their_desks.give_back(0, 2);
        assert_eq!([desks.take(3), desks.take(2), desks.take(1)], [None, Some(0), Some(5)]);

        let stages = Arena::of_stages(&ours, usize::MAX / 2);
        assert_eq!([stages.take(16), stages.take(1)], [Some(0), None]);
        assert_eq!(stages.address_of(16), ours.address().wrapping_add(ours.bytes()));
    }
}
