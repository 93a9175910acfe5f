//! Grids of processes, numbered in row-major order.

use crate::error::{Class, Error, Result};

#[derive(Clone, Debug)]
pub struct Cartesian {
    axes: Vec<Axis>,
    size: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub extent: usize,
    pub is_periodic: bool,
    /// How far apart the ranks of neighbours on this axis are.
    stride: usize,
}

impl Cartesian {
    /// Each axis is an extent and whether it is periodic. The grid may have up to `available` processes.
    pub fn new(axes: impl IntoIterator<Item = (i32, bool)>, available: usize) -> Result<Self> {
        let (extents, periods): (Vec<i32>, Vec<bool>) = axes.into_iter().unzip();
        if let Some(index) = extents.iter().position(|&extent| extent < 1) {
            let cause = format!("The argument dims[{index}] is {}. It must be at least 1.", extents[index]);
            return Err(Error::new(Class::Dims, cause));
        }
        if extents.iter().fold(1usize, |size, &extent| size.saturating_mul(extent as usize)) > available {
            let cause =
                format!("The argument dims is {extents:?}, more than the communicator's {available} processes.");
            return Err(Error::new(Class::Arg, cause));
        }
        let axes = extents.iter().zip(periods);
        Ok(Self::of(
            axes.map(|(&extent, is_periodic)| Axis { extent: extent as usize, is_periodic, stride: 0 }).collect(),
        ))
    }

    fn of(mut axes: Vec<Axis>) -> Self {
        let mut size = 1;
        for axis in axes.iter_mut().rev() {
            axis.stride = size;
            size *= axis.extent;
        }
        Self { axes, size }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    pub fn coordinates(&self, rank: usize) -> impl ExactSizeIterator<Item = usize> {
        self.axes.iter().map(move |axis| axis.coordinate(rank))
    }

    /// Coordinates wrap on periodic axes.
    pub fn rank_at(&self, coordinates: &[i32]) -> Result<usize> {
        let offsets = self.axes.iter().zip(coordinates).enumerate().map(|(index, (axis, &value))| {
            axis.offset(value.into()).ok_or_else(|| {
                let last = axis.extent - 1;
                let valid = format!("That dimension is not periodic, and goes from 0 to {last}");
                Error::new(Class::Arg, format!("The argument coords[{index}] is {value}. {valid}."))
            })
        });
        offsets.sum()
    }

    /// The ranks `distance` behind and ahead of `rank`, or `None` beyond an edge.
    pub fn shift(&self, rank: usize, direction: i32, distance: i32) -> Result<[Option<usize>; 2]> {
        let axis = usize::try_from(direction).ok().and_then(|index| self.axes.get(index)).ok_or_else(|| {
            let count = self.axes.len();
            Error::new(
                Class::Arg,
                format!("The argument direction is {direction}, but the grid has {count} dimensions."),
            )
        })?;
        Ok(axis.either_side(rank, distance.into()))
    }

    /// For each axis, the neighbour behind and the one ahead.
    pub fn neighbours(&self, rank: usize) -> Vec<Option<usize>> {
        self.axes.iter().flat_map(|axis| axis.either_side(rank, 1)).collect()
    }

    /// The grid of the kept axes that passes through `rank`, and the ranks that its processes have in this grid.
    pub fn slice(&self, rank: usize, is_kept: impl IntoIterator<Item = bool>) -> (Self, Vec<usize>) {
        let kept: Vec<Axis> = self.axes.iter().zip(is_kept).filter_map(|(axis, keep)| keep.then_some(*axis)).collect();
        let corner = rank - kept.iter().map(|axis| axis.coordinate(rank) * axis.stride).sum::<usize>();
        let slice = Self::of(kept.clone());
        let offset = |inner| slice.coordinates(inner).zip(&kept).map(|(at, axis)| at * axis.stride).sum::<usize>();
        let ranks = (0..slice.size).map(|inner| corner + offset(inner)).collect();
        (slice, ranks)
    }
}

impl Axis {
    fn coordinate(&self, rank: usize) -> usize {
        rank / self.stride % self.extent
    }

    /// What `coordinate` adds to a rank.
    fn offset(&self, coordinate: i64) -> Option<usize> {
        let wrapped = coordinate.rem_euclid(self.extent as i64);
        (self.is_periodic || wrapped == coordinate).then_some(wrapped as usize * self.stride)
    }

    fn either_side(&self, rank: usize, distance: i64) -> [Option<usize>; 2] {
        let here = self.coordinate(rank);
        [-distance, distance].map(|step| Some(rank - here * self.stride + self.offset(here as i64 + step)?))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn shifts_agree_with_coordinates(axes in vec((1..5, any::<bool>()), 0..4), seed in 0..64usize, distance in -6..6i32) {
            let grid = Cartesian::new(axes.clone(), 64).unwrap();
            let rank = seed % grid.size();
            let here: Vec<i32> = grid.coordinates(rank).map(|at| at as i32).collect();
            prop_assert_eq!(grid.rank_at(&here).unwrap(), rank);
            for direction in 0..axes.len() {
                let expected = [-distance, distance].map(|step| {
                    let mut there = here.clone();
                    there[direction] += step;
                    grid.rank_at(&there).ok()
                });
                prop_assert_eq!(grid.shift(rank, direction as i32, distance).unwrap(), expected);
            }
        }

        #[test]
        fn a_slice_holds_the_ranks_that_agree_on_dropped_axes(axes in vec((1..5, any::<bool>()), 0..4), seed in 0..64usize) {
            let grid = Cartesian::new(axes.clone(), 64).unwrap();
            let rank = seed % grid.size();
            let is_kept = || axes.iter().map(|axis| axis.1);
            let dropped = |rank| grid.coordinates(rank).zip(is_kept()).filter(|pair| !pair.1).collect::<Vec<_>>();
            let expected: Vec<usize> = (0..grid.size()).filter(|&other| dropped(other) == dropped(rank)).collect();
            prop_assert_eq!(grid.slice(rank, is_kept()).1, expected);
        }
    }

    #[test]
    fn edges_wrap_only_when_periodic() {
        let grid = Cartesian::new([(2, false), (3, true)], 6).unwrap();
        assert_eq!(grid.neighbours(3), [Some(0), None, Some(5), Some(4)]);
        assert_eq!(grid.shift(0, 1, i32::MIN).unwrap(), [Some(2), Some(1)]);
        assert_eq!(grid.shift(0, 2, 1).unwrap_err().class(), Class::Arg);
    }

    #[test]
    fn impossible_grids_are_refused() {
        assert_eq!(Cartesian::new([(0, false)], 6).unwrap_err().class(), Class::Dims);
        assert_eq!(Cartesian::new([(i32::MAX, false); 9], 6).unwrap_err().class(), Class::Arg);
    }
}
