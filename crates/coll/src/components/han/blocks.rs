//! Gather, scatter and allgather in two levels. A segment is a slice of every rank's block, packed in order of places.

use std::ops::Range;

use tutti_datatype::{Basic, Buffer, Datatype};

use super::Levels;
use super::hierarchy::{Hierarchy, starts_of};
use super::pipeline::Segments;
use super::vectors::{pack, unpack};
use crate::components::operation::{Layout, Rooted};
use crate::scratch::Scratch;
use crate::selection::KIB;
use crate::{Allgather, Even, Gather, Root, Scatter, Uneven};

/// With many ranks, a segment grows so that slices stay worth a message.
const LEAST_SLICE_BYTES: usize = 4 * KIB;

/// Room for the segments under way, of the blocks that pass through this rank.
struct Stage<'a> {
    hierarchy: &'a Hierarchy,
    /// The slices of the longest block.
    segments: Segments,
    held: Range<usize>,
    lengths: Vec<usize>,
    slot_bytes: usize,
    scratch: Scratch<'a>,
}

/// One segment's room.
struct Slot<'a> {
    stage: &'a Stage<'a>,
    /// Where the slices start within their blocks.
    offset: usize,
    base: usize,
    starts: Vec<usize>,
}

impl<'a> Levels<'a> {
    pub(super) async fn gather(&self, rooted: &Rooted<'_>) {
        let (stage, (root_node, root_seat)) = (self.rooted_stage(rooted), self.hierarchy.locate(rooted.root));
        let (rank, own) = (self.call.rank(), rooted.all.map(|all| all.block(rooted.root)).or(rooted.own.cloned()));
        if let (Some(sent), Some(all)) = (rooted.own, rooted.all) {
            self.call.copy(sent, &all.block(rank));
        }
        let up = async |levels: Levels<'a>, index| {
            let slot = stage.slot(index);
            own.iter().for_each(|own| slot.pack(rank, own));
            levels.within(slot.of_node(&levels)).await;
        };
        let across = async |levels: Levels<'a>, index| match stage.slot(index) {
            slot if self.hierarchy.is_uniform() => levels.between(slot.of_equal_nodes(root_node)).await,
            slot => levels.between(slot.of_nodes(root_node)).await,
        };
        let down = async |levels: Levels<'a>, index| {
            let slot = stage.slot(index);
            if stage.holds_all() {
                levels.hand_over(0, root_seat, &slot.whole()).await;
            }
            rooted.all.iter().for_each(|all| self.call.others().for_each(|it| slot.unpack(it, &all.block(it))));
        };
        self.pipeline(stage.segments, up, across, down).await;
    }

    pub(super) async fn scatter(&self, rooted: &Rooted<'_>) {
        let (stage, (root_node, root_seat)) = (self.rooted_stage(rooted), self.hierarchy.locate(rooted.root));
        let up = async |levels: Levels<'a>, index| {
            let slot = stage.slot(index);
            rooted.all.iter().for_each(|all| (0..self.call.size()).for_each(|it| slot.pack(it, &all.block(it))));
            if stage.holds_all() {
                levels.hand_over(root_seat, 0, &slot.whole()).await;
            }
        };
        let across = async |levels: Levels<'a>, index| match stage.slot(index) {
            slot if self.hierarchy.is_uniform() => levels.between(Scatter(slot.of_equal_nodes(root_node))).await,
            slot => levels.between(Scatter(slot.of_nodes(root_node))).await,
        };
        let down = async |levels: Levels<'a>, index| {
            let slot = stage.slot(index);
            levels.within(Scatter(slot.of_node(&levels))).await;
            if let (Some(own), None) = (rooted.own, rooted.all) {
                slot.unpack(self.call.rank(), own);
            }
        };
        self.pipeline(stage.segments, up, across, down).await;
        if let (Some(own), Some(all)) = (rooted.own, rooted.all) {
            self.call.copy(&all.block(rooted.root), own);
        }
    }

    pub(super) async fn allgather(&self, send: Option<&Buffer>, receive: Layout<'_>) {
        let (rank, size) = (self.call.rank(), self.call.size());
        send.iter().for_each(|send| self.call.copy(send, &receive.block(rank)));
        let stage = self.stage(0..size, |rank| receive.block(rank).len());
        let up = async |levels: Levels<'a>, index| {
            let slot = stage.slot(index);
            slot.pack(rank, &receive.block(rank));
            levels.within(slot.of_node(&levels)).await;
        };
        let across = async |levels: Levels<'a>, index| {
            levels.between(Allgather { send: None, receive: stage.slot(index).by_node() }).await;
        };
        let down = async |levels: Levels<'a>, index| {
            let slot = stage.slot(index);
            levels.bcast_within(slot.whole(), 0).await;
            self.call.others().for_each(|rank| slot.unpack(rank, &receive.block(rank)));
        };
        self.pipeline(stage.segments, up, across, down).await;
    }

    /// The root and its leader hold every block, other leaders their node's, and other ranks their own.
    fn rooted_stage(&self, rooted: &Rooted<'_>) -> Stage<'a> {
        let (hierarchy, len) = (self.hierarchy, rooted.even_len().unwrap_or(0));
        let (is_home, place) =
            (hierarchy.locate(rooted.root).0 == hierarchy.node, hierarchy.place_of(self.call.rank()));
        let held = match self.is_leader() {
            is_leader if rooted.all.is_some() || (is_leader && is_home) => 0..hierarchy.size(),
            true => hierarchy.places_on(hierarchy.node),
            false => place..place + 1,
        };
        self.stage(held, |_| len)
    }

    /// One of the `held` blocks must be as long as any.
    fn stage(&self, held: Range<usize>, len_of: impl Fn(usize) -> usize) -> Stage<'a> {
        let (hierarchy, limit) = (self.hierarchy, self.han.segment_bytes);
        let lengths: Vec<_> = held.clone().map(|place| len_of(hierarchy.rank_at(place))).collect();
        let step = (limit / hierarchy.size()).max(limit.min(LEAST_SLICE_BYTES));
        let segments = Segments { len: lengths.iter().copied().max().unwrap_or(0), step };
        let slot_bytes = lengths.iter().map(|&len| len.min(step)).sum();
        let scratch = self.call.scratch(segments.slots() * slot_bytes);
        Stage { hierarchy, segments, held, lengths, slot_bytes, scratch }
    }
}

