//! How a long reduction is cut into laps, which take turns in a few slots of a stage.

use std::ops::Range;

/// A slot is written again this many laps later. No algorithm may leave one unread for as many steps.
pub const SLOTS: usize = 4;
/// Slots start on cache lines of their own, aligned for any basic type.
pub const SLOT_ALIGNMENT: usize = 128;

#[derive(Clone, Copy)]
pub struct Laps {
    elements: usize,
    per_lap: usize,
    pub count: usize,
}

impl Laps {
    pub fn new(elements: usize, per_lap: usize) -> Self {
        Self { elements, per_lap: per_lap.min(elements), count: elements.div_ceil(per_lap) }
    }

    pub fn longest(self) -> usize {
        self.per_lap
    }

    pub fn slots(self) -> usize {
        self.count.min(SLOTS)
    }

    /// The lap that a phase which is `lag` steps behind the first works on in `step`.
    pub fn at(self, step: usize, lag: usize) -> Option<usize> {
        step.checked_sub(lag).filter(|&lap| lap < self.count)
    }

    pub fn elements(self, lap: usize) -> Range<usize> {
        lap * self.per_lap..self.elements.min((lap + 1) * self.per_lap)
    }

    /// One of `parts` nearly equal slices of a lap. The last ones may be empty.
    pub fn slice(self, lap: usize, index: usize, parts: usize) -> Range<usize> {
        let Range { start, end } = self.elements(lap);
        let len = (end - start).div_ceil(parts);
        end.min(start + index * len)..end.min(start + (index + 1) * len)
    }
}

/// How many laps the readers of a slot must have finished before `lap` is written to it, if any.
pub fn finished_before(lap: usize) -> Option<usize> {
    lap.checked_sub(SLOTS).map(|replaced| replaced + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_cover_each_element_once_and_fit_their_slots() {
        for (elements, per_lap, parts) in [(1, 8, 3), (10, 4, 3), (12, 4, 2), (7, 7, 16), (1000, 33, 5)] {
            let laps = Laps::new(elements, per_lap);
            let slices = (0..laps.count).flat_map(|lap| (0..parts).map(move |index| laps.slice(lap, index, parts)));
            assert!(slices.clone().all(|slice| slice.len() <= laps.longest().div_ceil(parts)));
            assert!(slices.flatten().eq(0..elements));
        }
    }
}
