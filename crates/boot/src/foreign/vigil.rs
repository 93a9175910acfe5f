//! A thread in each rank watches the next living rank of its node, so every end is noticed with one pidfd for each.
//!
//! Launchers differ here: by default Slurm lets the other ranks run on, and none tells them of an orderly end.

use std::io;
use std::thread::sleep;
use std::time::Duration;

use tutti_sys::process::{self, Pid, Status};
use tutti_sys::socket::Poller;
use tutti_sys::thread::spawn_without_signals;

use super::{Foreign, Neighbourhood, ending};
use crate::board::Phase;

/// A launcher that ends the job by itself knows how the rank died, so it goes first.
const LAUNCHERS_TURN: Duration = Duration::from_millis(500);
const POLL_WITHOUT_PIDFDS: Duration = Duration::from_millis(100);

pub(super) fn start(foreign: &'static Foreign, neighbourhood: &'static Neighbourhood) -> io::Result<()> {
    let Neighbourhood { ranks, roll, board } = neighbourhood;
    let own_seat = ranks.partition_point(|&rank| rank < foreign.greeting.rank);
    if ranks.len() == 1 || roll.pid(own_seat).is_none() {
        return Ok(());
    }
    let keep = move || {
        for seat in (own_seat + 1..ranks.len()).chain(0..own_seat) {
            let Some(pid) = roll.pid(seat).filter(|_| !board.has_ended(ranks[seat])) else { continue };
            await_end(pid);
            if board.phase(ranks[seat]) != Phase::AfterMpi {
                fail_for(foreign, neighbourhood, ranks[seat], pid);
            }
            board.mark_ended(ranks[seat]);
        }
    };
    spawn_without_signals("tutti-vigil", keep).map(drop)
}

fn fail_for(foreign: &Foreign, Neighbourhood { roll, .. }: &Neighbourhood, rank: u32, pid: Pid) -> ! {
    sleep(LAUNCHERS_TURN);
    let status = roll.status().unwrap_or_else(|| {
        ending::say(rank, pid, "ended without calling MPI_Finalize");
        1
    });
    foreign.end_job(status)
}

fn await_end(pid: Pid) {
    let watched = process::watch(pid).and_then(|pidfd| {
        let poller = Poller::new()?;
        poller.add(&pidfd, 0).map(|()| (poller, pidfd))
    });
    match watched {
        Ok((poller, _pidfd)) => while poller.wait(None).next().is_none() {},
        Err(_) => {
            // A first thread that has ended stays listed while the others run.
            while Status::of(pid).map_or_else(|| exists(pid), |status| status.state != 'Z' || status.threads > 1) {
                sleep(POLL_WITHOUT_PIDFDS);
            }
        }
    }
}

fn exists(pid: Pid) -> bool {
    // SAFETY: signal 0 is not sent.
    unsafe { libc::kill(pid, 0) == 0 }
}