impl Stage<'_> {
    fn holds_all(&self) -> bool {
        self.held.len() == self.hierarchy.size()
    }

    fn slot(&self, index: usize) -> Slot<'_> {
        let starts = starts_of(self.lengths.iter().map(|&len| Segments { len, ..self.segments }.get(index).len()));
        let (offset, base) = (self.segments.get(index).start, Segments::slot_of(index) * self.slot_bytes);
        Slot { stage: self, offset, base, starts }
    }
}

impl Slot<'_> {
    fn at(&self, places: Range<usize>) -> Buffer {
        let start = |place: usize| self.base + self.starts[place - self.stage.held.start];
        self.stage.scratch.part(start(places.start)..start(places.end))
    }

    fn whole(&self) -> Buffer {
        self.at(self.stage.held.clone())
    }

    fn of_rank(&self, rank: usize) -> Buffer {
        let place = self.stage.hierarchy.place_of(rank);
        self.at(place..place + 1)
    }

    fn pack(&self, rank: usize, block: &Buffer) {
        pack(block, self.offset, &self.of_rank(rank));
    }

    fn unpack(&self, rank: usize, block: &Buffer) {
        unpack(&self.of_rank(rank), block, self.offset);
    }

    fn by_node(&self) -> Uneven {
        let hierarchy = self.stage.hierarchy;
        (0..hierarchy.node_count()).map(|node| self.at(hierarchy.places_on(node))).collect()
    }

    /// The arguments for moving this node's slices to or from its leader.
    fn of_node(&self, levels: &Levels<'_>) -> Gather<Uneven> {
        let places = levels.hierarchy.places_on(levels.hierarchy.node);
        let all = levels.is_leader().then(|| places.map(|place| self.at(place..place + 1)).collect());
        Gather { own: all.is_none().then(|| self.of_rank(levels.call.rank())), all, root: Root::Rank(0) }
    }

    /// The arguments for moving each node's slices to or from the root's leader.
    fn of_nodes(&self, root_node: usize) -> Gather<Uneven> {
        self.among_leaders(root_node, || self.by_node())
    }

    /// The same with blocks of one length, which lets the level use a tree.
    fn of_equal_nodes(&self, root_node: usize) -> Gather<Even> {
        let (address, bytes) = (self.stage.scratch.address().wrapping_add(self.base), Datatype::basic(Basic::Byte));
        // SAFETY: the root's leader holds every node's slices, back to back and equally long.
        self.among_leaders(root_node, || unsafe {
            Even::new(address, self.at(self.stage.hierarchy.places_on(0)).len(), bytes)
        })
    }

    fn among_leaders<B>(&self, root_node: usize, blocks: impl FnOnce() -> B) -> Gather<B> {
        let all = (self.stage.hierarchy.node == root_node).then(blocks);
        Gather { own: all.is_none().then(|| self.whole()), all, root: Root::Rank(root_node) }
    }
}
