//! Collectives in two levels: their results on any placement, and how much of them crosses between nodes.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tutti_coll::{Allgather, Allreduce, Alltoall, Barrier, Bcast, Gather, Reduce, Root, Scatter, ShortMessage};
use tutti_engine::{Failure, Meter, Peer, Traffic};
use tutti_params::{AllreduceAlgorithm, BcastAlgorithm, Params, ReduceAlgorithm};

use crate::movement::{check_allgather, check_alltoall, check_bcast, check_gather_and_scatter};
use crate::reductions::{ORDERED, SUM, check_all};
use crate::world::{Rank, World, block, tight};

const CYCLIC: [u32; 12] = [0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2];
const BLOCKS: [u32; 12] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2];

/// Every way to put up to 5 ranks on 3 nodes, and some larger ones.
fn placements() -> Vec<Vec<u32>> {
    let digits = |size: u32, number: u32| (0..size).map(|rank| number / 3u32.pow(rank) % 3).collect();
    let mut all: Vec<Vec<u32>> =
        (2..=5).flat_map(|size| (0..3u32.pow(size - 1)).map(move |number| digits(size, number))).collect();
    all.extend([CYCLIC.into(), BLOCKS.into(), (0..40).map(|rank| rank % 20).collect()]);
    all.extend([(0..37).map(u32::isqrt).collect(), (0..31).map(|rank| rank * rank % 7).collect()]);
    all
}

#[test]
fn results_are_right_on_any_placement() {
    let world = World::new(40);
    for (index, nodes) in placements().into_iter().enumerate() {
        // Segments that end inside elements, several segments, and one.
        for coll_han_segment_size in [5, 24, 1 << 20] {
            let mut params = Params { coll_han_segment_size, ..tight() };
            if index % 2 == 1 {
                // With these, a level's ranks send in both directions.
                params.coll_reduce_algorithm = Some(ReduceAlgorithm::Pairwise);
                params.coll_bcast_algorithm = Some(BcastAlgorithm::ScatterAllgather);
                params.coll_allreduce_algorithm = Some(AllreduceAlgorithm::Ring);
            }
            world.on_nodes(&nodes, &params, async |me| {
                check_bcast(me).await;
                check_gather_and_scatter(me).await;
                check_allgather(me).await;
                check_alltoall(me).await;
                check_all(me).await;
            });
        }
    }
}

#[test]
fn nobody_leaves_a_barrier_before_all_have_come() {
    let world = World::new(40);
    for nodes in placements() {
        let arrived = Rc::new(Cell::new(0));
        world.on_nodes(&nodes, &tight(), async move |me| {
            for round in 1..=2 {
                arrived.set(arrived.get() + 1);
                me.run(Barrier).await;
                assert!(arrived.get() >= round * me.size);
            }
        });
    }
}

#[derive(Default)]
struct Tally {
    messages: Cell<usize>,
    bytes: Cell<usize>,
    choices: RefCell<Vec<String>>,
}

/// Counts what one rank sends to other nodes.
struct Border {
    node: u32,
    nodes: &'static [u32],
    tally: Rc<Tally>,
}

impl Meter for Border {
    fn count_message(&self, _: Traffic, to: Peer, bytes: usize) {
        if self.nodes[to.0 as usize] != self.node {
            self.tally.messages.update(|messages| messages + 1);
            self.tally.bytes.update(|sum| sum + bytes);
        }
    }

    fn count_algorithm(&self, _: &str, algorithm: &str, _: usize, _: usize) {
        self.tally.choices.borrow_mut().push(algorithm.into());
    }
}

/// The messages and bytes that cross between nodes, and whether every rank has chosen `han`.
fn crossings(
    nodes: &'static [u32],
    params: &Params,
    body: impl AsyncFn(&Rank) + Copy + 'static,
) -> (usize, usize, bool) {
    let tally = Rc::new(Tally::default());
    let shared = tally.clone();
    World::new(nodes.len()).on_nodes(nodes, params, async move |me| {
        me.engine.set_meter(Some(Box::leak(Box::new(Border { node: nodes[me.rank], nodes, tally: shared.clone() }))));
        body(me).await;
    });
    let choices = tally.choices.take();
    assert_eq!(choices.len(), nodes.len());
    (tally.messages.get(), tally.bytes.get(), choices.iter().all(|name| name == "han two_level"))
}

