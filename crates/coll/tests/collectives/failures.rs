//! Ranks that disagree about their arguments get errors, and nobody is left waiting.

use tutti_coll::{Allreduce, Barrier, Bcast, Gather, Root, ShortMessage};
use tutti_engine::Failure;
use tutti_params::{AllreduceAlgorithm, BcastAlgorithm, Params};

use crate::reductions::SUM;
use crate::world::{UNTOUCHED, World, block, tight};

#[test]
fn a_short_broadcast_fails_all_the_way_down_the_tree() {
    let params = Params { coll_bcast_algorithm: Some(BcastAlgorithm::Binomial), ..tight() };
    World::new(9).intra(9, &params, async |me| {
        let data = me.blank(if me.rank == 0 { 1 } else { 10 });
        match me.attempt(Bcast { buffer: data.buffer(), root: Root::Rank(0) }).await.map_err(|failure| *failure) {
            Ok(()) => assert_eq!(me.rank, 0),
            Err(Failure::Task(cause)) => assert_eq!(cause.downcast_ref::<ShortMessage>().unwrap().expected, 80),
            Err(_) => panic!("the wrong failure"),
        }
        me.run(Barrier).await;
    });
}

#[test]
fn one_long_operand_fails_the_allreduce_everywhere() {
    let params = Params { coll_allreduce_algorithm: Some(AllreduceAlgorithm::Linear), ..tight() };
    World::new(6).intra(6, &params, async |me| {
        let (reduction, _output, _input) = SUM.prepare(me.rank, if me.rank == 4 { 3 } else { 2 });
        let failure = me.attempt(Allreduce(reduction)).await.err().unwrap();
        assert_eq!(matches!(*failure, Failure::Truncated { source: 4, sent: 24, capacity: 16, .. }), me.rank == 0);
        me.run(Barrier).await;
    });
}

#[test]
fn gatherv_accepts_less_than_its_counts_allow() {
    World::new(2).intra(2, &tight(), async |me| {
        let (own, all) = (me.memory(block(me.rank, 0, 1)), me.blank(4));
        let blocks = (me.rank == 0).then(|| all.uneven([2, 2]));
        me.run(Gather { own: Some(own.buffer()), all: blocks, root: Root::Rank(0) }).await;
        if me.rank == 0 {
            all.expect((0..2).flat_map(|rank| block(rank, 0, 1).chain([UNTOUCHED])));
        }
    });
}
