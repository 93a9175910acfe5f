//! Something for each rank of a node, looked up by its rank in the job.

use std::ops::{Index, IndexMut};

/// Consecutive ranks cost one subtraction. Only those after a gap are searched for.
pub struct Seating<T> {
    first: u32,
    consecutive: Box<[T]>,
    scattered_ranks: Box<[u32]>,
    scattered: Box<[T]>,
}

impl<T> Seating<T> {
    /// `ranks` ascend, and `make` is given each one's index among them.
    pub fn new(ranks: impl Iterator<Item = u32> + Clone, make: impl Fn(u32) -> T) -> Self {
        let first = ranks.clone().next().unwrap_or(0);
        let run = ranks.clone().zip(first..).take_while(|(rank, next)| rank == next).count() as u32;
        let scattered_ranks: Box<[u32]> = ranks.skip(run as usize).collect();
        let scattered = (run..run + scattered_ranks.len() as u32).map(&make).collect();
        Self { first, consecutive: (0..run).map(make).collect(), scattered_ranks, scattered }
    }

    #[inline(always)]
    pub fn has(&self, rank: u32) -> bool {
        self.get(rank).is_some()
    }

    /// `None` also for a rank that would have to be searched for.
    #[inline(always)]
    pub fn in_run(&mut self, rank: u32) -> Option<&mut T> {
        self.consecutive.get_mut(self.place_in_run(rank))
    }

    #[inline(always)]
    pub fn get(&self, rank: u32) -> Option<&T> {
        self.consecutive.get(self.place_in_run(rank)).or_else(|| self.scattered.get(self.place_after_run(rank)))
    }

    #[inline(always)]
    pub fn get_mut(&mut self, rank: u32) -> Option<&mut T> {
        match self.place_in_run(rank) {
            place if place < self.consecutive.len() => Some(&mut self.consecutive[place]),
            _ => self.scattered.get_mut(self.place_after_run(rank)),
        }
    }

    #[inline(always)]
    fn place_in_run(&self, rank: u32) -> usize {
        rank.wrapping_sub(self.first) as usize
    }

    #[cold]
    #[inline(never)]
    fn place_after_run(&self, rank: u32) -> usize {
        self.scattered_ranks.binary_search(&rank).unwrap_or(usize::MAX)
    }
}

impl<T> Index<u32> for Seating<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, rank: u32) -> &T {
        self.get(rank).expect("the rank is on this node")
    }
}

impl<T> IndexMut<u32> for Seating<T> {
    #[inline(always)]
    fn index_mut(&mut self, rank: u32) -> &mut T {
        self.get_mut(rank).expect("the rank is on this node")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_found_in_any_placement() {
        for ranks in [&[0, 1, 2][..], &[4, 5], &[1, 3, 5], &[2, 3, 7, 8, 11]] {
            let seating = Seating::new(ranks.iter().copied(), |seat| seat as usize);
            for rank in 0..13 {
                assert_eq!(seating.has(rank).then(|| seating[rank]), ranks.iter().position(|&other| other == rank));
            }
        }
    }
}
