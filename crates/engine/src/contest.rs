//! Finds the faster way for large transfers within a node: a copy by the kernel, or a stream through shared memory.
//!
//! Either may be twice as fast as the other. That depends on the processor, on the kernel, on where a virtual machine's
//! host has put the cores, and on what the program has done to the data. So both are timed now and then.
//!
//! A stream copies each byte twice and the kernel once, and two cores share the work either way. It is therefore enough
//! to time single copies, and ranks need not agree on anything.

use tutti_sys::clock;

/// Page faults spoil samples when a queue or a buffer is new. So this rest comes first, and after each new winner.
const SHORT_REST: Rest = Rest { bytes: 4 << 20, transfers: 2 };
const REST: Rest = Rest { bytes: 256 << 20, transfers: 64 };
/// How many copies are timed in each way. The fastest counts.
const SAMPLES: u32 = 3;
/// Shorter copies, such as the ends of streams, would time the clock.
const SHORTEST_SAMPLE: usize = 8 << 10;
/// The sender must take its buffer back from the receiver's cache when it writes there again.
const KERNEL_HANDICAP: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Stream,
    Kernel,
}

/// What to do with a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Take(Way),
    /// Streams are faster so far, so the kernel need only copy enough to be timed.
    TryKernel,
}

pub struct Contest {
    winner: Way,
    phase: Phase,
    /// The least seconds per byte, for each way.
    costs: [f64; 2],
}

#[derive(Clone, Copy)]
enum Phase {
    Resting(Rest),
    Timing { way: Way, samples: u32 },
}

/// What must still pass before the next contest.
#[derive(Clone, Copy)]
struct Rest {
    bytes: usize,
    transfers: u32,
}

impl Default for Contest {
    fn default() -> Self {
        Self { winner: Way::Stream, phase: Phase::Resting(SHORT_REST), costs: [f64::INFINITY; 2] }
    }
}

impl Contest {
    /// For a transfer that could take either way.
    pub fn turn(&mut self, len: usize) -> Turn {
        match self.phase {
            Phase::Resting(Rest { bytes: 0, transfers: 0 }) => {
                (self.phase, self.costs) = (Phase::Timing { way: Way::Stream, samples: 0 }, [f64::INFINITY; 2]);
                Turn::Take(Way::Stream)
            }
            Phase::Resting(Rest { bytes, transfers }) => {
                let rest = Rest { bytes: bytes.saturating_sub(len), transfers: transfers.saturating_sub(1) };
                self.phase = Phase::Resting(rest);
                Turn::Take(self.winner)
            }
            Phase::Timing { way: Way::Kernel, .. } if self.winner == Way::Stream => Turn::TryKernel,
            Phase::Timing { way, .. } => Turn::Take(way),
        }
    }

    /// Runs one copy of `len` bytes: the kernel's, or one into or out of shared memory.
    #[inline(always)]
    pub fn copy<T>(&mut self, way: Way, len: usize, copy: impl FnOnce() -> T) -> T {
        let start = self.wants(way, len).then(clock::now);
        let result = copy();
        if let Some(start) = start {
            self.record((clock::now() - start) / len as f64);
        }
        result
    }

    #[inline(always)]
    fn wants(&self, offered: Way, len: usize) -> bool {
        matches!(self.phase, Phase::Timing { way, .. } if way == offered) && len >= SHORTEST_SAMPLE
    }

    #[cold]
    fn record(&mut self, cost: f64) {
        let Phase::Timing { way, samples } = self.phase else { return };
        self.costs[way as usize] = cost.min(self.costs[way as usize]);
        self.phase = match way {
            _ if samples + 1 < SAMPLES => Phase::Timing { way, samples: samples + 1 },
            Way::Stream => Phase::Timing { way: Way::Kernel, samples: 0 },
            Way::Kernel => {
                let [stream, kernel] = self.costs;
                let winner = if kernel * KERNEL_HANDICAP < 2.0 * stream { Way::Kernel } else { Way::Stream };
                Phase::Resting(if std::mem::replace(&mut self.winner, winner) == winner { REST } else { SHORT_REST })
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEN: usize = 1 << 20;
    const PERIOD: usize = REST.bytes / LEN + 2 * SAMPLES as usize;

    /// How many transfers of a period stream, try the kernel and use it, where a plain copy costs 1.
    fn turns(contest: &mut Contest, kernel_cost: f64) -> [u32; 3] {
        let mut counts = [0; 3];
        for _ in 0..PERIOD {
            let (place, way, cost) = match contest.turn(LEN) {
                Turn::Take(Way::Stream) => (0, Way::Stream, 1.0),
                Turn::TryKernel => (1, Way::Kernel, kernel_cost),
                Turn::Take(Way::Kernel) => (2, Way::Kernel, kernel_cost),
            };
            counts[place] += 1;
            if contest.wants(way, LEN) {
                contest.record(cost);
            }
        }
        counts
    }

    #[test]
    fn transfers_follow_the_faster_way_and_keep_trying_the_other() {
        let (contest, others) = (&mut Contest::default(), PERIOD as u32 - SAMPLES);
        assert_eq!(turns(contest, 4.0), [others, SAMPLES, 0]);
        turns(contest, 1.2);
        assert_eq!(turns(contest, 1.2), [SAMPLES, 0, others]);
        turns(contest, 1.9);
        assert_eq!(turns(contest, 1.9), [others, SAMPLES, 0]);
    }
}
