//! The collectives that only move data.

use std::cell::Cell;
use std::rc::Rc;

use tutti_coll::{Allgather, Alltoall, Barrier, Bcast, Gather, Neighbourhood, Root, Scatter, Ticket};
use tutti_params::{AllgatherAlgorithm, AlltoallAlgorithm, BarrierAlgorithm, BcastAlgorithm, GatherAlgorithm, Params};

use crate::world::{Rank, UNTOUCHED, World, between_groups, block, on_all_sizes, tight};

#[test]
fn nobody_leaves_a_barrier_before_all_have_come() {
    use BarrierAlgorithm::*;
    let world = World::new(40);
    for (algorithm, size) in [Dissemination, Direct, Linear].into_iter().flat_map(|a| (1..=40).map(move |n| (a, n))) {
        let (arrived, params) = (Rc::new(Cell::new(0)), Params { coll_barrier_algorithm: Some(algorithm), ..tight() });
        world.intra(size, &params, async move |me| {
            for round in 1..=2 {
                arrived.set(arrived.get() + 1);
                me.run(Barrier).await;
                assert!(arrived.get() >= round * size);
            }
        });
    }
}

#[test]
fn bcast() {
    use BcastAlgorithm::*;
    on_all_sizes(&[Linear, Binomial, Pipeline, ScatterAllgather], |p, a| p.coll_bcast_algorithm = Some(a), check_bcast);
}

pub async fn check_bcast(me: &Rank) {
    for (root, count) in me.roots().into_iter().zip([1, 23, 0]).chain([(me.size - 1, 11)]) {
        let data = if me.rank == root { me.memory(block(root, 0, count)) } else { me.blank(count) };
        me.run(Bcast { buffer: data.buffer(), root: Root::Rank(root) }).await;
        data.expect(block(root, 0, count));
    }
}

#[test]
fn gather_and_scatter() {
    use GatherAlgorithm::*;
    on_all_sizes(&[Linear, Binomial], |p, a| p.coll_gather_algorithm = Some(a), check_gather_and_scatter);
}

pub async fn check_gather_and_scatter(me: &Rank) {
    for (root, in_place) in me.roots().into_iter().zip([false, true, false]) {
        let (is_root, everything) = (me.rank == root, || (0..me.size).flat_map(|rank| block(rank, root, 3)));
        let keeps = |(index, value)| if in_place && index / 3 == root { value } else { UNTOUCHED };
        let (all, back) = (me.memory(everything().enumerate().map(keeps)), me.blank(3));
        let own = me.memory(block(me.rank, root, 3));
        let arguments = |own| Gather {
            own: (!is_root || !in_place).then_some(own),
            all: is_root.then(|| all.even(3)),
            root: Root::Rank(root),
        };
        me.run(arguments(own.buffer())).await;
        me.run(Scatter(arguments(back.buffer()))).await;
        if is_root {
            all.expect(everything());
        }
        back.expect(if is_root && in_place { vec![UNTOUCHED; 3] } else { own.values() });
    }
}

#[test]
fn allgather() {
    use AllgatherAlgorithm::*;
    on_all_sizes(&[Direct, Linear, Bruck, Ring], |p, a| p.coll_allgather_algorithm = Some(a), check_allgather);
}

pub async fn check_allgather(me: &Rank) {
    let ranks = || 0..me.remote_size;
    let (own, all) = (me.memory(block(me.rank, 0, 2)), me.blank(2 * me.remote_size));
    me.run(Allgather { send: Some(own.buffer()), receive: all.even(2) }).await;
    all.expect(ranks().flat_map(|rank| block(rank, 0, 2)));

    let (own, counts) = (me.memory(block(me.rank, 0, me.rank % 3)), ranks().map(|rank| rank % 3));
    let (all, in_place) = (me.blank(counts.clone().sum()), !me.channel.is_inter());
    let receive = all.uneven(counts);
    if in_place {
        own.buffer().copy_to(&receive[me.rank]);
    }
    me.run(Allgather { send: (!in_place).then(|| own.buffer()), receive }).await;
    all.expect(ranks().flat_map(|rank| block(rank, 0, rank % 3)));
}

#[test]
fn alltoall() {
    use AlltoallAlgorithm::*;
    on_all_sizes(&[Direct, Pairwise, Bruck], |p, a| p.coll_alltoall_algorithm = Some(a), check_alltoall);
}

