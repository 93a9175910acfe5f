//! Turns the ranks and ranges that a program lists into the ranks of a subgroup, in linear time.

use std::fmt::Display;

use crate::error::{Class, Error, Result};

/// The first rank, the last, and the stride.
pub type Range = [i32; 3];

/// Checks that `value` is one of `size` ranks. `argument` is its name in the call.
pub fn check_rank(argument: impl Display, value: i32, size: usize) -> Result<usize> {
    usize::try_from(value).ok().filter(|&rank| rank < size).ok_or_else(|| {
        let valid =
            size.checked_sub(1).map_or("The group is empty".into(), |last| format!("The ranks are 0 to {last}"));
        Error::new(Class::Rank, format!("The argument {argument} is {value}. {valid}."))
    })
}

/// `ranks`, which must be valid and distinct.
pub fn listed(size: usize, ranks: &[i32]) -> Result<Vec<usize>> {
    let mut is_taken = vec![false; size];
    let checked = ranks.iter().enumerate().map(|(index, &value)| {
        let rank = check_rank(format_args!("ranks[{index}]"), value, size)?;
        if std::mem::replace(&mut is_taken[rank], true) {
            return Err(Error::new(
                Class::Rank,
                format!("The argument ranks[{index}] lists rank {rank} a second time."),
            ));
        }
        Ok(rank)
    });
    checked.collect()
}

/// The ranks that `ranges` step on, which must be valid and distinct. A range need not step on its last rank.
pub fn in_ranges(size: usize, ranges: &[Range]) -> Result<Vec<usize>> {
    let mut is_taken = vec![false; size];
    let mut ranks = Vec::new();
    for (index, range) in ranges.iter().enumerate() {
        let [first, last, stride] = range.map(i64::from);
        let refuse = |problem: String| {
            let cause = format!("The argument ranges[{index}] goes from {first} to {last} by {stride}, {problem}.");
            Error::new(Class::Arg, cause)
        };
        if stride == 0 {
            return Err(refuse("but a stride must not be 0".into()));
        }
        if (last - first).signum() == -stride.signum() {
            return Err(refuse("so it steps away from its end".into()));
        }
        for value in (0..=(last - first) / stride).map(|step| first + step * stride) {
            match usize::try_from(value).ok().filter(|&rank| rank < size) {
                None => return Err(refuse(format!("and {value} is not among the group's {size} ranks"))),
                Some(rank) if is_taken[rank] => {
                    return Err(refuse(format!("and an earlier range has rank {rank} too")));
                }
                Some(rank) => {
                    is_taken[rank] = true;
                    ranks.push(rank);
                }
            }
        }
    }
    Ok(ranks)
}

/// The ranks that are not in `excluded`, ascending.
pub fn all_but(size: usize, excluded: &[usize]) -> Vec<usize> {
    let mut is_kept = vec![true; size];
    excluded.iter().for_each(|&rank| is_kept[rank] = false);
    (0..size).filter(|&rank| is_kept[rank]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_order_and_may_stop_short() {
        assert_eq!(in_ranges(10, &[[9, 4, -2], [0, 11, 6], [3, 3, -7]]).unwrap(), [9, 7, 5, 0, 6, 3]);
        assert_eq!(in_ranges(4, &[[1, i32::MAX, i32::MAX]]).unwrap(), [1]);
        assert_eq!(all_but(5, &[3, 0]), [1, 2, 4]);
    }

    #[test]
    fn bad_ranges_are_refused() {
        for range in [[0, 3, 0], [3, 0, 1], [0, 3, -1], [-1, 2, 1], [1, i32::MAX, 2], [2, 2, 1], [3, i32::MIN, -2]] {
            let error = in_ranges(4, &[[2, 2, 1], range]).unwrap_err();
            assert_eq!(error.class(), Class::Arg);
            assert!(error.cause().contains("ranges[1]"), "{error}");
        }
    }

    #[test]
    fn bad_ranks_are_named() {
        assert_eq!(listed(3, &[2, 0]).unwrap(), [2, 0]);
        assert_eq!(listed(3, &[0, 3]).unwrap_err().cause(), "The argument ranks[1] is 3. The ranks are 0 to 2.");
        assert_eq!(listed(3, &[1, 1]).unwrap_err().class(), Class::Rank);
        assert_eq!(listed(0, &[0]).unwrap_err().class(), Class::Rank);
    }
}
