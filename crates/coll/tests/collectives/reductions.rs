//! The collectives that combine data, with an operation that shows any change of order.

use std::ops::Range;

use tutti_coll::{Allreduce, Combine, Reduce, ReduceScatter, Reduction, Root, Scan, Shares};
use tutti_params::{AllreduceAlgorithm, Params, ReduceAlgorithm, ReduceScatterAlgorithm, ScanAlgorithm};

use crate::world::{Memory, Rank, UNTOUCHED, World, between_groups, on_all_sizes, tight};

/// An operation and a way to lay out its operands.
#[derive(Clone, Copy)]
pub struct Case {
    apply: fn(u64, u64) -> u64,
    commutative: bool,
    stride: usize,
    in_place: bool,
}

/// Composes the maps `x -> a x + b` on 32 bits, which is associative and not commutative.
fn compose(left: u64, right: u64) -> u64 {
    let [(a, b), (c, d)] = [left, right].map(|map| ((map >> 32) as u32, map as u32));
    u64::from(a.wrapping_mul(c)) << 32 | u64::from(a.wrapping_mul(d).wrapping_add(b))
}

pub const SUM: Case = Case { apply: u64::wrapping_add, commutative: true, stride: 1, in_place: false };
pub const ORDERED: Case = Case { apply: compose, commutative: false, stride: 2, in_place: false };

/// Each case once, with a count below, at and above typical numbers of ranks. Sizes take turns at being in place.
fn cases(me: &Rank) -> [(Case, usize); 3] {
    let turn = !me.channel.is_inter() && me.size / 2 % 2 == 1;
    let other_turn = !me.channel.is_inter() && !turn;
    [
        (Case { in_place: turn, ..SUM }, 29),
        (Case { in_place: turn, ..ORDERED }, 1),
        (Case { in_place: other_turn, ..ORDERED }, 13),
    ]
}

impl Combine for Case {
    fn is_commutative(&self) -> bool {
        self.commutative
    }

    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        let (left, right, out) = (left.cast::<u64>(), right.cast::<u64>(), out.cast::<u64>());
        for index in (0..count).map(|index| index * self.stride) {
            // SAFETY: each pointer holds `count` aligned elements.
            unsafe { *out.add(index) = (self.apply)(*left.add(index), *right.add(index)) }
        }
    }
}

