//! Alltoall, alltoallv and alltoallw. Rules count the bytes of one block.

use std::ops::Range;

use tutti_params::AlltoallAlgorithm as Method;

use super::patterns::{partners, rounds, swap_with_all};
use super::{Collective, doublings};
use crate::call::Batch;
use crate::components::operation::Operation;
use crate::selection::{Algorithm, Forced, Rule};
use crate::{Blocks, Call, Shortcut};

pub struct Alltoall<B> {
    /// `None` when the blocks of `receive` are sent and replaced.
    pub send: Option<B>,
    pub receive: B,
}

impl Algorithm for Method {
    const OPERATION: &str = "alltoall";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::Direct).up_to_ranks(32),
        Rule::prefer(Self::Bruck).up_to_bytes(128),
        Rule::prefer(Self::Direct).when_crowded(),
        Rule::prefer(Self::Direct).up_to_bytes(1 << 18),
    ];
    const OTHERWISE: Self = Self::Pairwise;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.alltoall
    }
}

impl<B: Blocks> Collective for Alltoall<B> {
    const EXACT: bool = B::EVEN;

    #[inline]
    async fn run(&self, call: &Call<'_>) {
        // Bruck needs one length that all ranks know. The other two share a schedule, so ranks may mix them.
        let len = if B::EVEN && !call.is_inter() { self.receive.total(1) } else { 0 };
        let method = if len > 0 { call.choose(len, true) } else { Method::Direct };
        let window = if method == Method::Pairwise { 1 } else { call.selection().window };
        match &self.send {
            _ if method == Method::Bruck => Box::pin(self.bruck(call, len)).await,
            Some(send) => {
                let copy_own = || {
                    if !call.is_inter() {
                        call.copy(&send.block(call.rank()), &self.receive.block(call.rank()));
                    }
                };
                swap_with_all(call, window, |rank| send.block(rank), |rank| self.receive.block(rank), copy_own).await;
            }
            None => self.in_place(call, window).await,
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        Some(Operation::Alltoall { send: self.send.as_ref().map(B::layout), receive: self.receive.layout() })
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        let (receive, len) = self.receive.plain()?;
        let (send, _) = self.send.as_ref().unwrap_or(&self.receive).plain().filter(|send| send.1 == len)?;
        // SAFETY: the buffers are valid memory.
        unsafe { shortcut.alltoall(send, receive, len) }
    }
}

impl<B: Blocks> Alltoall<B> {
    /// Outgoing blocks are first set aside, as many at a time as fit in a segment, and at least one.
    async fn in_place(&self, call: &Call<'_>, window: usize) {
        let blocks = |rounds: Range<usize>| {
            partners(call, rounds).map(|rank| (rank, self.receive.block(rank))).filter(|(_, block)| !block.is_empty())
        };
        let (mut start, mut batch) = (0, Batch::new());
        while start < rounds(call) {
            let (mut end, mut bytes) = (start, 0);
            while end < rounds(call).min(start + window) && bytes < call.selection().segment_bytes {
                bytes += blocks(end..end + 1).map(|(_, block)| block.len()).sum::<usize>();
                end += 1;
            }
            let (aside, mut offset) = (call.scratch(bytes), 0);
            for (partner, block) in blocks(start..end) {
                let copy = aside.part(offset..offset + block.len());
                offset += block.len();
                block.copy_to(&copy);
                call.send_in(&mut batch, partner, &copy);
                batch.push(call.start_receive(partner, &block));
            }
            call.complete_all(&mut batch).await;
            start = end;
        }
    }

    /// log p rounds, each moving half the blocks. A block travels its distance one binary digit at a time.
    async fn bruck(&self, call: &Call<'_>, len: usize) {
        let (size, send) = (call.size(), self.send.as_ref().unwrap_or(&self.receive));
        let (outgoing, incoming) = (size, size + size / 2);
        let packed = call.scratch(2 * size * len);
        let slots = |first: usize, count: usize| packed.part(first * len..(first + count) * len);
        for distance in 0..size {
            call.copy(&send.block(call.ahead(distance)), &slots(distance, 1));
        }
        for digit in doublings(size) {
            // The distances with this digit set come in runs: each is listed with its place in the message.
            let runs = (digit..size).step_by(2 * digit).enumerate();
            let runs = runs.map(|(index, first)| (first, digit.min(size - first), index * digit));
            let moved = runs.clone().map(|(_, count, _)| count).sum();
            runs.clone().for_each(|(first, count, at)| slots(first, count).copy_to(&slots(outgoing + at, count)));
            call.exchange(call.ahead(digit), &slots(outgoing, moved), call.behind(digit), &slots(incoming, moved))
                .await;
            runs.for_each(|(first, count, at)| slots(incoming + at, count).copy_to(&slots(first, count)));
        }
        for distance in 0..size {
            slots(distance, 1).copy_to(&self.receive.block(call.behind(distance)));
        }
    }
}
