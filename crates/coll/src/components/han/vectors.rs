//! Broadcast, reduce and allreduce in two levels.

use tutti_datatype::Buffer;

use super::Levels;
use super::pipeline::Segments;
use crate::components::operation::AnyReduction;
use crate::{Allreduce, Bcast, Reduce, Root};

impl<'a> Levels<'a> {
    /// The root serves its own node first. Ranks may differ in datatype, so segments are cut from the packed form.
    pub(super) async fn bcast(&self, buffer: &Buffer, root: usize) {
        let (root_node, root_seat) = self.hierarchy.locate(root);
        let (is_home, is_root) = (root_node == self.hierarchy.node, root == self.call.rank());
        let segments = Segments { len: buffer.len(), step: self.han.segment_bytes };
        let is_staged = segments.count() > 1 && buffer.contiguous().is_none();
        let stage = self.call.scratch(if is_staged { segments.slots() * segments.step } else { 0 });
        let piece = |index| {
            let (range, at) = (segments.get(index), Segments::slot_of(index) * segments.step);
            match buffer.contiguous() {
                // SAFETY: a segment lies within the buffer's bytes.
                Some(address) => unsafe { Buffer::bytes(address.add(range.start), range.len()) },
                None if is_staged => stage.part(at..at + range.len()),
                None => buffer.clone(),
            }
        };
        let up = async |levels: Levels<'a>, index| {
            if is_staged && is_root {
                pack(buffer, segments.get(index).start, &piece(index));
            }
            if is_home {
                levels.bcast_within(piece(index), root_seat).await;
            }
        };
        let across = async |levels: Levels<'a>, index| {
            levels.between(Bcast { buffer: piece(index), root: Root::Rank(root_node) }).await;
        };
        let down = async |levels: Levels<'a>, index| {
            if !is_home {
                levels.bcast_within(piece(index), 0).await;
            }
            if is_staged && !is_root {
                unpack(&piece(index), buffer, segments.get(index).start);
            }
        };
        self.pipeline(segments, up, across, down).await;
    }

    pub(super) async fn reduce(&self, reduction: &AnyReduction<'_>, root: usize) {
        let (input, output, segments) = (reduction.input(), reduction.output(), self.segments_of(reduction));
        let (root_node, root_seat) = self.hierarchy.locate(root);
        let is_root = root == self.call.rank();
        let slots = if self.is_leader() && !is_root { segments.slots() } else { 0 };
        let slots = input.slots(&self.call, slots, segments.longest());
        let partial = |index| match segments.get(index) {
            range if is_root => output.part(range),
            range => slots.get(Segments::slot_of(index), range.len()),
        };
        let up = async |levels: Levels<'a>, index| {
            let reduction = Some(input.part(segments.get(index)).reduced_into(partial(index)));
            levels.within(Reduce { reduction, root: Root::Rank(0) }).await;
        };
        let across = async |levels: Levels<'a>, index| {
            let reduction = Some(partial(index).reduced_into(partial(index)));
            levels.between(Reduce { reduction, root: Root::Rank(root_node) }).await;
        };
        let down = async |levels: Levels<'a>, index| {
            if root_node == self.hierarchy.node {
                levels.hand_over(0, root_seat, &partial(index).buffer()).await;
            }
        };
        self.pipeline(segments, up, across, down).await;
    }

    pub(super) async fn allreduce(&self, reduction: &AnyReduction<'_>) {
        let segments = self.segments_of(reduction);
        let input = |index| reduction.input().part(segments.get(index));
        let output = |index| reduction.output().part(segments.get(index));
        let up = async |levels: Levels<'a>, index| {
            if self.mates() > 1 {
                let reduction = Some(input(index).reduced_into(output(index)));
                levels.within(Reduce { reduction, root: Root::Rank(0) }).await;
            }
        };
        let across = async |levels: Levels<'a>, index| {
            let ours = if self.mates() > 1 { output(index) } else { input(index) };
            levels.between(Allreduce(ours.reduced_into(output(index)))).await;
        };
        let down = async |levels: Levels<'a>, index| levels.bcast_within(output(index).buffer(), 0).await;
        self.pipeline(segments, up, across, down).await;
    }

    fn segments_of(&self, reduction: &AnyReduction<'_>) -> Segments {
        Segments { len: reduction.input().count, step: (self.han.segment_bytes / reduction.datatype().size()).max(1) }
    }
}

/// Fills `piece`, which is scratch, with the packed bytes of `buffer` from `offset` on.
pub fn pack(buffer: &Buffer, offset: usize, piece: &Buffer) {
    if let Some(address) = bytes_of(piece, buffer, offset) {
        // SAFETY: the range has been checked, and scratch is apart from the program's memory.
        unsafe { buffer.pack(offset, address, piece.len()) }
    }
}

pub fn unpack(piece: &Buffer, buffer: &Buffer, offset: usize) {
    if let Some(address) = bytes_of(piece, buffer, offset) {
        // SAFETY: the range has been checked, and scratch is apart from the program's memory.
        unsafe { buffer.unpack(offset, address, piece.len()) }
    }
}

fn bytes_of(piece: &Buffer, buffer: &Buffer, offset: usize) -> Option<*mut u8> {
    assert!(piece.is_empty() || offset + piece.len() <= buffer.len());
    piece.contiguous().filter(|_| !piece.is_empty())
}
