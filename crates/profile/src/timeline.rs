//! A timeline that fits any number of calls into a fixed number of spans.

use crate::layout::{Lane, MOST_THREADS, NO_SUBJECT};

/// The last spans are never merged: they show how a job came to its end.
const EXACT_TAIL: usize = 16;
const FINEST_GRAIN: u64 = 1000;

/// Any timeline can be cut down to this many spans.
pub const FEWEST_SPANS: usize = MOST_THREADS + EXACT_TAIL;

/// One call of one thread, or several neighbouring ones.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
    /// The time inside calls.
    pub busy: u64,
    /// How far `call` is ahead of the other calls, in a majority vote weighted by time.
    lead: u64,
    pub count: u64,
    /// If one call has more than half of `busy`, this is it.
    pub call: u16,
    pub subject: u16,
    pub lane: u16,
    is_mixed: u8,
    pub(crate) is_unfinished: u8,
}

impl Span {
    pub(crate) fn new(lane: usize, Lane { since, call, subject, .. }: Lane, now: u64) -> Self {
        let busy = now.saturating_sub(since);
        let (start, end, lane) = (since, since + busy, lane as u16);
        Self { start, end, busy, lead: busy, count: 1, call, subject, lane, ..Self::default() }
    }

    /// Whether it holds calls of different names.
    pub fn is_mixed(&self) -> bool {
        self.is_mixed != 0
    }

    /// Whether the call never returned.
    pub fn is_unfinished(&self) -> bool {
        self.is_unfinished != 0
    }

    fn absorb(&mut self, next: &Self) {
        self.end = self.end.max(next.end);
        self.busy = self.busy.saturating_add(next.busy);
        self.count = self.count.saturating_add(next.count);
        self.is_mixed |= next.is_mixed | u8::from(self.call != next.call);
        if self.subject != next.subject {
            self.subject = NO_SUBJECT;
        }
        if self.call == next.call {
            self.lead = self.lead.saturating_add(next.lead);
        } else {
            self.call = if next.lead > self.lead { next.call } else { self.call };
            self.lead = self.lead.abs_diff(next.lead);
        }
    }
}

/// Merges neighbours until at most `most` spans are left, and returns how many are. `grain`, the length of the longest
/// span that merging may make, doubles as often as that needs. A call longer than it stays as it is.
pub(crate) fn coarsen(spans: &mut [Span], grain: &mut u64, most: usize) -> usize {
    let (mut len, most) = (spans.len(), most.max(FEWEST_SPANS));
    while len > most {
        *grain = (*grain).max(FINEST_GRAIN);
        len = merge(&mut spans[..len], *grain);
        if len <= most || *grain == u64::MAX {
            break;
        }
        *grain = grain.saturating_mul(2);
    }
    len
}

fn merge(spans: &mut [Span], grain: u64) -> usize {
    let mut latest = [None::<usize>; MOST_THREADS];
    let (mut len, tail) = (0, spans.len().saturating_sub(EXACT_TAIL));
    for index in 0..spans.len() {
        let span = spans[index];
        let latest = &mut latest[usize::from(span.lane) % MOST_THREADS];
        match *latest {
            Some(at) if index < tail && span.end.saturating_sub(spans[at].start) <= grain => spans[at].absorb(&span),
            _ => {
                (spans[len], *latest) = (span, Some(len));
                len += 1;
            }
        }
    }
    len
}
