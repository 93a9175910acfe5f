//! Where each member's part of an allocated or shared window lies on the board.

use super::board::PAGE;

/// What one member asks for.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub(super) size: usize,
    /// A power of two.
    pub(super) alignment: usize,
}

pub(super) struct Placement {
    offsets: Vec<usize>,
    contiguous: bool,
    /// The first member that asks for any memory.
    first: usize,
    pub(super) end: usize,
}

impl Placement {
    /// Parts that need not be contiguous get pages of their own, so that they share no cache line and each lies on
    /// the NUMA node that first touches it. `None` if the total overflows.
    pub(super) fn new(start: usize, wishes: &[Wish], contiguous: bool) -> Option<Self> {
        let first = wishes.iter().position(|wish| wish.size > 0).unwrap_or(0);
        let (mut offsets, mut end) = (Vec::with_capacity(wishes.len()), start);
        for wish in wishes {
            offsets.push(end);
            end = end.checked_add(wish.size)?;
            if !contiguous {
                end = end.checked_add(wish.slack())?.checked_next_multiple_of(PAGE)?;
            }
        }
        if contiguous {
            end = end.checked_add(wishes[first].slack())?;
        }
        Some(Self { offsets, contiguous, first, end })
    }

    /// How far `rank`, whose mapping starts at `board`, wants its part moved. Mappings are only aligned to pages, so
    /// only that member can tell.
    pub(super) fn shift(&self, rank: usize, wish: Wish, board: usize) -> usize {
        (board + self.offsets[rank]).wrapping_neg() % wish.alignment
    }

    /// The offset of `rank`'s part, given every member's shift.
    pub(super) fn offset(&self, rank: usize, shift_of: impl Fn(usize) -> usize) -> usize {
        self.offsets[rank] + shift_of(if self.contiguous { self.first } else { rank })
    }
}

impl Wish {
    fn slack(self) -> usize {
        self.alignment.saturating_sub(PAGE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_aligned_and_stay_apart_wherever_the_board_is_mapped() {
        let wishes =
            [(0, 1), (5, 1 << 16), (PAGE + 1, 8), (3, 1 << 14)].map(|(size, alignment)| Wish { size, alignment });
        for (contiguous, board) in [true, false].into_iter().flat_map(|kind| (1..40).map(move |n| (kind, n * PAGE))) {
            let placement = Placement::new(PAGE, &wishes, contiguous).unwrap();
            let mut end = placement.offset(0, |rank| placement.shift(rank, wishes[rank], board));
            for (rank, wish) in wishes.iter().enumerate() {
                let offset = placement.offset(rank, |rank| placement.shift(rank, wishes[rank], board));
                assert!(if contiguous { offset == end } else { offset >= end });
                assert!((contiguous && rank != 1) || (board + offset).is_multiple_of(wish.alignment));
                end = offset + wish.size;
            }
            assert!(end <= placement.end);
        }
    }
}
