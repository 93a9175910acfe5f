//! Finds the faster way for large messages that cross each other: a copy by the kernel, or a stream.
//!
//! Either may be twice as fast as the other. That depends on the processor, on where a virtual machine's host has put the
//! cores, and on what the program has done to the data. So a few messages of each size go the other way now and then.
//! The schedule depends on counts alone, so two ranks that exchange messages try a way together.
//!
//! A message is timed until the next of its size, because the kernel's copy has a late cost: the sender must take its
//! buffer back from the receiver's cache when it writes there again.

use crate::Request;

pub(crate) const SMALLEST_CONTESTED: usize = 64 << 10;
const SIZES: usize = 8;
/// How many messages are timed in each way. The fastest counts, since the first finds cold caches.
const SAMPLES: u32 = 4;
/// The counts at which contests end, and then every `PERIOD`.
const EARLY_ENDS: [u32; 3] = [2 * SAMPLES, 32, 96];
const PERIOD: u32 = 256;
const MARGIN: f64 = 0.92;

#[derive(Default)]
pub struct Contests([Contest; SIZES]);

#[derive(Clone, Copy, Default)]
struct Contest {
    streams: bool,
    messages: u32,
    /// The best bytes per second of the kernel and of streams, in this contest.
    rates: [f64; 2],
    timed: Option<Timed>,
}

#[derive(Clone, Copy)]
struct Timed {
    receive: Request,
    len: usize,
    streams: bool,
    since: f64,
}

impl Contests {
    /// As `prefers_kernel`, for transfers of which each ends before the next begins.
    pub fn prefers_kernel_in_series(&mut self, len: usize) -> bool {
        self.prefers_kernel(Request::default(), len, |_| true, tutti_sys::clock::now)
    }

    /// Whether the kernel should copy this message.
    pub fn prefers_kernel(
        &mut self,
        receive: Request,
        len: usize,
        has_ended: impl Fn(Request) -> bool,
        now: impl Fn() -> f64,
    ) -> bool {
        let contest = &mut self.0[size_class(len)];
        if let Some(timed) = contest.timed.take().filter(|timed| has_ended(timed.receive)) {
            let best = &mut contest.rates[usize::from(timed.streams)];
            *best = best.max(timed.len as f64 / (now() - timed.since));
        }
        let count = contest.messages;
        if count != 0 && next_end(count - 1) == count {
            let [usual, other] = [contest.streams, !contest.streams].map(|way| contest.rates[usize::from(way)]);
            contest.streams ^= usual != 0.0 && other * MARGIN > usual;
            contest.rates = [0.0; 2];
        }
        contest.messages = if count < 2 * PERIOD { count + 1 } else { PERIOD + 1 };
        let left = next_end(count) - count;
        let streams = contest.streams ^ (left <= SAMPLES);
        contest.timed = (left <= 2 * SAMPLES).then(|| Timed { receive, len, streams, since: now() });
        !streams
    }
}

fn size_class(len: usize) -> usize {
    ((len / SMALLEST_CONTESTED).max(1).ilog2() as usize).min(SIZES - 1)
}

fn next_end(count: u32) -> u32 {
    EARLY_ENDS.into_iter().find(|&end| count < end).unwrap_or((count / PERIOD + 1) * PERIOD)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of `messages` go to the kernel, which takes `kernel_seconds` where a stream takes one.
    fn by_kernel((contests, now): &mut (Contests, f64), len: usize, messages: u32, kernel_seconds: f64) -> u32 {
        let one = |_| {
            let is_kernel = contests.prefers_kernel(Request::default(), len, |_| true, || *now);
            *now += if is_kernel { kernel_seconds } else { 1.0 };
            u32::from(is_kernel)
        };
        (0..messages).map(one).sum()
    }

    #[test]
    fn each_size_follows_the_faster_way_and_keeps_trying_the_other() {
        let contests = &mut Default::default();
        assert_eq!(by_kernel(contests, 1 << 20, PERIOD, 2.0), 4 * SAMPLES);
        assert_eq!(by_kernel(contests, 1 << 20, 4 * PERIOD, 2.0), 4 * SAMPLES);
        assert_eq!(by_kernel(contests, 1 << 17, PERIOD, 0.5), PERIOD - 4 * SAMPLES);
        by_kernel(contests, 1 << 20, PERIOD, 0.5);
        assert_eq!(by_kernel(contests, 1 << 20, PERIOD, 0.5), PERIOD - SAMPLES);
    }
}
