//! Barrier.

use tutti_datatype::Buffer;
use tutti_params::BarrierAlgorithm as Method;

use super::{Collective, doublings};
use crate::Call;
use crate::board::Shortcut;
use crate::call::Batch;
use crate::components::operation::Operation;
use crate::selection::{Algorithm, Forced, Rule};

pub struct Barrier;

impl Algorithm for Method {
    const OPERATION: &str = "barrier";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::Dissemination).up_to_ranks(2),
        Rule::prefer(Self::Direct).up_to_ranks(4),
        Rule::prefer(Self::Linear).when_crowded(),
    ];
    const OTHERWISE: Self = Self::Dissemination;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.barrier
    }
}

impl Collective for Barrier {
    #[inline]
    async fn run(&self, call: &Call<'_>) {
        if call.is_inter() { Box::pin(between_groups(call)).await } else { within_group(call).await }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        Some(Operation::Barrier)
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        shortcut.barrier()
    }
}

#[inline]
async fn within_group(call: &Call<'_>) {
    match call.choose(0, true) {
        Method::Dissemination => dissemination(call).await,
        Method::Direct => signal_and_await(call, call.others(), call.others()).await,
        Method::Linear => linear(call).await,
    }
}

/// log p rounds for any p.
#[inline]
async fn dissemination(call: &Call<'_>) {
    let nothing = Buffer::empty();
    for distance in doublings(call.size()) {
        call.exchange(call.ahead(distance), &nothing, call.behind(distance), &nothing).await;
    }
}

/// Rank 0 hears from everyone and then releases them: each other rank waits only once.
async fn linear(call: &Call<'_>) {
    if call.rank() == 0 {
        signal_and_await(call, 0..0, 1..call.size()).await;
        signal_and_await(call, 1..call.size(), 0..0).await;
    } else {
        signal_and_await(call, 0..1, 0..1).await;
    }
}

/// Once a group has met, any of its ranks can speak for it.
async fn between_groups(call: &Call<'_>) {
    within_group(&call.local()).await;
    let listeners = (call.rank()..call.size()).step_by(call.local_size());
    signal_and_await(call, listeners, [call.rank() % call.size()].into_iter()).await;
}

pub(crate) async fn signal_and_await(
    call: &Call<'_>,
    to: impl Iterator<Item = usize>,
    from: impl Iterator<Item = usize>,
) {
    let (nothing, mut batch) = (Buffer::empty(), Batch::new());
    to.for_each(|rank| call.send_in(&mut batch, rank, &nothing));
    batch.extend(from.map(|rank| call.start_receive(rank, &nothing)));
    call.complete_all(&mut batch).await;
}
