//! The hypercube that recursive doubling and halving run on, for any number of ranks.

use std::ops::Range;

use super::doublings;
use crate::reduction::Vector;
use crate::{Call, Combine};

/// The largest power of two of the ranks. The lowest ranks pair up, and the odd one of a pair stands for both, so
/// corners keep rank order.
#[derive(Clone, Copy)]
pub struct Cube {
    pub corners: usize,
    pairs: usize,
}

/// What a rank does about the cube.
#[derive(Clone, Copy)]
pub enum Role {
    /// Hands its operand to the next rank, which later hands back the result.
    Guest,
    Host {
        corner: usize,
    },
    Alone {
        corner: usize,
    },
}

impl Cube {
    #[inline]
    pub fn new(size: usize) -> Self {
        let corners = 1 << size.ilog2();
        Self { corners, pairs: size - corners }
    }

    #[inline]
    pub fn role(self, rank: usize) -> Role {
        match rank {
            _ if rank >= 2 * self.pairs => Role::Alone { corner: rank - self.pairs },
            _ if rank % 2 == 1 => Role::Host { corner: rank / 2 },
            _ => Role::Guest,
        }
    }

    #[inline]
    pub fn rank_at(self, corner: usize) -> usize {
        if corner < self.pairs { 2 * corner + 1 } else { corner + self.pairs }
    }

    /// The elements that `corner` is responsible for once it has met all corners closer than `distance`.
    pub fn part(self, count: usize, corner: usize, distance: usize) -> Range<usize> {
        doublings(distance).fold(0..count, |part, bit| {
            let middle = part.start + part.len() / 2;
            if corner & bit == 0 { part.start..middle } else { middle..part.end }
        })
    }

    /// Recursive halving: leaves `corner`'s part of the reduction in `out`, after log p rounds that move n in all.
    ///
    /// `incoming` must hold half of the elements, rounded up.
    pub async fn reduce_scatter<'a, C: Combine>(
        self,
        call: &Call<'a>,
        corner: usize,
        (mut own, out): (Vector<'a, C>, Vector<'a, C>),
        incoming: Vector<'a, C>,
    ) {
        if self.corners == 1 {
            out.copy_from(own);
        }
        for bit in doublings(self.corners) {
            let (partner, kept) = (self.rank_at(corner ^ bit), self.part(own.count, corner, 2 * bit));
            let given = own.part(self.part(own.count, corner ^ bit, 2 * bit));
            let incoming = incoming.part(0..kept.len());
            call.exchange(partner, &given.buffer(), partner, &incoming.buffer()).await;
            out.part(kept.clone()).merge(own.part(kept), incoming, corner & bit != 0);
            own = out;
        }
    }

    /// Recursive doubling: undoes the halving, so that every corner has all of `out`.
    pub async fn allgather<C: Combine>(self, call: &Call<'_>, corner: usize, out: Vector<'_, C>) {
        for bit in (0..self.corners.ilog2()).rev().map(|digit| 1 << digit) {
            let part = |corner| out.part(self.part(out.count, corner, 2 * bit)).buffer();
            let partner = self.rank_at(corner ^ bit);
            call.exchange(partner, &part(corner), partner, &part(corner ^ bit)).await;
        }
    }
}
