//! Nested groups of a node's ranks, and who meets whom in them for any root.

use std::ops::Range;

use tutti_params::Grouping;

use super::partition::Heads;
use super::place::Place;

/// Level 0 is the lowest, and the last has one group with all ranks. A group's *members* are its ranks at level 0, and
/// above that the leaders of its subgroups. A rank's *place* is its index when ranks are sorted by their groups.
pub struct Hierarchy {
    rank_at: Box<[u32]>,
    /// The first has each rank alone, numbered by its place. The levels follow.
    tiers: Box<[Tier]>,
    is_in_rank_order: bool,
}

/// Groups are numbered in the order of their places.
struct Tier {
    group_of: Box<[u32]>,
    /// Each group's first place, and then the number of ranks.
    starts: Box<[u32]>,
}

/// One group, as one of its ranks sees it in a call with a given root.
#[derive(Clone, Copy)]
pub struct Rung<'a> {
    pub level: usize,
    pub leader: usize,
    /// The index among the members of the one that speaks for this rank.
    pub seat: usize,
    pub leader_seat: usize,
    /// How many members there are.
    pub len: usize,
    hierarchy: &'a Hierarchy,
    first_subgroup: usize,
    root: usize,
}

impl Hierarchy {
    /// Levels are sorted by how finely they divide the ranks. One that joins nobody is left out.
    pub(super) fn new(places: &[Place], grouping: &Grouping) -> Self {
        let mut wanted: Vec<_> = grouping.levels.iter().map(|partition| Heads::new(places, partition)).collect();
        wanted.sort_by_cached_key(Heads::group_count);
        let mut downwards = vec![Heads(vec![0; places.len()])];
        for level in &wanted {
            let above = &downwards[downwards.len() - 1];
            let level = level.within(above);
            if (above.group_count() + 1..places.len()).contains(&level.group_count()) {
                downwards.push(level);
            }
        }
        Self::from_levels(downwards, places.len())
    }

    pub fn flat(size: usize) -> Self {
        Self::from_levels(vec![Heads(vec![0; size])], size)
    }

    fn from_levels(mut downwards: Vec<Heads>, size: usize) -> Self {
        let alone = Heads((0..size as u32).collect());
        let mut rank_at = alone.0.clone();
        downwards.iter().rev().for_each(|heads| rank_at.sort_by_key(|&rank| heads.0[rank as usize]));
        downwards.push(alone);
        let tiers = downwards.iter().rev().map(|heads| Tier::new(heads, &rank_at)).collect();
        Self { is_in_rank_order: rank_at.is_sorted(), rank_at: rank_at.into(), tiers }
    }

    #[cfg(test)]
    pub fn size(&self) -> usize {
        self.rank_at.len()
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.tiers.len() - 1
    }

    #[inline]
    pub fn is_flat(&self) -> bool {
        self.depth() == 1
    }

    /// Whether each rank's place is its rank, so that folding level by level keeps rank order.
    #[inline]
    pub fn is_in_rank_order(&self) -> bool {
        self.is_in_rank_order
    }

    #[cfg(test)]
    pub fn group_count(&self, level: usize) -> usize {
        self.tiers[level + 1].starts.len() - 1
    }

    #[inline]
    pub fn group_of(&self, level: usize, rank: usize) -> usize {
        self.tiers[level + 1].group_of[rank] as usize
    }

    #[inline]
    pub fn places(&self, level: usize, group: usize) -> Range<usize> {
        self.tiers[level + 1].places(group)
    }

    /// All ranks beneath a group, by place. The first is the lowest.
    #[inline]
    pub fn ranks(&self, level: usize, group: usize) -> &[u32] {
        &self.rank_at[self.places(level, group)]
    }

    #[inline]
    pub fn place_of(&self, rank: usize) -> usize {
        self.tiers[0].group_of[rank] as usize
    }

    #[inline]
    pub fn rank_at(&self, place: usize) -> usize {
        self.rank_at[place] as usize
    }

    /// The root if it is beneath the group, and otherwise the lowest rank there.
    #[inline]
    pub fn leader(&self, level: usize, group: usize, root: usize) -> usize {
        self.leader_in(&self.tiers[level + 1], group, root)
    }

    #[inline]
    pub fn rung(&self, level: usize, rank: usize, root: usize) -> Rung<'_> {
        let group = self.group_of(level, rank);
        let (leader, ranks) = (self.leader(level, group, root), self.ranks(level, group));
        let subgroup_of = |rank: usize| self.tiers[level].group_of[rank] as usize;
        let first_subgroup = subgroup_of(ranks[0] as usize);
        let seat_of = |rank| subgroup_of(rank) - first_subgroup;
        let (seat, leader_seat, len) = (seat_of(rank), seat_of(leader), seat_of(ranks[ranks.len() - 1] as usize) + 1);
        Rung { level, leader, seat, leader_seat, len, hierarchy: self, first_subgroup, root }
    }

    /// The groups of which `rank` is a member, from the bottom. It leads all but the last, and the root leads that too.
    #[inline]
    pub fn climb(
        &self,
        rank: usize,
        root: usize,
    ) -> impl DoubleEndedIterator<Item = Rung<'_>> + ExactSizeIterator + Clone {
        let height = (0..self.depth()).position(|level| self.leader(level, self.group_of(level, rank), root) != rank);
        (0..height.map_or(self.depth(), |level| level + 1)).map(move |level| self.rung(level, rank, root))
    }

    /// The leader of the highest group of which `rank` is a member. The root has none.
    #[inline]
    pub fn parent(&self, rank: usize, root: usize) -> Option<usize> {
        let mut leaders = (0..self.depth()).map(|level| self.leader(level, self.group_of(level, rank), root));
        leaders.find(|&leader| leader != rank)
    }

    #[inline]
    fn leader_in(&self, tier: &Tier, group: usize, root: usize) -> usize {
        if tier.group_of[root] as usize == group { root } else { self.rank_at(tier.starts[group] as usize) }
    }
}

impl Tier {
    fn new(heads: &Heads, rank_at: &[u32]) -> Self {
        let (mut group_of, mut starts) = (vec![0; rank_at.len()], Vec::new());
        for (place, &rank) in (0..).zip(rank_at) {
            if heads.0[rank as usize] == rank {
                starts.push(place);
            }
            group_of[rank as usize] = starts.len() as u32 - 1;
        }
        starts.push(rank_at.len() as u32);
        Self { group_of: group_of.into(), starts: starts.into() }
    }

    #[inline]
    fn places(&self, group: usize) -> Range<usize> {
        self.starts[group] as usize..self.starts[group + 1] as usize
    }
}

impl<'a> Rung<'a> {
    #[inline]
    pub fn member(&self, seat: usize) -> usize {
        self.hierarchy.leader_in(&self.hierarchy.tiers[self.level], self.first_subgroup + seat, self.root)
    }

    #[inline]
    pub fn members(&self) -> impl ExactSizeIterator<Item = usize> + Clone + use<'a> {
        let rung = *self;
        (0..self.len).map(move |seat| rung.member(seat))
    }

    /// The ranks that a member speaks for.
    #[inline]
    pub fn beneath(&self, seat: usize) -> &'a [u32] {
        &self.hierarchy.rank_at[self.hierarchy.tiers[self.level].places(self.first_subgroup + seat)]
    }
}
