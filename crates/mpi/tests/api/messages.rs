//! Blocking messages and probes.

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{ANY_SOURCE, ANY_TAG, ErrorKind};

use crate::support::{LARGE, assert_fails, neighbours};

#[test]
fn messages_of_any_length_go_round_a_ring() {
    on_ranks(3, |world| {
        let (before, after) = neighbours(world);
        for len in [0, 1, 100, LARGE] {
            let (data, mut buffer) = (vec![world.rank() as u8; len], vec![9u8; len + 1]);
            let status = world.sendrecv(&data, after, 3, &mut buffer, before, ANY_TAG)?;
            assert_eq!((status.source(), status.tag(), status.count::<u8>()), (before, 3, Some(len)));
            assert!(buffer[..len].iter().all(|&byte| byte == before as u8) && buffer[len] == 9);
        }
        Ok(())
    });
}

#[test]
fn probes_describe_a_message_and_leave_it() {
    on_ranks(2, |world| {
        if world.rank() == 0 {
            world.ssend(&[1u32, 2, 3], 1, 8)?;
            return Ok(world.send(&vec![0.5; LARGE], 1, 9)?);
        }
        let status = world.probe(ANY_SOURCE, ANY_TAG)?;
        assert_eq!(
            (status.source(), status.tag(), status.count::<u32>(), status.count::<u64>()),
            (0, 8, Some(3), None)
        );
        assert_eq!((world.iprobe(0, 8)?, world.iprobe(0, 9)?), (Some(status), None));
        assert_eq!(world.recv_vec::<u32>(0, 8)?, (vec![1, 2, 3], status));
        assert_eq!(world.recv_vec::<f64>(ANY_SOURCE, 9)?.0, vec![0.5; LARGE]);
        Ok(())
    });
}

#[test]
fn a_message_that_does_not_fit_is_an_error_and_overruns_nothing() {
    on_ranks(2, |world| {
        for len in [3, LARGE + 1] {
            if world.rank() == 0 {
                world.send(&vec![1u8; len], 1, 0)?;
                world.send(&vec![1u8; len], 1, 0)?;
                continue;
            }
            let mut buffer = vec![0u8; len];
            assert_fails(world.recv(&mut buffer[..len - 1], 0, 0), ErrorKind::Truncated, "Rank 0 sent");
            assert_eq!(buffer[len - 1], 0);
            assert_fails(world.recv_vec::<u16>(0, 0), ErrorKind::Truncated, "Rank 0 sent");
        }
        Ok(())
    });
}

#[test]
fn bad_ranks_and_tags_never_turn_into_wildcards() {
    on_ranks(1, |world| {
        world.send(&[1u8], 0, 0)?;
        for rank in [1, usize::MAX, usize::MAX - 2, 1 << 32] {
            assert_fails(world.send(&[0u8], rank, 0), ErrorKind::InvalidArgument, &format!("destination is {rank}"));
            assert_fails(world.recv(&mut [0u8], rank, 0), ErrorKind::InvalidArgument, &format!("source is {rank}"));
        }
        for tag in [-1, -2] {
            assert_fails(world.send(&[0u8], 0, tag), ErrorKind::InvalidArgument, "The tag is");
            assert_fails(world.recv(&mut [0u8], 0, tag), ErrorKind::InvalidArgument, "The tag is");
        }
        Ok(())
    });
}

#[test]
fn nobody_waits_for_a_rank_that_has_ended() {
    on_ranks(2, |world| {
        if world.rank() == 0 {
            assert_fails(world.recv(&mut [0u8], 1, 0), ErrorKind::PeerLost, "Rank 1");
        }
        Ok(())
    });
}
