//! `xhc`: barrier, broadcast, reduce and allreduce straight through shared memory.

use tutti_params::Params;

use super::operation::Operation;
use crate::Call;
use crate::board::Round;

pub struct Xhc;

impl Xhc {
    pub fn new(_: &Params) -> Self {
        Self
    }

    pub fn takes(&self, _: &Call<'_>, operation: &Operation<'_>) -> bool {
        matches!(
            operation,
            Operation::Barrier | Operation::Bcast { .. } | Operation::Reduce { .. } | Operation::Allreduce(_)
        )
    }

    pub fn most_for_flat(&self, _: &Round<'_>, _: &Operation<'_>) -> Option<usize> {
        Some(usize::MAX)
    }

    pub async fn run(&self, _: &Round<'_>, _: &Operation<'_>) -> bool {
        false
    }
}
