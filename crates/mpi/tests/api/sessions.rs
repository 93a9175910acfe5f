//! Sessions, communicators, threads and errors.

use std::sync::mpsc;
use std::thread;

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{Comm, Error, ErrorKind, File, Op, Result, Session, Status, Window, WindowLock};

use crate::support::{Padded, assert_fails, neighbours};

fn sum_of_ranks(comm: &Comm) -> Result<usize> {
    let mut sum = [comm.rank()];
    comm.allreduce_in_place(&mut sum, Op::SUM)?;
    Ok(sum[0])
}

/// What comes before `on_ranks` runs on the ranks too, and there is the only session open.
#[test]
fn mpi_opens_again_after_its_last_session_has_closed() -> Result<()> {
    for round in 0..3 {
        let session = Session::open()?;
        let world = session.world()?;
        let mut value = [Padded::of(round + world.rank())];
        world.bcast(&mut value, 0)?;
        assert_eq!(value, [Padded::of(round)]);
        std::mem::forget(world);
        session.close()?;
    }
    on_ranks(3, |world| {
        assert_eq!(sum_of_ranks(world)?, 3);
        Ok(())
    });
    Ok(())
}

#[test]
fn each_process_set_makes_a_communicator() {
    on_ranks(3, |world| {
        let session = world.session();
        let size = |set: &String| session.comm(set, "sets").map(|comm| comm.size());
        assert_eq!(session.process_sets(), ["mpi://WORLD", "mpi://SELF", "mpix://SHARED"]);
        assert_eq!(session.process_sets().iter().map(size).collect::<Result<Vec<_>>>()?, [3, 1, 3]);
        assert_fails(session.comm("mpi://MOON", ""), ErrorKind::InvalidArgument, "no process set \"mpi://MOON\"");
        Ok(())
    });
}

#[test]
fn new_communicators_have_their_own_ranks_and_messages() {
    on_ranks(4, |world| {
        let reversed = world.split(world.rank() % 2, world.size() - world.rank())?;
        assert_eq!((reversed.size(), reversed.rank()), (2, 1 - world.rank() / 2));
        assert_eq!(world.split_by_node()?.rank(), world.rank());
        assert_fails(world.split(usize::MAX, 0), ErrorKind::InvalidArgument, "The color is 18446744073709551615");

        let (twin, (before, after)) = (world.dup()?, neighbours(world));
        world.send(&[1], after, 0)?;
        twin.send(&[2], after, 0)?;
        assert_eq!([twin.recv_vec::<i32>(before, 0)?.0, world.recv_vec(before, 0)?.0], [[2], [1]]);
        Ok(())
    });
}

#[test]
fn an_error_names_the_rank_the_call_the_line_and_the_cause() {
    on_ranks(2, |world| {
        world.set_name("solver")?;
        let error = world.send(&[0u8], 9, 0).unwrap_err();
        let (rank, place) = (world.rank(), format!("{}:{}", file!(), line!() - 1));
        let cause = "MPI_ERR_RANK: The destination is 9; \"solver\" has ranks 0 to 1.";
        assert_eq!(format!("{error:?}"), format!("rank {rank}: MPI_Send at {place} failed with {cause}"));
        assert_eq!((error.rank(), error.call()), (rank, "MPI_Send"));
        Ok(())
    });
}

#[test]
fn threads_have_sessions_of_their_own_or_share_a_communicator() {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Session, Comm, Window<f64>, WindowLock, File, Status, Error)>();
    on_ranks(2, |world| {
        let work = |tag: i32| -> Result<()> {
            let (session, mut answer) = (Session::open()?, [0]);
            let (own, peer) = (session.comm("mpi://WORLD", &tag.to_string())?, 1 - world.rank());
            for _ in 0..20 {
                world.sendrecv(&[tag], peer, tag, &mut answer, peer, tag)?;
                own.allreduce_in_place(&mut answer, Op::SUM)?;
                assert_eq!(answer, [2 * tag]);
            }
            Ok(())
        };
        let results = thread::scope(|threads| [1, 2].map(|tag| threads.spawn(move || work(tag))).map(|it| it.join()));
        Ok(results.into_iter().try_for_each(Result::unwrap)?)
    });
}

#[test]
fn a_second_thread_cannot_enter_a_collective_that_is_under_way() {
    on_ranks(2, |world| {
        if world.rank() == 1 {
            world.recv::<u8>(&mut [], 0, 0)?;
            return Ok(world.barrier()?);
        }
        // Neither barrier can end before rank 1 is told, so the first result is the refusal.
        let (results, first_to_end) = mpsc::channel();
        thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| results.send(world.barrier()).unwrap());
            }
            assert_fails(first_to_end.recv()?, ErrorKind::Other, "still in another collective call");
            world.send::<u8>(&[], 1, 0)?;
            Ok(first_to_end.recv()??)
        })
    });
}
