//! A gather, scatter, allgather or alltoall as the blocks that one rank offers and takes.

use tutti_datatype::Buffer;

use crate::board::Round;
use crate::components::operation::{Layout, Operation, Rooted};

pub struct Trade<'a> {
    pub outgoing: Side<'a>,
    pub incoming: Side<'a>,
    /// This rank's block for itself, and where that goes.
    pub own: Option<(Buffer, Buffer)>,
    /// Whether each taker gets a block of its own from a rank that offers.
    pub is_personal: bool,
    /// Whether the incoming blocks replace the outgoing ones.
    pub overwrites: bool,
    pub is_even: bool,
}

/// The blocks that go to the other ranks, or come from them.
pub enum Side<'a> {
    Nobody,
    Root(usize, &'a Buffer),
    Same(Buffer),
    Each(Layout<'a>),
}

impl<'a> Trade<'a> {
    /// `None` if the call has failed.
    #[inline]
    pub fn of(round: &Round<'_>, operation: &Operation<'a>) -> Option<Self> {
        let rank = round.rank();
        let sides = |&Rooted { own, all, root, .. }: &Rooted<'a>| match all {
            Some(all) => (Side::Nobody, Side::Each(all), own.map(|own| (own.clone(), all.block(rank)))),
            None => (own.map_or(Side::Nobody, |own| Side::Root(root, own)), Side::Nobody, None),
        };
        let ((outgoing, incoming, own), is_even) = match *operation {
            Operation::Allgather { send, receive } => {
                let outgoing = Side::Same(send.cloned().unwrap_or_else(|| receive.block(rank)));
                let own = send.map(|send| (send.clone(), receive.block(rank)));
                ((outgoing, Side::Each(receive), own), receive.even_len().is_some())
            }
            Operation::Alltoall { send, receive } => {
                let own = send.map(|send| (send.block(rank), receive.block(rank)));
                ((Side::Each(send.unwrap_or(receive)), Side::Each(receive), own), receive.even_len().is_some())
            }
            Operation::Gather(ref rooted) => (sides(rooted), rooted.is_even),
            Operation::Scatter(ref rooted) => {
                let (incoming, outgoing, own) = sides(rooted);
                ((outgoing, incoming, own.map(|(to, from)| (from, to))), rooted.is_even)
            }
            _ => unreachable!("other calls trade no blocks"),
        };
        if let (true, Side::Same(_) | Side::Each(_), Side::Each(_), Some((from, to))) =
            (is_even, &outgoing, &incoming, &own)
        {
            require_len(round, from.len(), to.len())?;
        }
        let overwrites = matches!(operation, Operation::Alltoall { send: None, .. });
        Some(Self { outgoing, incoming, own, is_personal: is_personal(operation), overwrites, is_even })
    }

    /// How many blocks a rank offers, if it offers any.
    #[inline]
    pub fn blocks_per_offer(&self, round: &Round<'_>) -> usize {
        if self.is_personal { round.size() - 1 } else { 1 }
    }

    /// Which of the blocks that `source` offers is for `taker`.
    #[inline]
    pub fn index(&self, round: &Round<'_>, source: usize, taker: usize) -> usize {
        if self.is_personal { round.index_of(source, taker) } else { 0 }
    }

    /// The block at `index` among those that this rank offers.
    #[inline]
    pub fn offered(&self, round: &Round<'_>, index: usize) -> Buffer {
        match self.outgoing {
            Side::Root(_, block) => block.clone(),
            _ => self.outgoing.block(round.call().ahead(index + 1)),
        }
    }
}

impl Side<'_> {
    #[inline]
    pub fn block(&self, rank: usize) -> Buffer {
        match self {
            Self::Root(root, block) if rank == *root => Buffer::clone(block),
            Self::Nobody | Self::Root(..) => Buffer::empty(),
            Self::Same(block) => block.clone(),
            Self::Each(blocks) => blocks.block(rank),
        }
    }

    /// The other ranks whose blocks are not empty, in the hierarchy's order from this rank on. So its own group comes
    /// early, and no two ranks start on the same one.
    #[inline]
    pub fn partners(&self, round: &Round<'_>) -> impl Iterator<Item = (usize, Buffer)> {
        let (hierarchy, size) = (&round.plan().acoll().hierarchy, round.size());
        let next = hierarchy.place_of(round.rank()) + 1;
        let places = match *self {
            Self::Nobody => 0..0,
            Self::Root(root, _) => hierarchy.place_of(root)..hierarchy.place_of(root) + 1,
            Self::Same(_) | Self::Each(_) => next..next + size - 1,
        };
        let ranks = places.map(move |place| hierarchy.rank_at(place.checked_sub(size).unwrap_or(place)));
        ranks.map(|rank| (rank, self.block(rank))).filter(|(_, block)| !block.is_empty())
    }
}

#[inline(always)]
pub fn is_personal(operation: &Operation<'_>) -> bool {
    matches!(operation, Operation::Alltoall { .. } | Operation::Scatter(_))
}

/// Fails the call on all ranks unless this one's blocks have the length that it has posted.
#[inline(always)]
pub fn require_len(round: &Round<'_>, sent: usize, expected: usize) -> Option<()> {
    if sent != expected {
        round.call().fail_by_length(round.rank(), sent, expected);
    }
    (sent == expected).then_some(())
}

/// Fails the call here alone if this rank's block for itself does not fit. It must have done its part.
#[inline(always)]
pub fn check_own(round: &Round<'_>, sent: usize, expected: usize, is_even: bool) -> Option<()> {
    if sent == expected || (sent < expected && !is_even) {
        return Some(());
    }
    round.absolve();
    require_len(round, sent, expected)
}
