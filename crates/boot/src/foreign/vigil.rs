//! A thread in each rank watches the next living rank of its node, so every end is noticed with one pidfd for each.
//!
//! Launchers differ here: by default Slurm lets the other ranks run on, and none tells them of an orderly end.

use std::io;
use std::thread::sleep;
use std::time::{Duration, Instant};

use tutti_sys::process::{self, Pid, Status};
use tutti_sys::socket::Poller;
use tutti_sys::thread::spawn_without_signals;

use super::{Foreign, Neighbourhood, ending};
use crate::board::Phase;

/// A launcher that ends the job by itself knows how the rank died, so it goes first.
const LAUNCHERS_TURN: Duration = Duration::from_millis(500);
/// Ranks that have not heard the alarm yet would take this one's end for a failure of its own.
const ALARMS_TURN: Duration = Duration::from_millis(100);
const POLL_WITHOUT_PIDFDS: Duration = Duration::from_millis(100);

const NEIGHBOUR: u64 = 0;
const BELL: u64 = 1;
const CALL: u64 = 2;

struct Vigil {
    foreign: &'static Foreign,
    neighbourhood: &'static Neighbourhood,
    poller: Poller,
}

pub(super) fn start(foreign: &'static Foreign, neighbourhood: &'static Neighbourhood) -> io::Result<()> {
    let poller = Poller::new()?;
    if let Some(alarm) = &neighbourhood.alarm {
        poller.add(&alarm.bell, BELL)?;
        alarm.line.iter().try_for_each(|line| poller.add(&line.listener, CALL))?;
    } else if neighbourhood.ranks.len() == 1 {
        return Ok(());
    }
    spawn_without_signals("tutti-vigil", move || Vigil { foreign, neighbourhood, poller }.keep()).map(drop)
}

impl Vigil {
    fn keep(&self) {
        let Neighbourhood { ranks, roll, board, alarm } = self.neighbourhood;
        let own_seat = ranks.partition_point(|&rank| rank < self.foreign.greeting.rank);
        let can_see_pids = roll.pid(own_seat).is_some();
        for seat in (own_seat + 1..ranks.len()).chain(0..own_seat) {
            let Some(pid) = roll.pid(seat).filter(|_| can_see_pids && !board.has_ended(ranks[seat])) else { continue };
            self.await_end(pid);
            if board.phase(ranks[seat]) != Phase::AfterMpi {
                self.fail_for(ranks[seat], pid);
            }
            board.mark_ended(ranks[seat]);
        }
        while alarm.is_some() {
            self.wait(None);
        }
    }

    fn fail_for(&self, rank: u32, pid: Pid) -> ! {
        let end_of_turn = Instant::now() + LAUNCHERS_TURN;
        while Instant::now() < end_of_turn {
            self.wait(Some(end_of_turn));
        }
        let status = self.neighbourhood.roll.status().unwrap_or_else(|| {
            let is_in_shmem = self.neighbourhood.board.phase(rank) == Phase::InShmem;
            let call = if is_in_shmem { "shmem_finalize" } else { "MPI_Finalize" };
            ending::say(rank, pid, &format!("ended without calling {call}"));
            1
        });
        self.foreign.end_job(status)
    }

    fn await_end(&self, pid: Pid) {
        match process::watch(pid).and_then(|pidfd| self.poller.add(&pidfd, NEIGHBOUR).map(|()| pidfd)) {
            Ok(pidfd) => {
                while !self.wait(None) {}
                self.poller.remove(pidfd);
            }
            Err(_) => {
                // A first thread that has ended stays listed while the others run.
                while Status::of(pid).map_or_else(|| exists(pid), |status| status.state != 'Z' || status.threads > 1) {
                    self.wait(Some(Instant::now() + POLL_WITHOUT_PIDFDS));
                }
            }
        }
    }

    /// Attends to the alarm, and returns whether the neighbour has ended.
    fn wait(&self, deadline: Option<Instant>) -> bool {
        let Neighbourhood { roll, alarm, .. } = self.neighbourhood;
        let tokens: Vec<_> = self.poller.wait(deadline).collect();
        if tokens.contains(&BELL) {
            sleep(ALARMS_TURN);
            process::exit_now(roll.status().unwrap_or(1).into());
        }
        alarm.iter().filter(|_| tokens.contains(&CALL)).for_each(|alarm| alarm.answer(roll));
        tokens.contains(&NEIGHBOUR)
    }
}

fn exists(pid: Pid) -> bool {
    // Signal 0 is not sent.
    process::send_signal(pid, 0)
}
