use tutti_mpi::{Op, testing::on_ranks};

#[test]
fn every_rank_learns_the_largest_rank() {
    on_ranks(4, |world| {
        let mut largest = [world.rank()];
        world.allreduce_in_place(&mut largest, Op::MAX)?;
        assert_eq!(largest, [3]);
        Ok(())
    });
}
