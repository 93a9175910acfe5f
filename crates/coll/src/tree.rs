//! Trees in which every subtree is a run of consecutive ranks, whatever the root.
//!
//! So partial results can be combined in rank order, and gathered blocks need no rotation.

use std::ops::Range;

use smallvec::SmallVec;

/// One rank's place in a tree.
pub(crate) struct Tree {
    pub parent: Option<usize>,
    /// This rank and all below it.
    pub ranks: Range<usize>,
    /// Each subtree adjoins the run made by this rank and the subtrees listed after it.
    pub children: SmallVec<[Child; 6]>,
}

pub(crate) struct Child {
    pub rank: usize,
    pub ranks: Range<usize>,
}

impl Tree {
    /// The fewest rounds: the ranks that have the data double in each. The largest subtree comes first.
    pub fn binomial(rank: usize, size: usize, root: usize) -> Self {
        let mut tree = Self { parent: None, ranks: 0..size, children: SmallVec::new() };
        let (mut run, mut leader) = (0..size, root);
        while run.len() > 1 {
            let middle = run.start + run.len() / 2;
            let (low, high) = (run.start..middle, middle..run.end);
            let (kept, given) = if leader < middle { (low, high) } else { (high, low) };
            if given.contains(&rank) {
                (tree.parent, tree.ranks) = (Some(leader), given.clone());
                (leader, run) = (given.start, given);
            } else {
                if leader == rank {
                    tree.children.push(Child { rank: given.start, ranks: given });
                }
                run = kept;
            }
        }
        tree
    }

    /// At most two children, which is what a pipeline wants: no rank handles a segment more than three times.
    pub fn binary(rank: usize, size: usize, root: usize) -> Self {
        let (mut parent, mut ranks, mut leader) = (None, 0..size, root);
        let child = |ranks: Range<usize>| Child { rank: ranks.start + ranks.len() / 2, ranks };
        loop {
            let (low, high) = (child(ranks.start..leader), child(leader + 1..ranks.end));
            if leader == rank {
                let children = [low, high].into_iter().filter(|child| !child.ranks.is_empty()).collect();
                return Self { parent, ranks, children };
            }
            parent = Some(leader);
            Child { rank: leader, ranks } = if rank < leader { low } else { high };
        }
    }
}
