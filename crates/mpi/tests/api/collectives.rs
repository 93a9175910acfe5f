//! Blocking collectives.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{Comm, Datatype, ErrorKind, Op, Result};

use crate::support::{LARGE, Padded, assert_fails, set_for_ranks};

/// Runs on three ranks.
fn move_values<T: Datatype + PartialEq + std::fmt::Debug>(world: &Comm, value: fn(usize) -> T) -> Result<()> {
    let (me, blank) = (world.rank(), value(99));
    let values = |numbers: &[usize]| Vec::from_iter(numbers.iter().copied().map(value));
    let at_root = |items: Vec<T>| if me == 1 { items } else { Vec::new() };
    let (mut one, mut three, mut gathered) = ([value(me)], [blank; 3], at_root(vec![blank; 3]));

    world.gather(&one, &mut gathered, 1)?;
    assert_eq!(gathered, at_root(values(&[0, 1, 2])));
    world.allgather(&one, &mut three)?;
    assert_eq!(three, *values(&[0, 1, 2]));
    world.bcast(&mut one, 2)?;
    assert_eq!(one, [value(2)]);
    world.scatter(&at_root(values(&[5, 6, 7])), &mut one, 1)?;
    assert_eq!(one, [value(5 + me)]);
    world.alltoall(&values(&[10 * me, 10 * me + 1, 10 * me + 2]), &mut three)?;
    assert_eq!(three, *values(&[me, 10 + me, 20 + me]));

    let (mut own, counts) = (vec![value(me); me], if me == 1 { &[0, 1, 2][..] } else { &[] });
    world.gatherv(&own, &mut gathered, counts, 1)?;
    assert_eq!(gathered, at_root(values(&[1, 2, 2])));
    world.allgatherv(&own, &mut three, &[0, 1, 2])?;
    assert_eq!(three, *values(&[1, 2, 2]));
    world.scatterv(&at_root(values(&[5, 6, 7])), counts, &mut own, 1)?;
    assert_eq!(own, values([&[][..], &[5], &[6, 7]][me]));
    let mut traded = vec![blank; 3 * me];
    world.alltoallv(&[value(me); 3], &[0, 1, 2], &mut traded, &[me; 3])?;
    assert_eq!(traded, values(&[vec![0; me], vec![1; me], vec![2; me]].concat()));
    world.barrier()
}

#[test]
fn collectives_move_numbers_arrays_and_structs() {
    on_ranks(3, |world| {
        move_values(world, |number| number as u8)?;
        move_values(world, |number| [number, 1])?;
        Ok(move_values(world, Padded::of)?)
    });
}

#[test]
fn small_collectives_are_right_on_their_short_paths() {
    set_for_ranks("TUTTI_YIELD_WHEN_IDLE", "false");
    set_for_ranks("TUTTI_COLL_BOARD_AFTER_CALLS", "0");
    on_ranks(3, |world| {
        (0..3).try_for_each(|_| move_values(world, |number| number as u8))?;
        Ok(reduce_numbers(world)?)
    });
}

/// Runs on three ranks.
fn reduce_numbers(world: &Comm) -> Result<()> {
    let (me, mut result) = (world.rank(), [0u8]);
    let results = [(Op::SUM, 16), (Op::PRODUCT, 126), (Op::MIN, 3), (Op::MAX, 7)];
    for (op, expected) in results.into_iter().chain([(Op::BIT_AND, 2), (Op::BIT_OR, 7), (Op::BIT_XOR, 2)]) {
        world.allreduce(&[[6, 3, 7][me]], &mut result, op)?;
        assert_eq!(result, [expected], "{op:?}");
    }
    let (own, mut result) = ([me as f64 + 1.0], [-1.0]);
    world.exscan(&own, &mut result, Op::SUM)?;
    assert_eq!(result, [[-1.0, 1.0, 3.0][me]]);
    world.scan(&own, &mut result, Op::PRODUCT)?;
    assert_eq!(result, [[1.0, 2.0, 6.0][me]]);
    world.reduce(&own, if me == 0 { &mut result[..] } else { &mut [] }, Op::MAX, 0)?;
    assert_eq!(result, [[3.0, 2.0, 6.0][me]]);
    world.allreduce_in_place::<u8>(&mut [], Op::SUM)?;
    world.allreduce::<u8>(&[], &mut [], Op::SUM)
}

#[test]
fn predefined_operations_reduce() {
    on_ranks(3, |world| Ok(reduce_numbers(world)?));
}

/// Runs on three ranks.
pub fn reduce_with_closures(world: &Comm) -> Result<()> {
    // The digits of a number and their scale. Joining them is not commutative, and needs both at once.
    let join = |[left, scale]: [u64; 2], [right, shift]: [u64; 2]| [left * shift + right, scale * shift];
    let (me, len) = (world.rank(), LARGE / 10 + 1);
    let (own, mut result) = (vec![[me as u64 + 1, 10]; len], vec![[0; 2]; len]);
    world.scan_with(&own, &mut result, join)?;
    assert!(result == vec![[[1, 10], [12, 100], [123, 1000]][me]; len]);
    world.reduce_with(&own, &mut result, 0, join)?;
    assert!(me != 0 || result == vec![[123, 1000]; len]);

    let (own, mut best) = (vec![Padded::of([4, 9, 2][me]); len], vec![Padded::default(); len]);
    world.allreduce_with(&own, &mut best, |a, b| if a.large < b.large { b } else { a })?;
    assert!(best == vec![Padded::of(9); len]);
    Ok(())
}

