//! Inclusive and exclusive scans.

use tutti_params::ScanAlgorithm as Method;

use super::{Collective, doublings, segments};
use crate::reduction::Vector;
use crate::selection::{Algorithm, Forced, KIB, Rule};
use crate::{Call, Combine, Reduction};

pub struct Scan<C> {
    pub reduction: Reduction<C>,
    /// Leaves out each rank's own operand. Rank 0's output is then not touched.
    pub exclusive: bool,
}

impl Algorithm for Method {
    const OPERATION: &str = "scan";
    const RULES: &[Rule<Self>] =
        &[Rule::prefer(Self::Linear).up_to_ranks(4), Rule::prefer(Self::RecursiveDoubling).up_to_bytes(512 * KIB)];
    const OTHERWISE: Self = Self::Linear;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.scan
    }
}

impl<C: Combine> Collective for Scan<C> {
    async fn run(&self, call: &Call<'_>) {
        let (input, output) = (self.reduction.input(), self.reduction.output());
        if input.bytes() == 0 {
            return;
        }
        let method = call.choose(input.bytes(), input.is_commutative());
        for segment in segments(input.count, input.segment_count(call)) {
            let (input, output) = (input.part(segment.clone()), output.part(segment));
            match method {
                Method::Linear => self.chain(call, input, output).await,
                Method::RecursiveDoubling => self.recursive_doubling(call, input, output).await,
            }
        }
    }
}

impl<C: Combine> Scan<C> {
    /// Each rank extends its predecessor's prefix: p - 1 hops, which segments follow one behind another.
    async fn chain<'a>(&self, call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>) {
        let (rank, is_last) = (call.rank(), call.rank() + 1 == call.size());
        let slots = input.slots(call, 1, input.count);
        let (spare, mut prefix) = (slots.get(0, input.count), input);
        if rank == 0 {
            if !self.exclusive {
                output.copy_from(input);
            }
        } else if self.exclusive {
            let own = if output.is(input) && !is_last { spare } else { input };
            own.copy_from(input);
            call.receive(rank - 1, &output.buffer()).await;
            if !is_last {
                spare.combine(output, own);
                prefix = spare;
            }
        } else {
            call.receive(rank - 1, &spare.buffer()).await;
            output.combine(spare, input);
            prefix = output;
        }
        if !is_last {
            call.send(rank + 1, &prefix.buffer()).await;
        }
    }

    /// log p rounds, in each of which the run of ranks that a prefix covers doubles.
    ///
    /// An exclusive scan first moves every operand up one rank, and then scans the ranks from 1.
    async fn recursive_doubling<'a>(&self, call: &Call<'a>, input: Vector<'a, C>, output: Vector<'a, C>) {
        let first = usize::from(self.exclusive);
        let slots = input.slots(call, 1, input.count);
        let (incoming, mut prefix) = (slots.get(0, input.count), input);
        if self.exclusive {
            prefix = if output.is(input) { incoming } else { output };
            if !shift(call, 0, 1, input, prefix).await {
                return;
            }
            output.copy_from(prefix);
            prefix = output;
        }
        for distance in doublings(call.size() - first) {
            if shift(call, first, distance, prefix, incoming).await {
                output.combine(incoming, prefix);
                prefix = output;
            }
        }
        output.copy_from(prefix);
    }
}

/// Passes vectors `distance` ranks up, among the ranks from `first`. Tells whether one arrived.
async fn shift<C: Combine>(
    call: &Call<'_>,
    first: usize,
    distance: usize,
    outgoing: Vector<'_, C>,
    incoming: Vector<'_, C>,
) -> bool {
    let (to, receives) = (call.rank() + distance, call.rank() >= first + distance);
    let send = if to < call.size() { call.start_send(to, &outgoing.buffer()) } else { None };
    if receives {
        call.receive(call.rank() - distance, &incoming.buffer()).await;
    }
    if let Some(send) = send {
        call.complete(send).await;
    }
    receives
}
