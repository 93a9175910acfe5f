//! `acoll`: the collectives that move blocks, straight through shared memory.

use tutti_params::Params;

use super::operation::Operation;
use crate::Call;
use crate::board::Round;

pub struct Acoll;

impl Acoll {
    pub fn new(_: &Params) -> Self {
        Self
    }

    pub fn takes(&self, _: &Call<'_>, _: &Operation<'_>) -> bool {
        false
    }

    pub async fn run(&self, _: &Round<'_>, _: &Operation<'_>) -> bool {
        false
    }
}