#[test]
fn closures_reduce_whole_elements_in_the_order_of_ranks() {
    on_ranks(3, |world| Ok(reduce_with_closures(world)?));
}

#[test]
fn a_closure_that_panics_or_reenters_leaves_the_communicator_usable() {
    on_ranks(2, |world| {
        let reduce = || world.allreduce_with(&[1], &mut [0], |_, _| panic!("in the closure"));
        let mut panics = [u8::from(catch_unwind(AssertUnwindSafe(reduce)).is_err())];
        world.allreduce_in_place(&mut panics, Op::MAX)?;
        assert_eq!(panics, [1]);
        let mut refusals = [0];
        world.allreduce_with(&[0], &mut refusals, |_, _| u8::from(world.barrier().is_err()))?;
        assert_eq!(refusals, [1]);
        Ok(())
    });
}

#[test]
fn slices_of_the_wrong_length_are_refused() {
    on_ranks(2, |world| {
        let (me, one, three) = (world.rank(), &mut [0u8][..], &mut [0u8; 3][..]);
        let refusals = [
            (world.gather(one, three, me), "`recv` has a length of 3; it needs 1 for each of 2 ranks"),
            (world.scatter(three, one, me), "`send` has a length of 3"),
            (world.allgather(three, one), "`recv` has a length of 1"),
            (world.alltoall(three, &mut [0; 3]), "an equal number for each of 2 ranks"),
            (world.alltoall(&[0; 2], one), "as many as `send`, 2"),
            (world.gatherv(one, three, &[3], me), "`counts` has a length of 1"),
            (world.scatterv(three, &[2, 2], one, me), "the sum of its counts, 4"),
            (world.allgatherv(one, three, &[usize::MAX, 4]), "the sum of its counts, 18446744073709551619"),
            (world.alltoallv(one, &[1, 0], three, &[1, 1]), "`recv` has a length of 3"),
            (world.reduce(three, one, Op::SUM, me), "as many as"),
            (world.allreduce(three, one, Op::SUM), "as many as"),
            (world.scan(three, one, Op::SUM), "as many as"),
            (world.exscan(three, one, Op::SUM), "as many as"),
            (world.reduce_with(three, one, me, u8::max), "as many as"),
            (world.allreduce_with(three, one, u8::max), "as many as"),
            (world.scan_with(three, one, u8::max), "as many as"),
            (tutti_mpi::scope(|it| world.iallreduce(it, three, one, Op::SUM).map(drop)), "as many as"),
            (tutti_mpi::scope(|it| world.iallgather(it, three, one).map(drop)), "for each of 2 ranks"),
            (tutti_mpi::scope(|it| world.ialltoall(it, &[0; 2], one).map(drop)), "as many as"),
            (world.bcast(one, 2), "root is 2"),
        ];
        refusals.into_iter().for_each(|(result, words)| assert_fails(result, ErrorKind::InvalidArgument, words));
        Ok(())
    });
}

#[test]
fn ranks_that_reduce_equally_many_bytes_of_different_types_get_errors() {
    set_for_ranks("TUTTI_COLL_BOARD_AFTER_CALLS", "0");
    for ranks in [2, 3] {
        on_ranks(ranks, |world| {
            let (data, mut room) = (vec![[1u8; LARGE]; 2], vec![[0; LARGE]; 2]);
            let result = match world.rank() {
                0 => world.allreduce_with(&data, &mut room, |left, _| left),
                _ => world.allreduce(data.as_flattened(), room.as_flattened_mut(), Op::SUM),
            };
            assert_fails(result, ErrorKind::Mismatch, "MPI_Allreduce");
            Ok(())
        });
    }
}

#[test]
fn ranks_that_disagree_on_lengths_get_errors_and_overrun_nothing() {
    type Collective = fn(&Comm, &[u8], &mut [u8]) -> Result<()>;
    let collectives: [Collective; 5] = [
        |comm, data, room| comm.bcast(&mut room[..data.len()], 1),
        |comm, data, room| comm.allreduce(data, &mut room[..data.len()], Op::SUM),
        |comm, data, room| comm.allgather(data, room),
        |comm, data, room| comm.gatherv(data, room, &[data.len(); 2], 0),
        |comm, data, room| comm.alltoall(data, &mut room[..data.len()]),
    ];
    set_for_ranks("TUTTI_COLL_BOARD_AFTER_CALLS", "0");
    on_ranks(2, |world| {
        for (collective, unit) in collectives.into_iter().flat_map(|collective| [(collective, 2), (collective, LARGE)])
        {
            let len = unit * (1 + world.rank());
            let (data, mut memory) = (vec![1; len], vec![7; 8 * unit]);
            let result = collective(&world.dup()?, &data, &mut memory[..2 * len]);
            assert!(memory[2 * len..].iter().all(|&byte| byte == 7));
            let kind = result.err().map(|error| error.kind());
            assert!(world.rank() == 1 || matches!(kind, Some(ErrorKind::Truncated | ErrorKind::Mismatch)), "{kind:?}");
        }
        Ok(world.barrier()?)
    });
}
