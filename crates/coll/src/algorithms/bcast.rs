//! Broadcast.

use std::ops::Range;

use tutti_datatype::Buffer;
use tutti_params::BcastAlgorithm as Method;

use super::patterns::{circulate, fan_out};
use super::{Collective, Root, segments, share, share_of};
use crate::Call;
use crate::board::Shortcut;
use crate::call::Batch;
use crate::components::operation::Operation;
use crate::selection::{Algorithm, Forced, KIB, Rule};
use crate::tree::Tree;

pub struct Bcast {
    pub buffer: Buffer,
    pub root: Root,
}

impl Algorithm for Method {
    const OPERATION: &str = "bcast";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::Linear).up_to_ranks(3),
        Rule::prefer(Self::Linear).up_to_ranks(8).up_to_bytes(KIB),
        Rule::prefer(Self::Linear).when_crowded(),
        Rule::prefer(Self::Binomial).up_to_bytes(512 * KIB),
        Rule::prefer(Self::ScatterAllgather).up_to_ranks(32),
    ];
    const OTHERWISE: Self = Self::Pipeline;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.bcast
    }
}

impl Collective for Bcast {
    #[inline]
    async fn run(&self, call: &Call<'_>) {
        match self.root {
            _ if self.buffer.is_empty() => {}
            Root::Rank(root) if !call.is_inter() => within_group(call, &self.buffer, root).await,
            _ => Box::pin(self.between_groups(call)).await,
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        Some(Operation::Bcast { buffer: &self.buffer, root: self.root.rank()? })
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        // SAFETY: a buffer is valid memory.
        unsafe { shortcut.bcast(self.buffer.contiguous()?, self.buffer.len(), self.root.rank()?) }
    }
}

impl Bcast {
    async fn between_groups(&self, call: &Call<'_>) {
        match self.root {
            Root::Here => call.send(0, &self.buffer).await,
            Root::Bystander => {}
            Root::Rank(root) => {
                if call.rank() == 0 {
                    call.receive(root, &self.buffer).await;
                }
                within_group(&call.local(), &self.buffer, 0).await;
            }
        }
    }
}

#[inline]
pub(super) async fn within_group(call: &Call<'_>, buffer: &Buffer, root: usize) {
    match call.choose(buffer.len(), true) {
        Method::Linear => linear(call, buffer, root).await,
        Method::Binomial => {
            let mut sends = Batch::new();
            relay(call, &Tree::binomial(call.rank(), call.size(), root), buffer, &mut sends).await;
            call.complete_all(&mut sends).await;
        }
        method => Box::pin(in_pieces(call, buffer, root, method)).await,
    }
}

/// One round; the root sends (p - 1) n.
#[inline]
pub(super) async fn linear(call: &Call<'_>, buffer: &Buffer, root: usize) {
    if call.rank() != root {
        call.receive(root, buffer).await;
    } else if call.size() == 2 {
        call.send(1 - root, buffer).await;
    } else {
        fan_out(call, call.others(), |_| buffer.clone()).await;
    }
}

/// Receives `buffer` from the parent while the earlier `sends` drain, then starts to pass it on.
async fn relay(call: &Call<'_>, tree: &Tree, buffer: &Buffer, sends: &mut Batch) {
    if let Some(parent) = tree.parent {
        call.receive(parent, buffer).await;
    }
    call.complete_all(sends).await;
    tree.children.iter().for_each(|child| call.send_in(sends, child.rank, buffer));
}

/// Ranks may describe the data with different datatypes, so pieces are cut from its packed form.
async fn in_pieces(call: &Call<'_>, buffer: &Buffer, root: usize, method: Method) {
    let (len, dense) = (buffer.len(), buffer.contiguous());
    let packed = call.scratch(if dense.is_some() { 0 } else { len });
    if dense.is_none() && call.rank() == root {
        buffer.copy_to(&packed.whole());
    }
    let piece = |range: Range<usize>| match dense {
        // SAFETY: both algorithms ask only for ranges within the buffer's `len` bytes.
        Some(address) => unsafe { Buffer::bytes(address.add(range.start), range.len()) },
        None => packed.part(range),
    };
    if method == Method::Pipeline {
        pipeline(call, len, root, piece).await;
    } else {
        scatter_allgather(call, len, root, piece).await;
    }
    if dense.is_none() && call.rank() != root {
        packed.whole().copy_to(buffer);
    }
}

/// Segments flow down a binary tree: each rank sends at most 2 n, and all levels work at once.
async fn pipeline(call: &Call<'_>, len: usize, root: usize, piece: impl Fn(Range<usize>) -> Buffer) {
    let (tree, mut sends) = (Tree::binary(call.rank(), call.size(), root), Batch::new());
    for segment in segments(len, call.selection().segment_bytes) {
        relay(call, &tree, &piece(segment), &mut sends).await;
    }
    call.complete_all(&mut sends).await;
}

/// A binomial scatter and then a ring: log p + p rounds, and no rank sends more than 2 n.
async fn scatter_allgather(call: &Call<'_>, len: usize, root: usize, piece: impl Fn(Range<usize>) -> Buffer) {
    let (rank, size) = (call.rank(), call.size());
    let (tree, mut sends) = (Tree::binomial(rank, size, root), Batch::new());
    if let Some(parent) = tree.parent {
        call.receive(parent, &piece(share(len, size, tree.ranks.clone()))).await;
    }
    for child in &tree.children {
        call.send_in(&mut sends, child.rank, &piece(share(len, size, child.ranks.clone())));
    }
    call.complete_all(&mut sends).await;

    // The root has everything and its buffer may be read-only, so the ring is cut in front of it.
    let block = |owner| piece(share_of(len, size, owner));
    let (feeds, listens) = (call.ahead(1) != root, rank != root);
    if feeds && listens {
        return circulate(call, block).await;
    }
    for step in 1..size {
        if feeds {
            call.send(call.ahead(1), &block(call.behind(step - 1))).await;
        } else {
            call.receive(call.behind(1), &block(call.behind(step))).await;
        }
    }
}
