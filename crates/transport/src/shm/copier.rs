//! Writes large payloads in the way that is faster for one peer, at the moment.
//!
//! Between cores that share a cache, plain stores are about twice as fast as stores that bypass the cache. Between cores
//! that do not, they are several times slower, because each line must first be taken from the reader. A virtual machine
//! does not show which case holds, and its host may change that at any time, so the two ways are timed now and then.

use std::ptr::copy_nonoverlapping;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use tutti_sys::clock;

/// Below this, waiting for memory costs more than taking a few lines from the reader.
pub const SMALLEST_BULK: usize = 2 << 10;

const SMALLEST_TRIAL: usize = 4 << 10;
const LARGEST_SAMPLE: usize = 8 << 10;
const PAYLOADS_BETWEEN_TRIALS: u8 = 200;
/// An interrupt or a page fault spoils a trial, so it takes this many in a row to change the way.
const TRIALS_TO_SWITCH: u8 = 3;
/// Data that bypasses the cache also costs the reader more.
const BYPASS_HANDICAP: f64 = 1.6;

#[derive(Default)]
pub struct Copier {
    bypasses: bool,
    until_trial: u8,
    lost_trials: u8,
}

impl Copier {
    /// Whether the next payload needs nothing but plain stores. If so, it is counted as written.
    #[inline]
    pub fn take_plain_turn(&mut self, len: usize) -> bool {
        let is_plain = !self.bypasses && !self.is_trial(len);
        self.until_trial = self.until_trial.saturating_sub(is_plain.into());
        is_plain
    }

    /// # Safety
    /// As for `copy_nonoverlapping`, and `to` must start a cache line.
    pub unsafe fn copy(&mut self, from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: the caller's promise; a trial covers whole lines, and no more than `len`.
        unsafe {
            let done = if self.is_trial(len) { self.trial(from, to, LARGEST_SAMPLE.min(len / 128 * 64)) } else { 0 };
            self.until_trial = self.until_trial.saturating_sub(1);
            let copy = if self.bypasses { bypass } else { copy_nonoverlapping };
            copy(from.add(done), to.add(done), len - done);
        }
    }

    #[inline]
    fn is_trial(&self, len: usize) -> bool {
        cfg!(target_arch = "x86_64") && self.until_trial == 0 && len >= SMALLEST_TRIAL
    }

    /// Copies one sample in each way, and returns the length of both.
    unsafe fn trial(&mut self, from: *const u8, to: *mut u8, sample: usize) -> usize {
        // SAFETY: the caller vouches for two samples.
        let plain = fenced_time(|| unsafe { copy_nonoverlapping(from, to, sample) });
        // SAFETY: as above.
        let bypassing = fenced_time(|| unsafe { bypass(from.add(sample), to.add(sample), sample) });
        self.judge(plain > bypassing * BYPASS_HANDICAP);
        2 * sample
    }

    fn judge(&mut self, has_bypass_won: bool) {
        self.lost_trials = if has_bypass_won == self.bypasses { 0 } else { self.lost_trials + 1 };
        if self.lost_trials == TRIALS_TO_SWITCH {
            (self.bypasses, self.lost_trials) = (has_bypass_won, 0);
        }
        self.until_trial = if self.lost_trials == 0 { PAYLOADS_BETWEEN_TRIALS } else { 0 };
    }
}

/// The seconds until the stores of `write` have left the core.
pub fn fenced_time(write: impl FnOnce()) -> f64 {
    let now = || {
        fence(SeqCst);
        clock::now()
    };
    let start = now();
    write();
    now() - start
}

/// Copies with non-temporal stores, and orders them before later stores.
#[cfg(target_arch = "x86_64")]
unsafe fn bypass(from: *const u8, to: *mut u8, len: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128, _mm256_loadu_si256, _mm256_stream_si256};

    #[target_feature(enable = "avx")]
    unsafe fn wide(from: *const u8, to: *mut u8, len: usize) {
        for offset in (0..len).step_by(32) {
            // SAFETY: the caller vouches for whole lines.
            unsafe { _mm256_stream_si256(to.add(offset).cast(), _mm256_loadu_si256(from.add(offset).cast())) };
        }
    }

    let lines = len / 64 * 64;
    // SAFETY: the caller vouches for both sides and for the alignment of `to`, and every x86-64 has SSE2.
    unsafe {
        if is_x86_feature_detected!("avx") {
            wide(from, to, lines);
        } else {
            for offset in (0..lines).step_by(16) {
                _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast()));
            }
        }
        copy_nonoverlapping(from.add(lines), to.add(lines), len - lines);
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
use copy_nonoverlapping as bypass;

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(align(64))]
    struct Lines([u8; 20_032]);

    #[test]
    fn both_ways_and_trials_copy_exactly_the_payload() {
        let data: Vec<u8> = (0..20_001).map(|index| (index % 251 + 1) as u8).collect();
        for (bypasses, until_trial) in [(false, 0), (false, 9), (true, 0), (true, 9)] {
            for len in [SMALLEST_BULK, SMALLEST_TRIAL + 1, 20_000] {
                let mut room = Lines([0; _]);
                let mut copier = Copier { bypasses, until_trial, lost_trials: 0 };
                // SAFETY: both sides are long enough.
                unsafe { copier.copy(data[1..].as_ptr(), room.0.as_mut_ptr(), len) };
                assert!(room.0[..len] == data[1..=len] && room.0[len] == 0);
            }
        }
    }

    #[test]
    fn one_odd_trial_does_not_change_the_way() {
        let mut copier = Copier::default();
        [true, true, false, true, true].into_iter().for_each(|has_bypass_won| copier.judge(has_bypass_won));
        assert!(!copier.bypasses);
        copier.judge(true);
        assert!(copier.bypasses);
    }
}
