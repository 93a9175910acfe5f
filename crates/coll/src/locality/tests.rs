use proptest::prelude::*;
use tutti_engine::Crossing;
use tutti_params::kind::Kind;
use tutti_params::{Grouping, Synthetic, Unit};

use super::Hierarchy;
use super::place::Place;

const DEEP: &str = "package:2 numa:2 l3:2 core:2";

fn on_cpus(node: &str, cpus: impl IntoIterator<Item = u32>) -> Vec<Place> {
    let node = Synthetic::parse(node).unwrap();
    cpus.into_iter().map(|cpu| Place::new(|unit| node.holder(unit, cpu))).collect()
}

fn build(places: &[Place], grouping: &str) -> Hierarchy {
    Hierarchy::new(places, &Grouping::parse(grouping).unwrap())
}

/// The groups of each level below the top, as in "01 23 | ..." with a hexadecimal digit for each rank.
fn drawn(places: &[Place], grouping: &str) -> String {
    let hierarchy = build(places, grouping);
    let group = |level, group| hierarchy.ranks(level, group).iter().map(|rank| format!("{rank:x}")).collect::<String>();
    let level = |level| (0..hierarchy.group_count(level)).map(|at| group(level, at)).collect::<Vec<_>>().join(" ");
    (0..hierarchy.depth() - 1).map(level).collect::<Vec<_>>().join(" | ")
}

#[test]
fn levels_follow_the_node_in_any_order_of_naming() {
    let all = "01 23 45 67 89 ab cd ef | 0123 4567 89ab cdef | 01234567 89abcdef";
    for grouping in ["l3,numa,socket", " Socket, L3cache ,NUMA,", "core,l3,l3,numa,package,node"] {
        assert_eq!(drawn(&on_cpus(DEEP, 0..16), grouping), all);
    }
    assert_eq!(drawn(&on_cpus(DEEP, 0..5), "l3,numa,socket"), "01 23 4 | 0123 4");
    assert_eq!(drawn(&on_cpus(DEEP, [0, 8, 1, 9, 2, 10]), "l3,numa,socket"), "02 4 13 5 | 024 135");
    assert_eq!(drawn(&on_cpus("package:2 l3:1 numa:2 core:2", 0..8), "l3,numa"), "01 23 45 67 | 0123 4567");
}

#[test]
fn levels_that_join_nobody_are_left_out() {
    for (cpus, grouping) in [(&[0, 8][..], "l3,numa,socket"), (&[0, 2, 4], "l3"), (&[0, 1, 8], "flat"), (&[0], "l3")] {
        assert!(build(&on_cpus(DEEP, cpus.iter().copied()), grouping).is_flat(), "{cpus:?}");
    }
}

#[test]
fn an_unbound_rank_shares_only_the_node() {
    let (unbound, in_socket) = (Place::new(|_| None), Place::new(|unit| (unit == Unit::Socket).then_some(0)));
    assert!(build(&[unbound; 6], "l3,numa,socket").is_flat());
    let places = [on_cpus(DEEP, [0, 1, 8]), vec![unbound, in_socket, unbound]].concat();
    assert_eq!(drawn(&places, "l3,numa,socket"), "01 4 2 3 5 | 014 2 3 5");
    assert_eq!(unbound.crossing_to(&unbound), Crossing::Socket);
}

#[test]
fn groups_are_split_and_listed() {
    let places = on_cpus("package:2 core:5", 0..10);
    assert_eq!(drawn(&places, "socket:2,socket"), "012 34 567 89 | 01234 56789");
    assert_eq!(drawn(&places, "node?4"), "0123 456 789");
    assert_eq!(drawn(&places, "socket:99"), "");
    assert_eq!(drawn(&places, "[0..2,9]+[2,3,77]+socket"), "0129 3 4 5678");
    assert_eq!(drawn(&places, "[4,5,6],socket"), "0 1 2 3 4 56 7 8 9 | 01234 56789");
}

#[test]
fn a_transfer_crosses_its_widest_boundary() {
    let places = on_cpus(DEEP, [0, 1, 2, 4, 8]);
    let crossings: Vec<_> = places[1..].iter().map(|other| places[0].crossing_to(other)).collect();
    assert_eq!(crossings, [Crossing::Nothing, Crossing::L3, Crossing::Numa, Crossing::Socket]);
    assert!(places.iter().all(|&place| Place::from_words(place.to_words()) == place));
}

/// The ranks whose data `rank` has folded when it leaves `level`, in the order of folding.
fn folded(hierarchy: &Hierarchy, level: usize, rank: usize, root: usize) -> Vec<u32> {
    let rung = hierarchy.climb(rank, root).nth(level).unwrap();
    assert_eq!((rung.leader, rung.member(rung.leader_seat)), (rank, rank));
    let of_member = |(seat, member): (usize, usize)| {
        let theirs = hierarchy.climb(member, root).nth(level).unwrap();
        assert_eq!((theirs.seat, theirs.leader, theirs.len), (seat, rung.leader, rung.len));
        if member != rank {
            assert_eq!((hierarchy.parent(member, root), hierarchy.climb(member, root).len()), (Some(rank), level + 1));
        }
        let ranks = if level == 0 { vec![member as u32] } else { folded(hierarchy, level - 1, member, root) };
        assert_eq!(ranks, rung.beneath(seat));
        ranks
    };
    rung.members().enumerate().flat_map(of_member).collect()
}

proptest! {
    #[test]
    fn every_root_hears_from_each_rank_once(
        cpus in prop::collection::vec(prop::option::weighted(0.9, 0..16u32), 1..24),
        grouping in prop::sample::select(&["l3,numa,socket", "core,numa?3,socket", "node:3,l3", "[1..4]+numa,node?7"]),
    ) {
        let place = |cpu: &Option<u32>| cpu.map_or(Place::new(|_| None), |cpu| on_cpus(DEEP, [cpu])[0]);
        let hierarchy = build(&cpus.iter().map(place).collect::<Vec<_>>(), grouping);
        for root in 0..hierarchy.size() {
            let mut ranks = folded(&hierarchy, hierarchy.depth() - 1, root, root);
            prop_assert_eq!(hierarchy.parent(root, root), None);
            prop_assert_eq!(ranks.is_sorted(), hierarchy.is_in_rank_order());
            prop_assert_eq!(ranks[hierarchy.place_of(root)] as usize, root);
            ranks.sort_unstable();
            prop_assert!(ranks.into_iter().eq(0..cpus.len() as u32));
        }
    }
}
