//! Which PEs a team has.

use std::fmt;

use tutti_engine::{Group, Peer};

/// `size` PEs of a parent, `stride` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Series {
    pub start: i32,
    pub stride: i32,
    pub size: i32,
}

impl Series {
    /// Whether it names distinct PEs of a parent that has `pes`.
    pub fn fits(self, pes: usize) -> bool {
        let last = i64::from(self.start) + i64::from(self.stride) * (i64::from(self.size) - 1);
        let parent = 0..pes as i64;
        self.size > 0
            && (self.stride != 0 || self.size == 1)
            && parent.contains(&self.start.into())
            && parent.contains(&last)
    }

    /// The number that the parent's `pe` has in a series that fits.
    pub fn rank_of(self, pe: usize) -> Option<usize> {
        let distance = pe as i32 - self.start;
        let rank = distance.checked_div(self.stride).unwrap_or(0);
        ((0..self.size).contains(&rank) && rank * self.stride == distance).then_some(rank as usize)
    }

    pub fn select_from(self, parent: &Group) -> Group {
        let pes = (0..self.size).map(|rank| (self.start + rank * self.stride) as usize);
        Group::new(pes.map(|pe| parent.peer(pe)).collect::<Vec<Peer>>())
    }

    /// The row and the column of `pe`, when `pes` are laid out in rows of `width`. The last row may be short.
    pub fn axes(pe: usize, pes: usize, width: usize) -> [Self; 2] {
        let (pe, pes, width) = (pe as i32, pes as i32, width.min(pes) as i32);
        let (x, row_start) = (pe % width, pe - pe % width);
        [
            Self { start: row_start, stride: 1, size: width.min(pes - row_start) },
            Self { start: x, stride: width, size: (pes - x - 1) / width + 1 },
        ]
    }
}

impl fmt::Display for Series {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "start {}, stride {}, size {}", self.start, self.stride, self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_fits_if_its_pes_exist_and_differ() {
        let numbers = || (-7..=7).chain([i32::MIN, i32::MAX]);
        for (start, stride, size) in
            numbers().flat_map(|a| numbers().flat_map(move |b| numbers().map(move |c| (a, b, c))))
        {
            let series = Series { start, stride, size };
            let pes: Vec<_> = (0..size.min(9)).map(|i| i64::from(start) + i64::from(i) * i64::from(stride)).collect();
            let is_sound = pes.iter().all(|pe| (0..6).contains(pe)) && pes.windows(2).all(|two| two[0] != two[1]);
            assert_eq!(series.fits(6), size > 0 && is_sound, "{series}");
            for pe in (0..6).filter(|_| series.fits(6)) {
                assert_eq!(series.rank_of(pe), pes.iter().position(|&it| it == pe as i64), "{series}");
            }
        }
    }

    #[test]
    fn axes_hold_the_pes_of_the_same_row_and_column() {
        for (pe, width) in (0..7).flat_map(|pe| (1..10).map(move |width| (pe, width))) {
            let [row, column] = Series::axes(pe, 7, width);
            assert!(row.fits(7) && column.fits(7));
            for other in 0..7 {
                assert_eq!(row.rank_of(other), (other / width == pe / width).then_some(other % width));
                assert_eq!(column.rank_of(other), (other % width == pe % width).then_some(other / width));
            }
        }
    }
}