async fn bcast_80_bytes(me: &Rank) {
    let data = me.memory(block(0, 0, 10));
    me.run(Bcast { buffer: data.buffer(), root: Root::Rank(me.size - 1) }).await;
}

#[test]
fn data_crosses_to_each_node_once() {
    let plain = Params::default();
    for nodes in [&CYCLIC, &BLOCKS] {
        assert_eq!(crossings(nodes, &plain, async |me| me.run(Barrier).await), (6, 0, true));
        assert_eq!(crossings(nodes, &plain, bcast_80_bytes), (2, 160, true));
        let in_segments = Params { coll_han_segment_size: 16, ..Params::default() };
        assert_eq!(crossings(nodes, &in_segments, bcast_80_bytes), (10, 160, true));
        let reduce = async |me: &Rank| {
            let (reduction, _output, _input) = SUM.prepare(me.rank, 10);
            me.run(Reduce { reduction: Some(reduction), root: Root::Rank(7) }).await;
        };
        assert_eq!(crossings(nodes, &plain, reduce), (2, 160, true));
        let allreduce = async |me: &Rank| {
            let (reduction, _output, _input) = SUM.prepare(me.rank, 10);
            me.run(Allreduce(reduction)).await;
        };
        assert_eq!(crossings(nodes, &plain, allreduce), (6, 480, true));
        let gather = async |me: &Rank| {
            let (own, all) = (me.blank(1), me.blank(12));
            me.run(Gather { own: Some(own.buffer()), all: (me.rank == 7).then(|| all.even(1)), root: Root::Rank(7) })
                .await;
        };
        assert_eq!(crossings(nodes, &plain, gather), (2, 64, true));
        let scatter = async |me: &Rank| {
            let (own, all) = (me.blank(1), me.blank(12));
            let blocks = (me.rank == 7).then(|| all.even(1));
            me.run(Scatter(Gather { own: Some(own.buffer()), all: blocks, root: Root::Rank(7) })).await;
        };
        assert_eq!(crossings(nodes, &plain, scatter), (2, 64, true));
        let allgather = async |me: &Rank| me.run(Allgather { send: None, receive: me.blank(12).even(1) }).await;
        assert_eq!(crossings(nodes, &plain, allgather), (6, 192, true));
        let alltoall = async |me: &Rank| me.run(Alltoall { send: None, receive: me.blank(12).even(1) }).await;
        assert_eq!(crossings(nodes, &plain, alltoall), (6, 768, true));
    }
}

#[test]
fn han_runs_only_where_it_may_and_gains() {
    let with = |name, value| {
        let mut params = Params::default();
        assert!(tutti_params::find(name).unwrap().assign(&mut params, value));
        crossings(&CYCLIC, &params, bcast_80_bytes).2
    };
    assert!(with("coll", "basic,libnbc,han") && with("coll", "^ucc") && with("coll_han_priority", "31"));
    assert!(!with("coll", "^han") && !with("coll", "basic,tuned") && !with("coll_han_priority", "30"));
    assert!(!with("coll_tuned_priority", "100"));

    let plain = Params::default();
    assert!(!crossings(&[4, 4, 4], &plain, bcast_80_bytes).2 && !crossings(&[0, 1, 2], &plain, bcast_80_bytes).2);
    let in_order = async |me: &Rank| {
        let (reduction, _output, _input) = ORDERED.prepare(me.rank, 3);
        me.run(Allreduce(reduction)).await;
    };
    assert!(crossings(&BLOCKS, &plain, in_order).2 && !crossings(&CYCLIC, &plain, in_order).2);
}

#[test]
fn a_failure_names_the_communicators_rank_and_reaches_all() {
    for (count, culprit) in [(3, 7), (1, 10)] {
        World::new(12).on_nodes(&CYCLIC, &Params::default(), async move |me| {
            let (reduction, _output, _input) = SUM.prepare(me.rank, if me.rank == culprit { count } else { 2 });
            let source = match *me.attempt(Allreduce(reduction)).await.err().unwrap() {
                Failure::Truncated { source, .. } => source,
                Failure::Task(cause) => cause.downcast_ref::<ShortMessage>().unwrap().source,
                _ => panic!("the wrong failure"),
            };
            assert_eq!(
                source as usize,
                if me.rank == 1 {
                    culprit
                } else if me.rank < 3 {
                    1
                } else {
                    me.rank % 3
                }
            );
            me.run(Barrier).await;
        });
    }
}
