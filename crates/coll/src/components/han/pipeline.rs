//! Takes segments through both levels at once.

use std::future::poll_fn;
use std::ops::Range;
use std::pin::pin;
use std::task::Poll;

use super::Levels;

/// How many segments are under way at a time, and so need room of their own.
const DEPTH: usize = 3;

/// `len` items, cut into segments of `step`.
#[derive(Clone, Copy)]
pub struct Segments {
    pub len: usize,
    pub step: usize,
}

impl Segments {
    pub fn count(self) -> usize {
        self.len.div_ceil(self.step)
    }

    pub fn longest(self) -> usize {
        self.len.min(self.step)
    }

    /// Empty past the end.
    pub fn get(self, index: usize) -> Range<usize> {
        self.len.min(index * self.step)..self.len.min((index + 1) * self.step)
    }

    pub fn slots(self) -> usize {
        self.count().min(DEPTH)
    }

    pub fn slot_of(index: usize) -> usize {
        index % DEPTH
    }
}

impl<'a> Levels<'a> {
    /// Each segment goes `up` within its node, `across` the nodes, and `down` within its node. While one goes across,
    /// the one after it goes up and the one before it goes down.
    pub(super) async fn pipeline(
        &self,
        segments: Segments,
        up: impl AsyncFn(Levels<'a>, usize),
        across: impl AsyncFn(Levels<'a>, usize),
        down: impl AsyncFn(Levels<'a>, usize),
    ) {
        let count = segments.count();
        // A task that awaits UCC may be dropped, which must not happen while it has transfers under way too.
        let overlaps = count > 1 && self.is_leader() && self.mates() > 1 && self.han.ucc.is_none();
        let levels = if overlaps { Self { call: self.call.blocking(false), ..*self } } else { *self };
        let rounds = async {
            for round in 0..count + 2 {
                let crossing = round.checked_sub(1).filter(|&index| index < count && self.is_leader());
                let between = async {
                    if let Some(index) = crossing {
                        across(levels, index).await;
                    }
                };
                let within = async {
                    if round < count {
                        up(levels, round).await;
                    }
                    if let Some(index) = round.checked_sub(2) {
                        down(levels, index).await;
                    }
                };
                if overlaps {
                    join(between, within).await;
                } else {
                    within.await;
                    between.await;
                }
            }
        };
        if overlaps && self.call.is_blocking() { self.call.engine().block_on(rounds) } else { rounds.await }
    }
}

async fn join(first: impl Future<Output = ()>, second: impl Future<Output = ()>) {
    let (mut first, mut second, mut ended) = (pin!(first), pin!(second), [false; 2]);
    poll_fn(|context| {
        ended[0] = ended[0] || first.as_mut().poll(context).is_ready();
        ended[1] = ended[1] || second.as_mut().poll(context).is_ready();
        if ended == [true; 2] { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}
