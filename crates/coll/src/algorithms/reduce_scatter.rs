//! Reduce-scatter, with equal or listed shares. Rules count the bytes of the whole input.

use std::ops::Range;

use smallvec::SmallVec;
use tutti_params::ReduceScatterAlgorithm as Method;

use super::fold::fold_parts;
use super::patterns::fan_out;
use super::{Collective, reduce, segments};
use crate::components::operation::Operation;
use crate::reduction::Vector;
use crate::selection::{Algorithm, Forced, KIB, Rule};
use crate::{Call, Combine, Reduction};

pub struct ReduceScatter<C> {
    /// Its count is that of the input, the sum of the shares.
    pub reduction: Reduction<C>,
    pub shares: Shares,
}

/// How many elements of the result each rank of this rank's group gets.
pub enum Shares {
    Each(usize),
    /// Where each rank's share ends: the running sum of the counts.
    EndingAt(SmallVec<[usize; 8]>),
}

impl Shares {
    pub(crate) fn of(&self, rank: usize) -> Range<usize> {
        match self {
            Self::Each(count) => rank * count..(rank + 1) * count,
            Self::EndingAt(ends) => rank.checked_sub(1).map_or(0, |before| ends[before])..ends[rank],
        }
    }
}

impl Algorithm for Method {
    const OPERATION: &str = "reduce_scatter";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::Pairwise).up_to_ranks(8),
        Rule::prefer(Self::ReduceThenScatter).up_to_bytes(32 * KIB),
        Rule::prefer(Self::Pairwise).up_to_ranks(64),
        Rule::prefer(Self::Pairwise).when_crowded(),
        Rule::prefer(Self::Ring),
    ];
    const OTHERWISE: Self = Self::Pairwise;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.reduce_scatter
    }

    fn keeps_order(self) -> bool {
        self != Self::Ring
    }
}

impl<C: Combine> Collective for ReduceScatter<C> {
    async fn run(&self, call: &Call<'_>) {
        let input = self.reduction.input();
        let output = self.reduction.output().part(0..self.shares.of(call.rank()).len());
        if input.bytes() == 0 {
            return;
        }
        if call.is_inter() {
            return Box::pin(self.through_leader(call, input, output)).await;
        }
        match call.choose(input.bytes(), input.is_commutative()) {
            Method::ReduceThenScatter => Box::pin(self.through_leader(call, input, output)).await,
            method => self.in_segments(call, input, output, method).await,
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        Some(Operation::ReduceScatter { reduction: self.reduction.erased(), shares: &self.shares })
    }
}

impl<C: Combine> ReduceScatter<C> {
    /// Reduces the same segment of every share at once.
    async fn in_segments<'a>(&self, call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>, method: Method) {
        // In place, the result belongs where lower ranks' shares are, and those are still to be sent.
        let spare = (output.is(input) && call.rank() > 0).then(|| input.slots(call, 1, output.count));
        let result = spare.as_ref().map_or(output, |spare| spare.get(0, output.count));
        let longest = (0..call.size()).map(|rank| self.shares.of(rank).len()).max().unwrap_or(0);
        for segment in segments(longest, input.segment_count(call)) {
            let within = |share: Range<usize>| {
                share.end.min(share.start + segment.start)..share.end.min(share.start + segment.end)
            };
            let (part, out) = (|rank| within(self.shares.of(rank)), result.part(within(0..result.count)));
            if method == Method::Ring {
                Box::pin(ring(call, input, part, out)).await;
            } else {
                fold_parts(call, input, part, out).await;
            }
        }
        output.copy_from(result);
    }

    /// Rank 0 gets the whole result and deals it out. Between groups, the two leaders swap results first.
    async fn through_leader<'a>(&self, call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>) {
        let (local, is_leader) = (call.local(), call.rank() == 0);
        let slots = input.slots(call, if is_leader { 1 + usize::from(call.is_inter()) } else { 0 }, input.count);
        let mut whole = slots.get(0, input.count);
        reduce::within_group(&local, input, whole, 0).await;
        if is_leader {
            if call.is_inter() {
                let theirs = slots.get(1, input.count);
                call.exchange(0, &whole.buffer(), 0, &theirs.buffer()).await;
                whole = theirs;
            }
            fan_out(&local, local.others(), |rank| whole.part(self.shares.of(rank)).buffer()).await;
            output.copy_from(whole.part(self.shares.of(0)));
        } else if output.count > 0 {
            local.receive(0, &output.buffer()).await;
        }
    }
}

/// Each part goes round the ring, collecting operands, and ends at its owner: p - 1 rounds between neighbours.
///
/// The operation must be commutative. `out` may be this rank's part of `input`.
pub(super) async fn ring<'a, C: Combine>(
    call: &Call<'a>,
    input: Vector<'a, C>,
    part: impl Fn(usize) -> Range<usize>,
    out: Vector<'a, C>,
) {
    let size = call.size();
    let slots = input.slots(call, 2, (0..size).map(|rank| part(rank).len()).max().unwrap_or(0));
    let mut outgoing = input.part(part(call.behind(1)));
    for step in 2..=size {
        let own = input.part(part(call.behind(step)));
        let incoming = slots.get(step % 2, own.count);
        call.exchange(call.ahead(1), &outgoing.buffer(), call.behind(1), &incoming.buffer()).await;
        outgoing = if step == size { out } else { incoming };
        outgoing.combine(own, incoming);
    }
    out.copy_from(outgoing);
}
