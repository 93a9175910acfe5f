//! Constructors for parts of multi-dimensional arrays.

use crate::{Block, Datatype, Overflow};

/// Which dimension varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last.
    C,
    /// The first.
    Fortran,
}

/// The indices `start..start + len` of a dimension of `size`.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub size: usize,
    pub start: usize,
    pub len: usize,
}

/// The indices of a dimension of `size` that one process gets when blocks are dealt out to `processes` in turn.
/// Block and undistributed dimensions are the cases with one round.
#[derive(Clone, Copy, Debug)]
pub struct Distributed {
    pub size: usize,
    /// At least 1.
    pub block: usize,
    pub processes: usize,
    /// Below `processes`.
    pub coordinate: usize,
}

impl Datatype {
    /// A box within an array. Its bounds are the whole array's.
    pub fn subarray(dimensions: &[Slice], order: Order, element: &Datatype) -> Result<Datatype, Overflow> {
        nest(dimensions, order, element, |&Slice { size, start, len }, row| {
            row.repeated(bytes(start, row)?, len, row.extent())?.resized(0, bytes(size, row)?)
        })
    }

    /// One process's share of a distributed array. Its bounds are the whole array's.
    pub fn darray(dimensions: &[Distributed], order: Order, element: &Datatype) -> Result<Datatype, Overflow> {
        nest(dimensions, order, element, |&Distributed { size, block, processes, coordinate }, row| {
            let start = block.saturating_mul(coordinate).min(size);
            let round = block.saturating_mul(processes).min(size.max(block));
            let (rounds, rest) = ((size - start) / round, (size - start) % round);
            let (whole, tail) = if rest >= block { (rounds + 1, 0) } else { (rounds, rest) };
            let blocks = Datatype::vector(whole, block, round as isize, row)?;
            let parts = [
                Block { len: 1, displacement: bytes(start, row)?, datatype: &blocks },
                Block { len: tail, displacement: bytes(size - rest, row)?, datatype: row },
            ];
            Datatype::structure(parts)?.resized(0, bytes(size, row)?)
        })
    }
}

/// Applies `select` to each dimension, from the fastest to the slowest.
fn nest<D>(
    dimensions: &[D],
    order: Order,
    element: &Datatype,
    select: impl Fn(&D, &Datatype) -> Result<Datatype, Overflow>,
) -> Result<Datatype, Overflow> {
    let widen = |row, dimension| select(dimension, &row);
    match order {
        Order::C => dimensions.iter().rev().try_fold(element.clone(), widen),
        Order::Fortran => dimensions.iter().try_fold(element.clone(), widen),
    }
}

fn bytes(rows: usize, row: &Datatype) -> Result<isize, Overflow> {
    isize::try_from(rows as i128 * row.extent() as i128).map_err(|_| Overflow)
}
