//! Allreduce. Each element is computed once, or from the same operands in the same order, so all ranks get the same bits.

use tutti_params::AllreduceAlgorithm as Method;

use super::fold::{fold, fold_parts};
use super::halving::{Cube, Role};
use super::patterns::{circulate, swap_with_all};
use super::{Collective, bcast, doublings, reduce, reduce_scatter, segments, share_of};
use crate::board::Shortcut;
use crate::call::Batch;
use crate::components::operation::Operation;
use crate::reduction::Vector;
use crate::selection::{Algorithm, Forced, KIB, Rule};
use crate::{Call, Combine, Reduction};

pub struct Allreduce<C>(pub Reduction<C>);

impl Algorithm for Method {
    const OPERATION: &str = "allreduce";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::RecursiveDoubling).up_to_ranks(2).up_to_bytes(16 * KIB),
        Rule::prefer(Self::Direct).up_to_ranks(4).up_to_bytes(256),
        Rule::prefer(Self::Linear).when_crowded().up_to_bytes(32 * KIB),
        Rule::prefer(Self::Linear).when_crowded().up_to_ranks(8).up_to_bytes(1024 * KIB),
        Rule::prefer(Self::Pairwise).when_crowded().up_to_ranks(32),
        Rule::prefer(Self::RecursiveDoubling).up_to_bytes(8 * KIB),
        Rule::prefer(Self::Pairwise).up_to_ranks(16),
        Rule::prefer(Self::Rabenseifner).up_to_bytes(4096 * KIB),
        Rule::prefer(Self::Ring).up_to_ranks(64),
    ];
    const OTHERWISE: Self = Self::Rabenseifner;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.allreduce
    }

    fn keeps_order(self) -> bool {
        self != Self::Ring
    }
}

impl<C: Combine> Collective for Allreduce<C> {
    #[inline]
    async fn run(&self, call: &Call<'_>) {
        let (input, output) = (self.0.input(), self.0.output());
        if input.bytes() == 0 {
            return;
        }
        if call.is_inter() {
            return Box::pin(between_groups(call, input, output)).await;
        }
        if call.size() == 1 {
            return output.copy_from(input);
        }
        match call.choose(input.bytes(), input.is_commutative()) {
            Method::RecursiveDoubling if call.size() == 2 => with_one_other(call, input, output).await,
            Method::RecursiveDoubling => on_cube(call, input, output, false).await,
            Method::Direct => direct(call, input, output).await,
            Method::Linear => linear(call, input, output).await,
            method => Box::pin(in_segments(call, input, output, method)).await,
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        Some(Operation::Allreduce(self.0.erased()))
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        let (vectors, combine) = self.0.plain()?;
        // SAFETY: the vectors are valid memory.
        unsafe { shortcut.allreduce(vectors, self.0.input().bytes(), combine) }
    }
}

/// Recursive doubling's single round on two ranks, with nothing to work out.
#[inline]
async fn with_one_other<'a, C: Combine>(call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>) {
    let (partner, spare) = (1 - call.rank(), output.is(input).then(|| input.slots(call, 1, input.count)));
    let incoming = spare.as_ref().map_or(output, |spare| spare.get(0, input.count));
    call.exchange(partner, &input.buffer(), partner, &incoming.buffer()).await;
    output.merge(input, incoming, partner == 0);
}

/// Recursive doubling takes log p rounds of n. With `halving` it is Rabenseifner's: 2 log p rounds, 2 n in all.
async fn on_cube<'a, C: Combine>(call: &Call<'a>, mut own: Vector<'a, C>, output: Vector<'a, C>, halving: bool) {
    let (rank, cube) = (call.rank(), Cube::new(call.size()));
    let role = cube.role(rank);
    let (Role::Host { corner } | Role::Alone { corner }) = role else {
        call.send(rank + 1, &own.buffer()).await;
        return call.receive(rank + 1, &output.buffer()).await;
    };
    let slots = own.slots(call, 1, own.count);
    let incoming = slots.get(0, own.count);
    if let Role::Host { .. } = role {
        call.receive(rank - 1, &incoming.buffer()).await;
        output.combine(incoming, own);
        own = output;
    }
    if halving {
        Box::pin(async {
            cube.reduce_scatter(call, corner, (own, output), incoming).await;
            cube.allgather(call, corner, output).await;
        })
        .await;
    } else {
        for bit in doublings(cube.corners) {
            let partner = cube.rank_at(corner ^ bit);
            call.exchange(partner, &own.buffer(), partner, &incoming.buffer()).await;
            output.merge(own, incoming, partner < rank);
            own = output;
        }
    }
    if let Role::Host { .. } = role {
        call.send(rank - 1, &output.buffer()).await;
    }
}

/// Everyone sends to everyone and folds: one round of p - 1 messages from each rank.
async fn direct<'a, C: Combine>(call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>) {
    // Sends may still be reading the operand while the result is written.
    let spare = output.is(input).then(|| input.slots(call, 1, input.count));
    let own = spare.as_ref().map_or(input, |spare| spare.get(0, input.count));
    own.copy_from(input);
    let mut sends = Batch::new();
    call.others().for_each(|rank| call.send_in(&mut sends, rank, &own.buffer()));
    fold(call, own, output).await;
    call.complete_all(&mut sends).await;
}

/// Rank 0 folds and answers: 2 (p - 1) messages in all, and each other rank waits only once.
async fn linear<'a, C: Combine>(call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>) {
    if call.rank() == 0 {
        fold(call, input, output).await;
    } else {
        call.send(0, &input.buffer()).await;
    }
    bcast::linear(call, &output.buffer(), 0).await;
}

/// A reduce-scatter and an allgather on one segment after another, so that the result is sent while it is in the cache.
///
/// Pairwise takes 2 rounds and ring 2 (p - 1); with both, each rank sends less than 2 n.
async fn in_segments<'a, C: Combine>(call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>, method: Method) {
    let (rank, size) = (call.rank(), call.size());
    let parts = if method == Method::Rabenseifner { 2 } else { size };
    for segment in segments(input.count, parts * input.segment_count(call)) {
        let (input, output) = (input.part(segment.clone()), output.part(segment));
        let part = |rank| share_of(input.count, size, rank);
        let (result, block) = (output.part(part(rank)), |rank| output.part(part(rank)).buffer());
        match method {
            Method::Rabenseifner => on_cube(call, input, output, true).await,
            Method::Ring => {
                reduce_scatter::ring(call, input, part, result).await;
                circulate(call, block).await;
            }
            _ => {
                fold_parts(call, input, part, result).await;
                swap_with_all(call, call.selection().window, |_| result.buffer(), block, || ()).await;
            }
        }
    }
}

/// Each group reduces at its rank 0; those two swap results and broadcast them.
async fn between_groups<'a, C: Combine>(call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>) {
    let (local, is_leader) = (call.local(), call.rank() == 0);
    let slots = input.slots(call, usize::from(is_leader), input.count);
    let ours = slots.get(0, input.count);
    reduce::within_group(&local, input, ours, 0).await;
    if is_leader {
        call.exchange(0, &ours.buffer(), 0, &output.buffer()).await;
    }
    bcast::within_group(&local, &output.buffer(), 0).await;
}
