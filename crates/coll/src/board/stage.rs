//! Which part of its stage a member uses next.

use std::cell::Cell;

use super::layout::{LINE_PAIR, NOTES, STAGE_BYTES};

/// Small claims go round this much, so that a root can run ahead. Large ones alternate, which keeps them in the cache.
const LAP_BYTES: usize = 64 << 10;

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
    /// Where `bytes` start, and the round that all must have left before they are written.
    pub fn add(&self, round: u64, bytes: usize) -> (usize, u64) {
        assert!(bytes <= STAGE_BYTES, "a claim exceeds the stage");
        let (bytes, count) = (bytes.next_multiple_of(LINE_PAIR), self.count.get());
        let last = self.latest[count % self.latest.len()].get();
        let limit = if last.start < bytes { STAGE_BYTES } else { LAP_BYTES };
        let start = if last.end + bytes <= limit { last.end } else { 0 };
        let in_the_way = self.latest.iter().map(Cell::get).filter(|old| old.start < start + bytes && start < old.end);
        let after = in_the_way.map(|old| old.round).max().unwrap_or(0);
        self.count.set(count.wrapping_add(1));
        self.latest[self.count.get() % self.latest.len()].set(Claim { round, start, end: start + bytes });
        (start, after)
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
        let placed: Vec<_> = (1..).zip(sizes).map(|(round, bytes)| claims.add(round, bytes)).collect();
        assert_eq!(placed, [(0, 0), (LARGE, 0), (0, 1), (LARGE, 2), (0, 4), (0, 5), (LINE_PAIR, 5)]);
    }
}
