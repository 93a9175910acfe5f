//! Alltoall of small blocks in two levels: one message for each pair of nodes, instead of one for each pair of ranks.

use std::ops::Range;

use super::Levels;
use crate::components::operation::Layout;
use crate::scratch::Scratch;
use crate::{Alltoall, Gather, Root, Scatter, Uneven};

impl Levels<'_> {
    /// A rank's *row* is its blocks in order of places. A leader gets its node's rows, and regroups them by node.
    pub(super) async fn alltoall(&self, send: Layout<'_>, receive: Layout<'_>) {
        let (hierarchy, size, len) = (self.hierarchy, self.call.size(), receive.total(1));
        let mates = if self.is_leader() { self.mates() } else { 1 };
        let rows = self.call.scratch(mates * size * len);
        let spare = self.call.scratch(if self.is_leader() { mates * size * len } else { 0 });
        let blocks =
            |scratch: &Scratch<'_>, first: usize, count: usize| scratch.part(first * len..(first + count) * len);
        let of_node = || {
            let all = self.is_leader().then(|| (0..mates).map(|mate| blocks(&rows, mate * size, size)).collect());
            Gather::<Uneven> { own: all.is_none().then(|| rows.whole()), all, root: Root::Rank(0) }
        };

        (0..size).for_each(|place| self.call.copy(&send.block(hierarchy.rank_at(place)), &blocks(&rows, place, 1)));
        self.within(of_node()).await;
        if self.is_leader() {
            let nodes = || (0..hierarchy.node_count()).map(|node| hierarchy.places_on(node));
            let by_node = |scratch| nodes().map(|on| blocks(scratch, on.start * mates, on.len() * mates)).collect();
            for (Range { start, end }, mate) in nodes().flat_map(|on| (0..mates).map(move |mate| (on.clone(), mate))) {
                let count = end - start;
                blocks(&rows, mate * size + start, count).copy_to(&blocks(&spare, start * mates + mate * count, count));
            }
            self.between(Alltoall::<Uneven> { send: Some(by_node(&spare)), receive: by_node(&rows) }).await;
            // What has arrived is ordered by sender, and then by receiver.
            for (place, mate) in (0..size).flat_map(|place| (0..mates).map(move |mate| (place, mate))) {
                blocks(&rows, place * mates + mate, 1).copy_to(&blocks(&spare, mate * size + place, 1));
            }
            spare.whole().copy_to(&rows.whole());
        }
        self.within(Scatter(of_node())).await;
        (0..size).for_each(|place| blocks(&rows, place, 1).copy_to(&receive.block(hierarchy.rank_at(place))));
    }
}
