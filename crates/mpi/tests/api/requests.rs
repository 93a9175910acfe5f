//! Scopes and requests: however a scope ends, no operation is left with its buffer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{ANY_SOURCE, Comm, ErrorKind, Op, Request, Result, scope};

use crate::support::{LARGE, assert_fails, neighbours, set_for_ranks};

fn forget_requests(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let (data, mut buffer, mut sum) = (vec![world.rank(); LARGE], vec![9; LARGE], vec![0; LARGE]);
    scope(|scope| {
        std::mem::forget(world.isend(scope, &data, after, 0)?);
        std::mem::forget(world.irecv(scope, &mut buffer, before, 0)?);
        std::mem::forget(world.iallreduce(scope, &data, &mut sum, Op::SUM)?);
        Ok(())
    })?;
    assert!(buffer == vec![before; LARGE] && sum == vec![3; LARGE]);
    Ok(())
}

#[test]
fn a_scope_completes_forgotten_requests() {
    on_ranks(3, |world| Ok(forget_requests(world)?));
}

#[test]
fn the_check_finds_nothing_in_a_correct_program() {
    set_for_ranks("TUTTI_CHECK", "true");
    on_ranks(3, |world| {
        forget_requests(&world.dup()?)?;
        crate::collectives::reduce_with_closures(world)?;
        crate::windows::use_fences(world)?;
        leave_scopes_early(world)?;
        Ok(())
    });
}

#[test]
fn a_wait_gives_the_buffer_back_for_the_next_receive() {
    on_ranks(2, |world| {
        let (peer, rounds, mut storage) = (1 - world.rank(), Vec::from_iter(0..20), [0; 2]);
        Ok(scope(|scope| {
            let mut free = &mut storage[..];
            for round in rounds.chunks(1) {
                let receive = world.irecv(scope, free, ANY_SOURCE, 4)?;
                world.isend(scope, round, peer, 4)?.wait()?;
                while !receive.is_complete()? {}
                let (buffer, status) = receive.wait()?;
                assert_eq!((&*buffer, status.source(), status.count::<i32>()), (&[round[0], 0][..], peer, Some(1)));
                free = buffer;
            }
            Ok(())
        })?)
    });
}

#[test]
fn any_request_can_be_awaited_and_an_unmatched_one_cancelled() {
    on_ranks(1, |world| {
        let mut buffers = [0u8; 20];
        Ok(scope(|scope| {
            let receives = buffers.chunks_mut(1).zip(0..).map(|(buffer, tag)| world.irecv(scope, buffer, 0, tag));
            let mut requests = receives.collect::<Result<Vec<_>>>()?;
            world.send(&[7u8], 0, 13)?;
            assert_eq!((Request::wait_any(&requests)?, requests[0].is_complete()?), (13, false));
            for (index, request) in requests.drain(..).enumerate() {
                assert_eq!(request.cancel()?.map(|(buffer, _)| buffer[0]), (index == 13).then_some(7));
            }
            assert_fails(Request::wait_any(&requests), ErrorKind::InvalidArgument, "no requests");
            Ok(())
        })?)
    });
}

/// A receive that was left posted would take the last message.
fn leave_scopes_early(world: &Comm) -> Result<()> {
    let (me, mut buffer, large) = (world.rank(), [0u8], vec![1u8; LARGE]);
    let by_error = scope(|scope| {
        world.irecv(scope, &mut buffer, me, 1)?;
        world.isend(scope, &large, me, 2)?;
        world.send(&[0u8], world.size(), 0)
    });
    assert_fails(by_error, ErrorKind::InvalidArgument, "MPI_Send");

    let mut sum = [0];
    let by_panic = catch_unwind(AssertUnwindSafe(|| {
        scope::<()>(|scope| {
            std::mem::forget(world.irecv(scope, &mut buffer, me, 1)?);
            world.iallreduce(scope, &[1], &mut sum, Op::SUM)?;
            panic!("with two requests running");
        })
    }));
    assert!(by_panic.is_err() && sum == [world.size()]);

    let mut short = [0u8];
    let by_failed_wait = scope(|scope| {
        world.irecv(scope, &mut short, me, 3)?;
        world.irecv(scope, &mut buffer, me, 1)?;
        world.send(&[1u8, 2], me, 3)
    });
    assert_fails(by_failed_wait, ErrorKind::Truncated, "MPI_Waitall");

    let mut last = [0u8];
    world.sendrecv(&[5u8], me, 1, &mut last, me, 1)?;
    assert_eq!((last, buffer, world.iprobe(me, 2)?), ([5], [0], None));
    Ok(())
}

#[test]
fn a_scope_that_fails_or_panics_withdraws_its_messages_and_ends_its_collectives() {
    on_ranks(2, |world| Ok(leave_scopes_early(world)?));
}

#[test]
fn a_failure_that_a_wait_has_told_is_not_told_again() {
    on_ranks(2, |world| {
        let mut buffer = [0u8];
        Ok(scope(|scope| {
            if world.rank() == 0 {
                assert_fails(world.irecv(scope, &mut buffer, 1, 0)?.wait(), ErrorKind::PeerLost, "MPI_Wait at");
            }
            Ok(())
        })?)
    });
}

#[test]
fn nonblocking_collectives_overlap() {
    on_ranks(3, |world| {
        let (me, blocks) = ([world.rank()], [0, 1, 2].map(|to| 10 * world.rank() + to));
        let (mut shared, mut ranks, mut traded) = (me, [9; 3], [9; 3]);
        Ok(scope(|scope| {
            let barrier = world.ibarrier(scope)?;
            let bcast = world.ibcast(scope, &mut shared, 2)?;
            let allgather = world.iallgather(scope, &me, &mut ranks)?;
            let alltoall = world.ialltoall(scope, &blocks, &mut traded)?;
            assert_eq!(alltoall.wait()?, [0, 10, 20].map(|from| from + me[0]));
            assert_eq!(allgather.wait()?, [0, 1, 2]);
            assert_eq!(bcast.cancel()?.as_deref(), Some(&[2][..]));
            barrier.wait()
        })?)
    });
}