pub async fn check_alltoall(me: &Rank) {
    let in_place = !me.channel.is_inter() && me.size % 2 == 1;
    let data = |count: &dyn Fn(usize) -> usize| {
        let send = me.memory((0..me.remote_size).flat_map(|to| block(me.rank, to, count(to))));
        let expected: Vec<_> = (0..me.remote_size).flat_map(|from| block(from, me.rank, count(from))).collect();
        (me.memory(send.values()), send, expected)
    };
    let (receive, send, expected) = data(&|_| 2);
    me.run(Alltoall { send: (!in_place).then(|| send.even(2)), receive: receive.even(2) }).await;
    receive.expect(expected);

    let count = |other| (me.rank * other + me.rank + other) % 5;
    let ((receive, send, expected), counts) = (data(&count), (0..me.remote_size).map(count));
    me.run(Alltoall { send: (!in_place).then(|| send.uneven(counts.clone())), receive: receive.uneven(counts) }).await;
    receive.expect(expected);
}

#[test]
fn data_moves_between_groups() {
    between_groups(async |me| {
        me.run(Barrier).await;
        check_allgather(me).await;
        check_alltoall(me).await;

        let is_root = me.is_first && me.rank == me.size - 1;
        let root = match me.is_first {
            true => [Root::Bystander, Root::Here][usize::from(is_root)],
            false => Root::Rank(me.remote_size - 1),
        };
        let data = if is_root { me.memory(block(7, 7, 9)) } else { me.blank(9) };
        me.run(Bcast { buffer: data.buffer(), root }).await;
        data.expect(if root == Root::Bystander { vec![UNTOUCHED; 9] } else { block(7, 7, 9).collect() });

        let counts = (1..).take(me.remote_size);
        let (own, all) = (me.memory(block(me.rank, 0, me.rank + 1)), me.blank(counts.clone().sum()));
        let arguments =
            |own| Gather { own: (!me.is_first).then_some(own), all: is_root.then(|| all.uneven(counts.clone())), root };
        let back = me.blank(own.count);
        me.run(arguments(own.buffer())).await;
        me.run(Scatter(arguments(back.buffer()))).await;
        if is_root {
            all.expect((0..me.remote_size).flat_map(|rank| block(rank, 0, rank + 1)));
        } else if !me.is_first {
            back.expect(own.values());
        }
    });
}

#[test]
fn repeated_edges_match_in_order() {
    on_all_sizes(
        &[()],
        |_, ()| {},
        async |me| {
            let (next, previous) = ((me.rank + 1) % me.size, (me.rank + me.size - 1) % me.size);
            let (send, receive) = (me.memory(block(me.rank, 0, 3)), me.blank(3));
            let edges = |rank, blocks: tutti_coll::Uneven| blocks.into_iter().map(|block| (rank, block)).collect();
            let (sends, receives) = (edges(next, send.uneven([1, 2])), edges(previous, receive.uneven([1, 2])));
            me.run(Neighbourhood { sends, receives }).await;
            receive.expect(block(previous, 0, 3));
        },
    );
}

#[test]
fn persistent_collectives_start_in_any_order() {
    World::new(2).intra(2, &tight(), async |me| {
        let plans = [0, 1].map(|index| {
            let data = if me.rank == 0 { me.memory([index]) } else { me.blank(1) };
            (Ticket::persistent(&me.channel), Bcast { buffer: data.buffer(), root: Root::Rank(0) }, data)
        });
        for index in [me.rank, 1 - me.rank] {
            let (ticket, bcast, data) = &plans[index];
            assert!(me.team.perform(me.engine, &me.channel, *ticket, bcast).await.is_ok());
            data.expect([index as u64]);
        }
    });
}

#[test]
fn hundreds_of_ranks() {
    World::new(203).intra(203, &Params::default(), async |me| {
        me.run(Barrier).await;
        check_bcast(me).await;
        check_gather_and_scatter(me).await;
        check_allgather(me).await;
        let send = me.memory((0..me.size).flat_map(|to| block(me.rank, to, 1)));
        me.run(Alltoall { send: None, receive: send.even(1) }).await;
        send.expect((0..me.size).flat_map(|from| block(from, me.rank, 1)));
        crate::reductions::check_all(me).await;
    });
}
