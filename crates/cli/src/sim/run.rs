//! The scheduler's thread, and what the supervisor and its site tell it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tutti_boot::Simulated;
use tutti_boot::nodes::{Directory, NodeRecord, Secret};
use tutti_boot::protocol::SIMULATED_VARIABLE;
use tutti_sim::scheduler::{Handle, Scheduler};
use tutti_sys::memory::memfd;
use tutti_sys::process::Pid;
use tutti_sys::socket::{Poller, wait_until_readable};

use super::outcome::{Outcome, seconds};
use super::setup::Simulation;
use crate::mpiexec::Rounds;
use crate::mpiexec::mailbox::{Mailbox, mailbox};

/// A run that is shorter shows no progress.
const FIRST_PROGRESS: Duration = Duration::from_secs(2);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// A simulation under way.
pub struct Run {
    pub setup: Arc<Simulation>,
    /// The directory of hosts, and the fold.
    pub descriptors: [OwnedFd; 2],
    scheduler: Handle,
    result: Mailbox<Result<Outcome, String>>,
    outcome: Option<Outcome>,
    ended: RefCell<HashSet<u32>>,
    start: Instant,
    /// `None` without a terminal.
    next_progress: Option<Instant>,
}

impl Run {
    pub fn start(setup: Arc<Simulation>, rounds: Rounds) -> io::Result<Self> {
        tutti_sys::fault::step("starting the scheduler")?;
        let record = |node: &super::setup::Node| NodeRecord {
            host: node.name.clone(),
            addresses: Vec::new(),
            ports: vec![0; node.ranks.len()],
        };
        let records: Vec<_> = setup.nodes.iter().map(record).collect();
        let directory = Directory::write(&Secret([0; 32]), &setup.node_of, &records)?;
        let descriptors = [directory, memfd(c"tutti-fold", Simulated::FOLD_BYTES)?];
        let ((postman, result), (made, handle), start) = (mailbox()?, mpsc::channel(), Instant::now());
        let shared = Arc::clone(&setup);
        std::thread::Builder::new().name("scheduler".into()).spawn(move || {
            let Simulation { platform, settings, seed, nodes, node_of, .. } = &*shared;
            let hosts: Vec<_> = node_of.iter().map(|&node| nodes[node as usize].host).collect();
            match Scheduler::new(platform, settings, &hosts, *seed) {
                Ok(scheduler) => {
                    _ = made.send(Ok(scheduler.handle()));
                    postman.post(
                        scheduler.run(|| rounds.end()).map(|summary| Outcome::new(&summary, &shared, start.elapsed())),
                    );
                }
                Err(error) => _ = made.send(Err(error)),
            }
        })?;
        let scheduler = handle.recv().map_err(io::Error::other)??;
        let next_progress = (io::stderr().is_terminal() && !setup.is_quiet).then(|| start + FIRST_PROGRESS);
        Ok(Self {
            setup,
            descriptors,
            scheduler,
            result,
            outcome: None,
            ended: RefCell::default(),
            start,
            next_progress,
        })
    }

    /// As `NAME=VALUE`, for every rank.
    pub fn variables(&self) -> [String; 2] {
        let (name, value) = self.scheduler.variable();
        [format!("{SIMULATED_VARIABLE}={}", self.setup.settings.host_speed), format!("{name}={value}")]
    }

    pub fn rank_started(&self, rank: u32, pid: Pid) {
        self.scheduler.rank_started(rank, pid.cast_unsigned());
    }

    /// A script and its MPI program each end, and the first counts.
    pub fn rank_ended(&self, rank: u32) {
        if self.ended.borrow_mut().insert(rank) {
            self.scheduler.rank_ended(rank);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.next_progress
    }

    /// A line for the terminal, if one is due.
    pub fn progress(&mut self) -> Option<String> {
        self.next_progress.filter(|&due| due <= Instant::now())?;
        self.next_progress = Some(Instant::now() + PROGRESS_INTERVAL);
        let (progress, real) = (self.scheduler.progress(), self.start.elapsed().as_secs());
        Some(format!("simulated {} in {real} s, {} messages", seconds(progress.virtual_seconds), progress.messages))
    }

    /// Call it when the descriptor is readable. The error is why the simulation cannot go on.
    pub fn take_result(&mut self, poller: &Poller) -> Result<(), String> {
        poller.remove(&self.result);
        self.outcome = self.result.take().and_then(|mut results| results.pop()).transpose()?.or(self.outcome.take());
        Ok(())
    }

    /// Call it when no rank is left.
    pub fn finish(&mut self, poller: &Poller) -> Outcome {
        self.scheduler.stop();
        wait_until_readable(&self.result);
        let outcome = self.take_result(poller).ok().and(self.outcome.take());
        outcome.unwrap_or_else(|| Outcome::cut_short(self.scheduler.progress(), self.start.elapsed()))
    }
}

/// Becomes readable when the scheduler has ended.
impl AsFd for Run {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.result.as_fd()
    }
}
