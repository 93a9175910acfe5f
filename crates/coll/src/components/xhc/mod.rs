//! `xhc`: barrier, broadcast, reduce and allreduce straight through shared memory, over a hierarchy.
//!
//! Every flag has one writer. Which algorithm runs follows from facts that all ranks share, and so does the order in
//! which operands are combined.

mod fold;
mod job;
mod laps;
mod pipeline;
mod ring;
mod single_copy;
mod slices;
mod tree;

use tutti_datatype::Buffer;
use tutti_params::Params;

use self::fold::Folder;
use self::job::Job;
use self::ring::Ring;
use self::slices::Slices;
use super::operation::{AnyReduction, Operation};
use crate::board::{NOTE_BYTES, Round, STAGE_BYTES};
use crate::locality::{Hierarchy, Op};

/// Two ranks gain from sharing out their work only once the data is this many times `cico_max`.
const PAIR_FACTOR: usize = 4;

pub struct Xhc {
    single_copy_min: usize,
}

impl Xhc {
    pub fn new(params: &Params) -> Self {
        Self { single_copy_min: params.coll_xhc_single_copy_min }
    }

    pub fn takes(&self, operation: &Operation<'_>) -> bool {
        op_of(operation).is_some()
    }

    /// The longest call of this kind that needs neither a hierarchy nor a pipeline.
    pub fn most_for_flat(&self, round: &Round<'_>, operation: &Operation<'_>) -> Option<usize> {
        let setting = round.plan().xhc(op_of(operation)?);
        let most = (setting.cico_max * if round.size() == 2 { PAIR_FACTOR } else { 1 }).min(STAGE_BYTES);
        setting.hierarchy.is_flat().then_some(most)
    }

    /// Returns whether it has served the call.
    pub async fn run(&self, round: &Round<'_>, operation: &Operation<'_>) -> bool {
        let Some(op) = op_of(operation) else { return false };
        let setting = round.plan().xhc(op);
        let job = |root| Job { round, operation, setting, hierarchy: &setting.hierarchy, root, grain: None };
        let is_served = match operation {
            Operation::Bcast { buffer, root } => self.bcast(job(*root), buffer).await,
            Operation::Reduce { reduction, root } => reduce(job(*root), reduction).await,
            Operation::Allreduce(reduction) => reduce(job(0), reduction).await,
            _ => {
                job(0).observe("tree");
                tree::barrier(job(0)).await;
                true
            }
        };
        // These end only once all have begun, so the next call need not ask who has left the last.
        if is_served && matches!(op, Op::Barrier | Op::Allreduce) && !round.call().has_failed() {
            round.settle();
        }
        is_served
    }

    async fn bcast(&self, job: Job<'_>, buffer: &Buffer) -> bool {
        let is_small = buffer.len() <= job.setting.cico_max;
        if !(is_small && buffer.len() <= NOTE_BYTES || job.round.has_stage()) {
            return false;
        }
        if is_small {
            job.observe("tree");
            tree::bcast(job, buffer).await;
        } else {
            pipeline::bcast(job, buffer, self.single_copy_min).await;
        }
        true
    }
}

/// Reduce and allreduce. Declines if there is no stage, or if it is too small for a few elements.
async fn reduce(job: Job<'_>, reduction: &AnyReduction<'_>) -> bool {
    let folder = Folder::new(job.round.call(), reduction);
    let loses_order = !job.hierarchy.is_in_rank_order() && !folder.input.is_commutative();
    let one_level = (loses_order || job.hierarchy.depth() > slices::MOST_LEVELS)
        .then(|| job.round.kept(|| Hierarchy::flat(job.round.size())));
    let job = Job { hierarchy: one_level.as_deref().unwrap_or(job.hierarchy), ..job };
    let len = folder.input.bytes();
    let is_small = len <= job.setting.cico_max;
    if !(is_small && tree::room_for_reduction(job, len) <= NOTE_BYTES || job.round.has_stage()) {
        return false;
    }
    let grain = folder.element_bytes << 1 | usize::from(folder.input.is_commutative());
    let job = if is_small { job } else { job.with_grain(grain) };
    if is_small {
        job.observe("tree");
        tree::reduce(job, folder).await;
    } else if let Some(ring) = Ring::new(job, folder) {
        job.observe("ring");
        ring.run().await;
    } else if let Some(slices) = Slices::new(job, folder) {
        job.observe("slices");
        slices.run().await;
    } else {
        return false;
    }
    true
}

fn op_of(operation: &Operation<'_>) -> Option<Op> {
    match operation {
        Operation::Barrier => Some(Op::Barrier),
        Operation::Bcast { .. } => Some(Op::Bcast),
        Operation::Reduce { .. } => Some(Op::Reduce),
        Operation::Allreduce(_) => Some(Op::Allreduce),
        _ => None,
    }
}

/// # Safety
/// As for `copy_nonoverlapping`.
unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { Buffer::bytes(to, len).unpack(0, from, len) }
}
