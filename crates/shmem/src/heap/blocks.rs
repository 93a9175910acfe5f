//! Which parts of the heap are in use. The same requests give the same offsets on every PE.

use std::collections::{BTreeMap, BTreeSet};

/// Every block starts at a multiple of this, which suits any C type.
pub(super) const GRAIN: usize = 16;
/// Longer blocks start on a cache line.
const CACHE_LINE: usize = 64;

/// Kept outside the heap, where no stray put can damage it. Offsets map to lengths.
pub(super) struct Blocks {
    used: BTreeMap<usize, usize>,
    gaps: BTreeMap<usize, usize>,
    gaps_by_len: BTreeSet<(usize, usize)>,
}

impl Blocks {
    pub fn new(len: usize) -> Self {
        let mut blocks = Self { used: BTreeMap::new(), gaps: BTreeMap::new(), gaps_by_len: BTreeSet::new() };
        blocks.add_gap(0, len);
        blocks
    }

    /// Takes the smallest gap that fits.
    pub fn allocate(&mut self, size: usize, alignment: usize) -> Option<usize> {
        let len = size.checked_next_multiple_of(GRAIN)?;
        let fit = |alignment: usize| {
            self.gaps_by_len.range((len, 0)..).find_map(|&(gap_len, gap)| {
                let start = gap.checked_next_multiple_of(alignment)?;
                (start - gap <= gap_len - len).then_some((gap, start))
            })
        };
        let preferred = if len >= CACHE_LINE { CACHE_LINE } else { GRAIN };
        let (gap, start) = fit(alignment.max(preferred)).or_else(|| fit(alignment.max(GRAIN)))?;
        self.carve(gap, start, len);
        Some(start)
    }

    pub fn len_of(&self, start: usize) -> Option<usize> {
        self.used.get(&start).copied()
    }

    /// The start of the block that holds this byte.
    pub fn around(&self, offset: usize) -> Option<usize> {
        self.used.range(..=offset).next_back().filter(|&(start, len)| offset < start + len).map(|(&start, _)| start)
    }

    /// Returns the start of the gap that the block is now part of.
    pub fn release(&mut self, start: usize) -> usize {
        let mut end = start + self.used.remove(&start).expect("the block is in use");
        end += self.remove_gap(end);
        let before = self.gaps.range(..start).next_back().filter(|&(gap, len)| gap + len == start);
        let gap = before.map_or(start, |(&gap, _)| gap);
        self.remove_gap(gap);
        self.add_gap(gap, end - gap);
        gap
    }

    /// Gives the new start, which may overlap the old block. On failure nothing has changed.
    pub fn resize(&mut self, start: usize, size: usize) -> Option<usize> {
        let (old_len, len) = (self.used[&start], size.checked_next_multiple_of(GRAIN)?);
        let gap = self.release(start);
        if len <= gap + self.gaps[&gap] - start {
            self.carve(gap, start, len);
            return Some(start);
        }
        self.allocate(len, GRAIN).or_else(|| {
            self.carve(gap, start, old_len);
            None
        })
    }

    pub fn largest_gap(&self) -> usize {
        self.gaps_by_len.last().map_or(0, |&(len, _)| len)
    }

    fn carve(&mut self, gap: usize, start: usize, len: usize) {
        let gap_end = gap + self.remove_gap(gap);
        self.add_gap(gap, start - gap);
        self.add_gap(start + len, gap_end - start - len);
        self.used.insert(start, len);
    }

    fn add_gap(&mut self, start: usize, len: usize) {
        if len > 0 {
            self.gaps.insert(start, len);
            self.gaps_by_len.insert((len, start));
        }
    }

    /// Returns its length, or 0 if there is none.
    fn remove_gap(&mut self, start: usize) -> usize {
        self.gaps.remove(&start).inspect(|&len| _ = self.gaps_by_len.remove(&(len, start))).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LEN: usize = 1 << 14;

    proptest! {
        #[test]
        fn blocks_never_overlap_and_all_comes_back(steps in prop::collection::vec((0..3, 1..6000usize, 0..10u32), 0..60)) {
            let (mut blocks, mut held) = (Blocks::new(LEN), Vec::new());
            for (kind, size, shift) in steps {
                let chosen = size % held.len().max(1);
                if kind == 0 || held.is_empty() {
                    let start = blocks.allocate(size, 1usize << shift);
                    prop_assert!(start.is_none_or(|start| start.is_multiple_of(GRAIN.max(1usize << shift))));
                    held.extend(start.map(|start| (start, size)));
                } else if kind == 1 {
                    blocks.release(held.swap_remove(chosen).0);
                } else if let Some(start) = blocks.resize(held[chosen].0, size) {
                    held[chosen] = (start, size);
                }
                held.sort_unstable();
                prop_assert!(held.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0));
                prop_assert!(held.last().is_none_or(|&(start, size)| start + size <= LEN));
            }
            held.into_iter().for_each(|(start, _)| _ = blocks.release(start));
            prop_assert_eq!(blocks.allocate(LEN, GRAIN), Some(0));
        }
    }

    #[test]
    fn huge_requests_fail() {
        let mut blocks = Blocks::new(LEN);
        assert_eq!(blocks.allocate(usize::MAX, GRAIN), None);
        assert_eq!(blocks.allocate(1, GRAIN), Some(0));
        assert_eq!(blocks.resize(0, usize::MAX - 64), None);
        assert_eq!(blocks.len_of(0), Some(GRAIN));
    }
}
