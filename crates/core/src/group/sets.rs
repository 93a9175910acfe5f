//! Set operations on groups. Each costs one look-up for each member.

use super::Members;

/// How alike two groups or communicators are, from most to least. The values are the standard ABI's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(i32)]
pub enum Likeness {
    Identical = 201,
    Congruent = 202,
    Similar = 203,
    Unequal = 204,
}

pub fn compare(first: &Members, second: &Members) -> Likeness {
    if first.len() != second.len() {
        Likeness::Unequal
    } else if first == second {
        Likeness::Identical
    } else if first_outsider(first, second).is_none() {
        Likeness::Similar
    } else {
        Likeness::Unequal
    }
}

pub fn union(first: &Members, second: &Members) -> Members {
    Members::new(first.peers().chain(second.peers().filter(|&peer| first.rank_of(peer).is_none())).collect())
}

pub fn intersection(first: &Members, second: &Members) -> Members {
    Members::new(first.peers().filter(|&peer| second.rank_of(peer).is_some()).collect())
}

pub fn difference(first: &Members, second: &Members) -> Members {
    Members::new(first.peers().filter(|&peer| second.rank_of(peer).is_none()).collect())
}

/// The members with these ranks, in this order.
pub fn pick(members: &Members, ranks: impl IntoIterator<Item = usize>) -> Members {
    Members::new(ranks.into_iter().map(|rank| members.peer(rank)).collect())
}

/// The lowest rank of `part` that is not in `whole`.
pub fn first_outsider(part: &Members, whole: &Members) -> Option<usize> {
    part.peers().position(|peer| whole.rank_of(peer).is_none())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tutti_engine::Peer;

    use super::*;

    fn peers() -> impl Strategy<Value = Vec<Peer>> {
        proptest::sample::subsequence((0..6).map(Peer).collect::<Vec<_>>(), 0..=6).prop_shuffle()
    }

    proptest! {
        #[test]
        fn operations_agree_with_plain_lists(first in peers(), second in peers()) {
            let (left, right) = (Members::new(first.clone()), Members::new(second.clone()));
            let list = |members: Members| members.peers().collect::<Vec<_>>();
            let (shared, only_first): (Vec<Peer>, Vec<Peer>) = first.iter().partition(|peer| second.contains(peer));
            let only_second: Vec<Peer> = second.iter().copied().filter(|peer| !first.contains(peer)).collect();
            let likeness = match only_first.len() + only_second.len() {
                0 if first == second => Likeness::Identical,
                0 => Likeness::Similar,
                _ => Likeness::Unequal,
            };
            prop_assert_eq!(compare(&left, &right), likeness);
            prop_assert_eq!(list(intersection(&left, &right)), shared);
            prop_assert_eq!(list(difference(&left, &right)), only_first);
            prop_assert_eq!(list(union(&left, &right)), [first, only_second].concat());
        }
    }
}
