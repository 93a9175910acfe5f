//! Gather and scatter, which mirror each other.

use std::ops::Range;
use std::ptr;

use tutti_datatype::Buffer;
use tutti_params::GatherAlgorithm as Method;

use super::patterns::{fan_in, fan_out};
use super::{Collective, Root};
use crate::blocks::address_or;
use crate::call::Batch;
use crate::components::operation::{Operation, Rooted};
use crate::scratch::Scratch;
use crate::selection::{Algorithm, Forced, KIB, Rule};
use crate::tree::{Child, Tree};
use crate::{Blocks, Call, Shortcut};

pub struct Gather<B> {
    /// This rank's block; `None` where it is in place, or has none.
    pub own: Option<Buffer>,
    /// Present at the root only.
    pub all: Option<B>,
    pub root: Root,
}

/// The same arguments as [`Gather`], with the data flowing from the root.
pub struct Scatter<B>(pub Gather<B>);

impl Algorithm for Method {
    const OPERATION: &str = "gather or scatter";
    const RULES: &[Rule<Self>] = &[
        Rule::prefer(Self::Linear).up_to_ranks(16),
        Rule::prefer(Self::Linear).when_crowded(),
        Rule::prefer(Self::Binomial).up_to_bytes(KIB),
    ];
    const OTHERWISE: Self = Self::Linear;

    #[inline]
    fn forced(by: &Forced) -> Option<Self> {
        by.gather
    }
}

impl<B: Blocks> Collective for Gather<B> {
    const EXACT: bool = B::EVEN;

    async fn run(&self, call: &Call<'_>) {
        if let Some((root, len)) = self.by_tree(call) {
            return Box::pin(self.gather_binomial(call, root, len)).await;
        }
        match (&self.all, &self.own, self.root) {
            (Some(all), own, _) => {
                fan_in(call, senders(call), |rank| all.block(rank)).await;
                own.iter().for_each(|own| call.copy(own, &all.block(call.rank())));
            }
            (None, Some(own), Root::Rank(root)) if !own.is_empty() => call.send(root, own).await,
            _ => {}
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        self.rooted().map(Operation::Gather)
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        let (own, all, len) = self.plain()?;
        // SAFETY: the buffers are valid memory where they are significant.
        unsafe { shortcut.gather(own, all, len, self.root.rank()?) }
    }
}

impl<B: Blocks> Collective for Scatter<B> {
    const EXACT: bool = B::EVEN;

    async fn run(&self, call: &Call<'_>) {
        let Self(arguments) = self;
        if let Some((root, len)) = arguments.by_tree(call) {
            return Box::pin(arguments.scatter_binomial(call, root, len)).await;
        }
        match (&arguments.all, &arguments.own, arguments.root) {
            (Some(all), own, _) => {
                fan_out(call, senders(call), |rank| all.block(rank)).await;
                own.iter().for_each(|own| call.copy(&all.block(call.rank()), own));
            }
            (None, Some(own), Root::Rank(root)) if !own.is_empty() => call.receive(root, own).await,
            _ => {}
        }
    }

    fn operation(&self) -> Option<Operation<'_>> {
        self.0.rooted().map(Operation::Scatter)
    }

    #[inline(always)]
    fn attempt(&self, shortcut: Shortcut<'_>) -> Option<()> {
        let (own, all, len) = self.0.plain()?;
        // SAFETY: the buffers are valid memory where they are significant.
        unsafe { shortcut.scatter(all, own, len, self.0.root.rank()?) }
    }
}

/// The ranks that the root deals with.
fn senders(call: &Call<'_>) -> impl Iterator<Item = usize> {
    (0..call.size()).filter(|&rank| call.is_inter() || rank != call.rank())
}

impl<B: Blocks> Gather<B> {
    fn rooted(&self) -> Option<Rooted<'_>> {
        let (own, all) = (self.own.as_ref(), self.all.as_ref().map(B::layout));
        Some(Rooted { own, all, root: self.root.rank()?, is_even: B::EVEN })
    }

    /// The addresses of this rank's block and of all, and a block's length, if they are even and plain bytes.
    #[inline(always)]
    fn plain(&self) -> Option<(*mut u8, *mut u8, usize)> {
        let own = self.own.as_ref();
        let Some(all) = &self.all else {
            return Some((own.filter(|_| B::EVEN)?.contiguous()?, ptr::null_mut(), own?.len()));
        };
        let (all, len) = all.plain()?;
        Some((address_or(own, all.wrapping_add(self.root.rank()? * len), len)?, all, len))
    }

    /// The root and the length of a block, if a tree is to be used. Inner ranks must know all lengths for that.
    #[inline]
    fn by_tree(&self, call: &Call<'_>) -> Option<(usize, usize)> {
        let Root::Rank(root) = self.root else { return None };
        if !B::EVEN || call.is_inter() {
            return None;
        }
        let len = self.all.as_ref().map(|all| all.total(1)).or(self.own.as_ref().map(Buffer::len))?;
        (len > 0 && call.choose::<Method>(len, true) == Method::Binomial).then_some((root, len))
    }

    /// log p rounds, at the price of copying blocks through inner ranks.
    async fn gather_binomial(&self, call: &Call<'_>, root: usize, len: usize) {
        let subtree = Subtree::new(call, root, len);
        let receive = |child: &Child| call.start_receive(child.rank, &subtree.blocks(child.ranks.clone()));
        let mut receives: Batch = subtree.tree.children.iter().map(receive).collect();
        self.own.iter().for_each(|own| call.copy(own, &subtree.block(call.rank())));
        call.complete_all(&mut receives).await;
        if let Some(parent) = subtree.tree.parent {
            call.send(parent, &subtree.packed.whole()).await;
        } else if let Some(all) = &self.all {
            self.moved(call).for_each(|rank| subtree.block(rank).copy_to(&all.block(rank)));
        }
    }

    async fn scatter_binomial(&self, call: &Call<'_>, root: usize, len: usize) {
        let (subtree, mut sends) = (Subtree::new(call, root, len), Batch::new());
        if let Some(parent) = subtree.tree.parent {
            call.receive(parent, &subtree.packed.whole()).await;
        } else if let Some(all) = &self.all {
            self.moved(call).for_each(|rank| all.block(rank).copy_to(&subtree.block(rank)));
        }
        for child in &subtree.tree.children {
            call.send_in(&mut sends, child.rank, &subtree.blocks(child.ranks.clone()));
        }
        self.own.iter().for_each(|own| call.copy(&subtree.block(call.rank()), own));
        call.complete_all(&mut sends).await;
    }

    /// The ranks whose blocks the root copies: all but one that is in place.
    fn moved(&self, call: &Call<'_>) -> impl Iterator<Item = usize> {
        (0..call.size()).filter(|&rank| rank != call.rank() || self.own.is_some())
    }
}

/// The packed blocks of this rank and of all below it in a binomial tree.
struct Subtree<'a> {
    tree: Tree,
    packed: Scratch<'a>,
    len: usize,
}

impl<'a> Subtree<'a> {
    fn new(call: &Call<'a>, root: usize, len: usize) -> Self {
        let tree = Tree::binomial(call.rank(), call.size(), root);
        Self { packed: call.scratch(tree.ranks.len() * len), tree, len }
    }

    fn blocks(&self, ranks: Range<usize>) -> Buffer {
        let offset = |rank| (rank - self.tree.ranks.start) * self.len;
        self.packed.part(offset(ranks.start)..offset(ranks.end))
    }

    fn block(&self, rank: usize) -> Buffer {
        self.blocks(rank..rank + 1)
    }
}
