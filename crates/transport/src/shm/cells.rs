//! Whether the cells of a pair are worth using, at the moment.
//!
//! They are where a line that was read can be written without a trip. On some processors it cannot, and a ring is faster,
//! since its lines have long left the reader's cache. So now and then a write to a cell is timed against a repeat of it.

use std::ptr::copy_nonoverlapping;

use super::copier::fenced_time;

const SAMPLE: usize = 2 << 10;
const PAYLOADS_BETWEEN_TRIALS: u16 = 1000;
/// Interrupts and page faults spoil trials, and so does a cell that has been idle.
const TRIALS_TO_REST: u8 = 6;
const PAYLOADS_OF_REST: u16 = 20_000;
/// A first write that takes this many times as long has had to fetch the lines.
const SLOWEST_FIRST_WRITE: f64 = 2.5;

#[derive(Default)]
pub struct CellJudge {
    until_trial: u16,
    lost_trials: u8,
}

impl CellJudge {
    /// Counts a payload that could go into a cell, and returns whether it should.
    #[inline(always)]
    pub fn admits(&mut self) -> bool {
        self.until_trial = self.until_trial.saturating_sub(1);
        self.lost_trials < TRIALS_TO_REST || self.until_trial == 0 && self.end_rest()
    }

    #[cold]
    fn end_rest(&mut self) -> bool {
        self.lost_trials = 0;
        true
    }

    /// Holds a trial if one is due, and `len` is enough for it. It overwrites the start of `cell`.
    ///
    /// # Safety
    /// `cell` must be writable for `len` bytes.
    #[inline]
    pub unsafe fn inspect(&mut self, cell: *mut u8, len: usize) {
        if self.until_trial == 0 && len >= SAMPLE {
            // SAFETY: the caller's promise.
            self.judge(unsafe { is_owned(cell) });
        }
    }

    fn judge(&mut self, has_won: bool) {
        self.lost_trials = if has_won { 0 } else { self.lost_trials + 1 };
        self.until_trial = match self.lost_trials {
            0 => PAYLOADS_BETWEEN_TRIALS,
            TRIALS_TO_REST => PAYLOADS_OF_REST,
            _ => 0,
        };
    }
}

#[cold]
unsafe fn is_owned(cell: *mut u8) -> bool {
    let sample = std::hint::black_box([0u8; SAMPLE]);
    // SAFETY: the caller vouches for a sample.
    let write = || fenced_time(|| unsafe { copy_nonoverlapping(sample.as_ptr(), cell, SAMPLE) });
    write() < write() * SLOWEST_FIRST_WRITE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_rest_after_many_lost_trials_in_a_row_and_are_then_tried_again() {
        let mut judge = CellJudge::default();
        (1..TRIALS_TO_REST).for_each(|_| judge.judge(false));
        judge.judge(true);
        (1..TRIALS_TO_REST).for_each(|_| judge.judge(false));
        assert!(judge.admits());
        judge.judge(false);
        assert_eq!((1..).find(|_| judge.admits()), Some(PAYLOADS_OF_REST));
    }
}
