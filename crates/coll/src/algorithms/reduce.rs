//! Reduce. Every algorithm keeps rank order, at any root.

use tutti_params::ReduceAlgorithm as Method;

use super::fold::{fold, fold_parts};
use super::patterns::fan_in;
use super::{Collective, Root, segments, share_of};
use crate::board::Shortcut;
use crate::components::operation::Operation;
use crate::reduction::Vector;
use crate::selection::{Algorithm, Forced, KIB, Rule};
use crate::tree::Tree;
use crate::{Call, Combine, Reduction};

pub struct Reduce<C> {
    /// `None` at a [`Root::Bystander`].
    pub reduction: Option<Reduction<C>>,
    pub root: Root,
}

impl Algorithm for Method {
    const OPERATION: &str = "reduce";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::Linear).up_to_ranks(2),
        Rule::prefer(Self::Linear).up_to_ranks(8).up_to_bytes(KIB),
        Rule::prefer(Self::Linear).when_crowded(),
        Rule::prefer(Self::Binomial).up_to_bytes(128 * KIB),
        Rule::prefer(Self::Pairwise).up_to_ranks(32),
    ];
    const OTHERWISE: Self = Self::Pipeline;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.reduce
    }
}

impl<C: Combine> Collective for Reduce<C> {
    async fn run(&self, call: &Call<'_>) {
        let Some(reduction) = &self.reduction else { return };
        let (input, output) = (reduction.input(), reduction.output());
        match self.root {
            _ if input.bytes() == 0 => {}
            Root::Rank(root) if !call.is_inter() => within_group(call, input, output, root).await,
            Root::Rank(root) => Box::pin(to_other_group(call, input, root)).await,
            Root::Here => call.receive(0, &output.buffer()).await,
            Root::Bystander => {}
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        Some(Operation::Reduce { reduction: self.reduction.as_ref()?.erased(), root: self.root.rank()? })
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        let reduction = self.reduction.as_ref()?;
        let (vectors, combine) = reduction.plain()?;
        // SAFETY: the vectors are valid memory where they are significant.
        unsafe { shortcut.reduce(vectors, reduction.input().bytes(), self.root.rank()?, combine) }
    }
}

async fn to_other_group<'a, C: Combine>(call: &Call<'a>, input: Vector<'a, C>, root: usize) {
    let slots = input.slots(call, usize::from(call.rank() == 0), input.count);
    let ours = slots.get(0, input.count);
    within_group(&call.local(), input, ours, 0).await;
    if call.rank() == 0 {
        call.send(root, &ours.buffer()).await;
    }
}

/// `output` is touched only at the root.
pub(super) async fn within_group<'a, C: Combine>(
    call: &Call<'a>,
    input: Vector<'a, C>,
    output: Vector<'a, C>,
    root: usize,
) {
    let (rank, size) = (call.rank(), call.size());
    let method = call.choose(input.bytes(), input.is_commutative());
    let parts = if method == Method::Pairwise { size } else { 1 };
    for segment in segments(input.count, parts * input.segment_count(call)) {
        let (input, output) = (input.part(segment.clone()), output.part(segment));
        match method {
            Method::Linear if rank == root => fold(call, input, output).await,
            Method::Linear => call.send(root, &input.buffer()).await,
            Method::Binomial => up_tree(call, &Tree::binomial(rank, size, root), input, output).await,
            Method::Pipeline => up_tree(call, &Tree::binary(rank, size, root), input, output).await,
            Method::Pairwise => Box::pin(pairwise(call, input, output, root)).await,
        }
    }
}

/// log p rounds. Over many segments all levels of the tree work at once.
async fn up_tree<'a, C: Combine>(call: &Call<'a>, tree: &Tree, mut own: Vector<'a, C>, output: Vector<'a, C>) {
    let slots = own.slots(call, if tree.children.is_empty() { 0 } else { 2 }, own.count);
    let partial = if tree.parent.is_some() { slots.get(1, own.count) } else { output };
    for child in tree.children.iter().rev() {
        let incoming = slots.get(0, own.count);
        call.receive(child.rank, &incoming.buffer()).await;
        partial.merge(own, incoming, child.rank < call.rank());
        own = partial;
    }
    match tree.parent {
        Some(parent) => call.send(parent, &own.buffer()).await,
        None => output.copy_from(own),
    }
}

/// Every rank reduces one part and the root gathers them: two rounds, and the arithmetic is spread evenly.
async fn pairwise<'a, C: Combine>(call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>, root: usize) {
    let part = |rank| share_of(input.count, call.size(), rank);
    if call.rank() == root {
        fold_parts(call, input, part, output.part(part(root))).await;
        return fan_in(call, call.others(), |rank| output.part(part(rank)).buffer()).await;
    }
    let count = part(call.rank()).len();
    let slots = input.slots(call, 1, count);
    fold_parts(call, input, part, slots.get(0, count)).await;
    if count > 0 {
        call.send(root, &slots.get(0, count).buffer()).await;
    }
}