fn operand(rank: usize, index: usize) -> u64 {
    ((rank * 1000 + index + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1 << 32
}

impl Case {
    /// The arguments, the output, and the input that must outlive them.
    pub fn prepare(self, rank: usize, count: usize) -> (Reduction<Self>, Memory, Memory) {
        let input = Memory::new((0..count).map(|index| operand(rank, index)), self.stride);
        let output = Memory::new(if self.in_place { input.values() } else { vec![UNTOUCHED; count] }, self.stride);
        let from = if self.in_place { output.address() } else { input.address() };
        // SAFETY: callers keep both memories until the collective has ended.
        (unsafe { Reduction::new(from, output.address(), count, input.datatype.clone(), self) }, output, input)
    }

    fn fold(self, ranks: Range<usize>, indices: Range<usize>) -> Vec<u64> {
        indices.map(|index| ranks.clone().map(|rank| operand(rank, index)).reduce(self.apply).unwrap()).collect()
    }
}

pub async fn check_all(me: &Rank) {
    check_allreduce(me).await;
    check_reduce(me).await;
    check_reduce_scatter(me).await;
    check_scans(me).await;
}

const ALLREDUCES: [AllreduceAlgorithm; 6] = {
    use AllreduceAlgorithm::*;
    [RecursiveDoubling, Direct, Linear, Pairwise, Rabenseifner, Ring]
};

#[test]
fn allreduce() {
    on_all_sizes(&ALLREDUCES, |p, a| p.coll_allreduce_algorithm = Some(a), check_allreduce);
}

async fn check_allreduce(me: &Rank) {
    for (case, count) in cases(me) {
        let (reduction, output, input) = case.prepare(me.rank, count);
        me.run(Allreduce(reduction)).await;
        output.expect(case.fold(0..me.remote_size, 0..count));
        input.expect(case.fold(me.rank..me.rank + 1, 0..count));
    }
}

#[test]
fn all_ranks_get_the_same_bits_from_an_inexact_operation() {
    // Neither associative nor commutative, though it claims to be both: any difference between ranks shows.
    let case = Case { apply: |left, right| left.rotate_left(7) ^ right.wrapping_mul(3), ..SUM };
    let world = World::new(11);
    for (algorithm, size) in ALLREDUCES.into_iter().flat_map(|algorithm| [2, 7, 11].map(|size| (algorithm, size))) {
        let first = std::rc::Rc::new(std::cell::OnceCell::new());
        world.intra(size, &Params { coll_allreduce_algorithm: Some(algorithm), ..tight() }, async move |me| {
            for _run in 0..2 {
                let (reduction, output, _input) = case.prepare(me.rank, 31);
                me.run(Allreduce(reduction)).await;
                output.expect(first.get_or_init(|| output.values()).clone());
            }
        });
    }
}

#[test]
fn reduce() {
    use ReduceAlgorithm::*;
    on_all_sizes(&[Linear, Binomial, Pipeline, Pairwise], |p, a| p.coll_reduce_algorithm = Some(a), check_reduce);
}

async fn check_reduce(me: &Rank) {
    for ((case, count), root) in cases(me).into_iter().zip(me.roots().into_iter().cycle().skip(me.size)) {
        let case = Case { in_place: case.in_place && me.rank == root, ..case };
        let (reduction, output, _input) = case.prepare(me.rank, count);
        me.run(Reduce { reduction: Some(reduction), root: Root::Rank(root) }).await;
        output.expect(if me.rank == root { case.fold(0..me.size, 0..count) } else { vec![UNTOUCHED; count] });
    }
}

#[test]
fn reduce_scatter() {
    use ReduceScatterAlgorithm::*;
    let algorithms = [Pairwise, ReduceThenScatter, Ring];
    on_all_sizes(&algorithms, |p, a| p.coll_reduce_scatter_algorithm = Some(a), check_reduce_scatter);
}

async fn check_reduce_scatter(me: &Rank) {
    for (case, count) in cases(me) {
        // Between groups the totals must agree. Listed shares grow with the rank, and the first ones are empty.
        let each = if me.channel.is_inter() { me.remote_size } else { 1 };
        let total = if count == 1 { each * me.size } else { count * 2 };
        let end = |ranks: usize| if count == 1 { each * ranks } else { total * ranks.pow(2) / me.size.pow(2) };
        let shares = if count == 1 { Shares::Each(each) } else { Shares::EndingAt((1..=me.size).map(end).collect()) };
        let (reduction, output, _input) = case.prepare(me.rank, total);
        me.run(ReduceScatter { reduction, shares }).await;
        let mine = end(me.rank)..end(me.rank + 1);
        assert_eq!(output.values()[..mine.len()], case.fold(0..me.remote_size, mine));
    }
}

#[test]
fn scans() {
    use ScanAlgorithm::*;
    on_all_sizes(&[Linear, RecursiveDoubling], |p, a| p.coll_scan_algorithm = Some(a), check_scans);
}

async fn check_scans(me: &Rank) {
    for ((case, count), exclusive) in cases(me).into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let (reduction, output, _input) = case.prepare(me.rank, count);
        let (before, ranks) = (output.values(), 0..me.rank + usize::from(!exclusive));
        me.run(Scan { reduction, exclusive }).await;
        output.expect(if ranks.is_empty() { before } else { case.fold(ranks, 0..count) });
    }
}

#[test]
fn reductions_between_groups() {
    between_groups(async |me| {
        check_allreduce(me).await;
        check_reduce_scatter(me).await;
        let root = match (me.is_first, me.rank) {
            (true, 0) => Root::Here,
            (true, _) => Root::Bystander,
            (false, _) => Root::Rank(0),
        };
        let (reduction, output, _input) = ORDERED.prepare(me.rank, 12);
        me.run(Reduce { reduction: Some(reduction), root }).await;
        output.expect(if root == Root::Here { ORDERED.fold(0..me.remote_size, 0..12) } else { vec![UNTOUCHED; 12] });
    });
}

#[test]
fn operands_that_wait_for_their_receives() {
    let world = World::new(5);
    for (algorithm, size) in ALLREDUCES.into_iter().flat_map(|algorithm| [2, 5].map(|size| (algorithm, size))) {
        let params = Params { coll_allreduce_algorithm: Some(algorithm), ..Params::default() };
        world.intra(size, &params, async |me| {
            let (reduction, output, _input) = Case { in_place: true, ..SUM }.prepare(me.rank, 30_000);
            me.run(Allreduce(reduction)).await;
            output.expect(SUM.fold(0..me.size, 0..30_000));
        });
    }
}
