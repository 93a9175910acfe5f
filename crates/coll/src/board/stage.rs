//! Which part of its stage a member uses next.

use std::cell::Cell;

use tutti_sys::cache::{self, LINE};

use super::Board;
use super::layout::{LINE_PAIR, NOTES, STAGE_BYTES};

/// Small claims go round this much, so that a root can run ahead. Large ones alternate, which keeps them in the cache.
const LAP_BYTES: usize = 64 << 10;
/// The longest claim whose lines are fetched ahead.
const MOST_PREPARED_BYTES: usize = 2 << 10;

#[derive(Clone, Copy, Default)]
struct Claim {
    round: u64,
    start: usize,
    end: usize,
}

/// The latest claims. All members have left the rounds of older ones, or no note would be free.
#[derive(Default)]
pub struct Claims {
    latest: [Cell<Claim>; NOTES as usize],
    count: Cell<usize>,
}

impl Claims {
    /// Where `bytes` start, and the round that all must have left before they are written, or 0 if it is `settled`.
    #[inline]
    pub fn add(&self, round: u64, bytes: usize, settled: u64) -> (usize, u64) {
        let claim = self.next(round, bytes);
        let after = self.obstacle(claim, settled);
        self.push(claim);
        (claim.start, after)
    }

    #[inline(always)]
    fn next(&self, round: u64, bytes: usize) -> Claim {
        assert!(bytes <= STAGE_BYTES, "a claim exceeds the stage");
        let (bytes, last) = (bytes.next_multiple_of(LINE_PAIR), self.aged(0));
        let limit = if last.start < bytes { STAGE_BYTES } else { LAP_BYTES };
        let start = if last.end + bytes <= limit { last.end } else { 0 };
        Claim { round, start, end: start + bytes }
    }

    #[inline(always)]
    fn obstacle(&self, claim: Claim, settled: u64) -> u64 {
        let mut live = (0..self.latest.len()).map(|age| self.aged(age)).take_while(|old| old.round > settled);
        live.find(|old| old.start < claim.end && claim.start < old.end).map_or(0, |old| old.round)
    }

    #[inline(always)]
    fn push(&self, claim: Claim) {
        self.count.update(|count| count.wrapping_add(1));
        self.latest[self.count.get() % self.latest.len()].set(claim);
    }

    #[inline(always)]
    fn aged(&self, age: usize) -> Claim {
        self.latest[self.count.get().wrapping_sub(age) % self.latest.len()].get()
    }
}

impl Board {
    /// The start and address of a claim for the next round, unless that would have to wait.
    #[inline(always)]
    pub(super) fn claim_at_once(&self, bytes: usize) -> Option<(usize, *mut u8)> {
        let (stage, claim) = (self.stage_of(self.rank)?, self.claims.next(self.round.get() + 1, bytes));
        let is_free = || self.claims.obstacle(claim, self.settled.get()) == 0;
        if !is_free() {
            self.catch_up();
            is_free().then_some(())?;
        }
        self.claims.push(claim);
        Some((claim.start, stage.wrapping_add(claim.start)))
    }

    /// Takes the lines of another claim of `bytes` back from their last readers, so that its post need not wait for that.
    #[inline]
    pub(super) fn prepare_next_claim(&self, bytes: usize) {
        if let Some(stage) = self.stage_of(self.rank).filter(|_| bytes <= MOST_PREPARED_BYTES) {
            let Claim { start, end, .. } = self.claims.next(0, bytes);
            (start..end).step_by(LINE).for_each(|offset| cache::claim(stage.wrapping_add(offset)));
        }
    }

    #[inline(always)]
    pub(super) fn stage_of(&self, rank: usize) -> Option<*mut u8> {
        self.decided_stage().map(|unit| self.supply.stages.address_of(unit + rank))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_claims_alternate_and_wait_for_what_they_replace() {
        const LARGE: usize = 256 << 10;
        let claims = Claims::default();
        let sizes = [LARGE, LARGE, LARGE, LARGE, STAGE_BYTES, 1, 1];
        let placed: Vec<_> = (1..).zip(sizes).map(|(round, bytes)| claims.add(round, bytes, 0)).collect();
        assert_eq!(placed, [(0, 0), (LARGE, 0), (0, 1), (LARGE, 2), (0, 4), (0, 5), (LINE_PAIR, 5)]);
    }
}
