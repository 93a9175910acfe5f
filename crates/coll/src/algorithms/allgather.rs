//! Allgather and allgatherv. Rules count the bytes of all blocks together.

use tutti_datatype::Buffer;
use tutti_params::AllgatherAlgorithm as Method;

use super::patterns::{circulate, fan_in, swap_with_all};
use super::{Collective, bcast, doublings};
use crate::blocks::address_or;
use crate::components::operation::Operation;
use crate::selection::{Algorithm, Forced, KIB, Rule};
use crate::{Blocks, Call, Shortcut};

pub struct Allgather<B> {
    /// `None` when this rank's block is already in `receive`.
    pub send: Option<Buffer>,
    pub receive: B,
}

impl Algorithm for Method {
    const OPERATION: &str = "allgather";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::Direct).up_to_ranks(4),
        Rule::prefer(Self::Linear).when_crowded().up_to_bytes(32 * KIB),
        Rule::prefer(Self::Direct).when_crowded(),
        Rule::prefer(Self::Bruck).up_to_bytes(64 * KIB),
        Rule::prefer(Self::Direct).up_to_ranks(16),
    ];
    const OTHERWISE: Self = Self::Ring;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.allgather
    }
}

impl<B: Blocks> Collective for Allgather<B> {
    const EXACT: bool = B::EVEN;

    async fn run(&self, call: &Call<'_>) {
        if call.is_inter() {
            return self.direct(call).await;
        }
        let total = self.receive.total(call.size());
        match call.choose(total, true) {
            _ if total == 0 => self.place_own(call),
            Method::Direct => self.direct(call).await,
            Method::Linear => self.linear(call, total).await,
            Method::Bruck => self.bruck(call, total).await,
            Method::Ring => {
                self.place_own(call);
                circulate(call, |rank| self.receive.block(rank)).await;
            }
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        Some(Operation::Allgather { send: self.send.as_ref(), receive: self.receive.layout() })
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        let (receive, len) = self.receive.plain()?;
        let send = address_or(self.send.as_ref(), receive.wrapping_add(shortcut.rank() * len), len)?;
        // SAFETY: the buffers are valid memory.
        unsafe { shortcut.allgather(send, receive, len) }
    }
}

impl<B: Blocks> Allgather<B> {
    fn place_own(&self, call: &Call<'_>) {
        if let Some(send) = &self.send
            && !call.is_inter()
        {
            call.copy(send, &self.receive.block(call.rank()));
        }
    }

    /// One round of p - 1 messages from each rank.
    async fn direct(&self, call: &Call<'_>) {
        let own = self.send.clone().unwrap_or_else(|| self.receive.block(call.rank()));
        let (window, incoming) = (call.selection().window, |rank| self.receive.block(rank));
        swap_with_all(call, window, |_| own.clone(), incoming, || self.place_own(call)).await;
    }

    /// Rank 0 gathers and sends everything to everyone: 2 (p - 1) messages in all.
    async fn linear(&self, call: &Call<'_>, total: usize) {
        self.place_own(call);
        let (packed, own) = (call.scratch(total), self.receive.block(call.rank()));
        if call.rank() == 0 {
            fan_in(call, call.others(), |rank| self.receive.block(rank)).await;
            self.for_each_block(0..call.size(), |block, at| block.copy_to(&packed.part(at..at + block.len())));
        } else if !own.is_empty() {
            call.send(0, &own).await;
        }
        bcast::linear(call, &packed.whole(), 0).await;
        if call.rank() != 0 {
            self.for_each_block(0..call.size(), |block, at| packed.part(at..at + block.len()).copy_to(block));
        }
    }

    /// log p rounds for any p. Blocks are packed in ring order from this rank's own, and their number doubles.
    async fn bruck(&self, call: &Call<'_>, total: usize) {
        self.place_own(call);
        let (size, packed) = (call.size(), call.scratch(total));
        let in_ring_order = |blocks: usize| (0..blocks).map(|distance| call.ahead(distance));
        let end_of = |blocks: usize| match B::EVEN {
            true => self.receive.total(blocks),
            false => in_ring_order(blocks).map(|rank| self.receive.block(rank).len()).sum(),
        };
        self.receive.block(call.rank()).copy_to(&packed.part(0..end_of(1)));
        for held in doublings(size) {
            let more = held.min(size - held);
            let (outgoing, incoming) = (packed.part(0..end_of(more)), packed.part(end_of(held)..end_of(held + more)));
            call.exchange(call.behind(held), &outgoing, call.ahead(held), &incoming).await;
        }
        self.for_each_block(in_ring_order(size), |block, at| packed.part(at..at + block.len()).copy_to(block));
    }

    /// Visits the blocks of `ranks`, each with its offset when they are packed in that order.
    fn for_each_block(&self, ranks: impl Iterator<Item = usize>, visit: impl Fn(&Buffer, usize)) {
        let mut offset = 0;
        for block in ranks.map(|rank| self.receive.block(rank)) {
            visit(&block, offset);
            offset += block.len();
        }
    }
}
