//! The neighbourhood collectives, which all come down to one exchange along the edges of a topology.

use smallvec::SmallVec;
use tutti_datatype::Buffer;

use super::Collective;
use crate::Call;
use crate::call::Batch;

/// Neighbours' ranks, each with its block. Several edges between two ranks match in the order of their lists.
pub type Edges = SmallVec<[(usize, Buffer); 6]>;

pub struct Neighbourhood {
    pub sends: Edges,
    pub receives: Edges,
}

impl Collective for Neighbourhood {
    const EXACT: bool = false;

    async fn run(&self, call: &Call<'_>) {
        let mut batch: Batch = self.receives.iter().map(|(from, block)| call.start_receive(*from, block)).collect();
        self.sends.iter().for_each(|(to, block)| call.send_in(&mut batch, *to, block));
        call.complete_all(&mut batch).await;
    }
}
