//! The job's processes on one node. A site obeys the supervisor's orders and reports what happens; it decides nothing.
//!
//! The supervisor has one site in its own process, and each daemon has one.

mod capacity;
mod members;
mod nursery;
mod preload;
mod start;
mod worlds;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::process::ExitStatus;

use tutti_boot::nodes::Secret;
use tutti_boot::spawn::Reply;
use tutti_params::Params;
use tutti_params::tuning::Tuning;
use tutti_sys::process::{self, FileLimit, Pid};
use tutti_sys::socket::Poller;

use super::event::Event;
use super::link::{Order, Report, Share, Stream};
use crate::fault::{Fault, Result, say};
use crate::sim::Run;
use crate::substitution::Substitution;
use members::Members;
use start::Ramp;

/// What all crews of a site have in common.
pub struct Ground {
    /// For messages.
    pub name: String,
    pub params: Params,
    /// `None` until the job needs a network.
    pub secret: Option<Secret>,
    pub file_limit: FileLimit,
    /// Present if it is to replace that of the supervisor, which may not hold here.
    pub substitution: Option<Substitution>,
    /// For the first crew's profile.
    pub records: Option<File>,
    /// For the rank that reads. `None` lets it share this process's.
    pub input: Option<OwnedFd>,
    pub simulation: Option<Run>,
    /// Read when the first rank joins.
    pub tuning: OnceCell<Option<Tuning>>,
}

impl Ground {
    /// A simulation must not depend on the machine that runs it.
    fn tuning(&self) -> Option<&Tuning> {
        let find = || tutti_boot::tuning::find(&self.params, |warning| say(&self.name, warning));
        self.tuning.get_or_init(|| self.simulation.is_none().then(find)?).as_ref()
    }
}

/// What a site has for its owner to take.
#[derive(Default)]
pub struct Outcome {
    /// With the number of their crew.
    pub reports: Vec<(u32, Report)>,
    /// The output of ranks that have started.
    pub pipes: Vec<(u32, Stream, io::PipeReader)>,
}

pub struct Site<'a> {
    pub ground: Ground,
    outcome: Outcome,
    poller: &'a Poller,
    crews: BTreeMap<u32, (Members<'a>, Ramp)>,
    /// The crew and rank of each.
    children: HashMap<Pid, (u32, u32)>,
    /// Those who wait for a spawn or a name, by ticket.
    parents: HashMap<u32, Reply>,
    last_ticket: u32,
}

impl<'a> Site<'a> {
    pub fn new(ground: Ground, poller: &'a Poller) -> Self {
        let (outcome, crews, children, parents) = Default::default();
        Self { ground, outcome, poller, crews, children, parents, last_ticket: 0 }
    }

    pub fn take_outcome(&mut self) -> Outcome {
        let (mut spawns, mut errands) = (Vec::new(), Vec::new());
        for (&number, (members, _)) in &mut self.crews {
            self.outcome.reports.extend(members.reports.drain(..).map(|report| (number, report)));
            spawns.extend(members.spawns.drain(..).map(|spawn| (number, spawn)));
            errands.extend(members.errands.drain(..).map(|errand| (number, errand)));
        }
        for (number, (request, reply)) in spawns {
            let ticket = self.hold(reply);
            self.outcome.reports.push((number, Report::Spawn { ticket, request }));
        }
        for (number, (rank, errand, reply)) in errands {
            let ticket = self.hold(reply);
            self.outcome.reports.push((number, Report::Name { ticket, rank, errand }));
        }
        std::mem::take(&mut self.outcome)
    }

    /// Returns the ticket under which the question is answered.
    pub fn hold(&mut self, parent: Reply) -> u32 {
        self.last_ticket = self.last_ticket.wrapping_add(1);
        self.parents.insert(self.last_ticket, parent);
        self.last_ticket
    }

    pub fn obey(&mut self, number: u32, order: Order) {
        let obeyed = match order {
            Order::Prepare { share } => self.prepare(number, share),
            Order::Spawned { ticket, children } => return self.answer(ticket, Ok(children)),
            Order::NotSpawned { ticket, reason } => return self.answer(ticket, Err(reason)),
            Order::Named { ticket, port } => {
                return self.parents.remove(&ticket).into_iter().for_each(|asker| asker.name(port.clone()));
            }
            Order::ForgetCrew => return drop(self.crews.remove(&number)),
            Order::HangUp => return self.hang_up(),
            order => self.obey_for_crew(number, order),
        };
        self.outcome.reports.extend(obeyed.err().map(|fault| (number, fault.into())));
    }

    pub fn handle(&mut self, event: Event, number: u32) {
        let Some((members, ramp)) = self.crews.get_mut(&number) else { return };
        let handled = match event {
            Event::ForeignMpi => return members.reports.push(ramp.trip(self.poller).into()),
            Event::Member(rank) => return members.check(rank),
            Event::Caller => members.accept(),
            Event::Stranger(stranger) => members.greet(stranger, &self.ground),
            _ => Ok(()),
        };
        members.reports.extend(handled.err().map(|error| Fault::cannot("admit a rank", &error).into()));
    }

    /// Returns whether it was started for a rank.
    pub fn child_ended(&mut self, pid: Pid, status: ExitStatus) -> bool {
        let Some((number, rank)) = self.children.remove(&pid) else { return false };
        self.crews.get_mut(&number).into_iter().for_each(|(members, _)| members.child_ended(rank, pid, status));
        true
    }

    pub fn has_ranks(&self) -> bool {
        !self.children.is_empty()
    }

    /// Reaches the ranks and all other descendants, but for the `spared` ones and theirs.
    pub fn signal_all(&self, signal: i32, spared: &[Pid]) {
        let others = process::descendants_but(spared).into_iter().filter(|pid| !self.children.contains_key(pid));
        self.children.keys().copied().chain(others).for_each(|pid| _ = process::send_signal(pid, signal));
    }

    /// Takes the ranks' last messages, and closes every connection.
    pub fn hang_up(&mut self) {
        self.crews.values_mut().for_each(|(members, _)| members.hang_up());
        self.parents.clear();
    }

    fn prepare(&mut self, number: u32, mut share: Share) -> Result<()> {
        let running = self.crews.values().map(|(members, _)| members.running_count()).sum();
        let ramp = Ramp::new(number, &mut share, &self.ground, running, self.poller)?;
        let has_ranks = !share.ranks.is_empty();
        let members = Members::new(number, share, &ramp.socket_name, self.poller)
            .map_err(|error| Fault::cannot("start the job", &error))?;
        self.crews.insert(number, (members, ramp));
        if has_ranks { self.obey_for_crew(number, Order::OpenWorld { world: 0 }) } else { Ok(()) }
    }

    fn obey_for_crew(&mut self, number: u32, order: Order) -> Result<()> {
        let Some((members, ramp)) = self.crews.get_mut(&number) else { return Ok(()) };
        match order {
            Order::OpenWorld { world } => {
                members.open_world(world, &self.ground).map_err(|error| Fault::cannot("open ports", &error))?;
            }
            Order::Table { world: 0, records } => {
                let mut waiting = members.share.ranks.clone().into_iter();
                let started = members.complete_world(0, &records, &self.ground).and_then(|()| {
                    while let Some(&rank) = waiting.as_slice().first() {
                        let pid = ramp.start(&members.share, rank, &mut self.ground, &mut self.outcome)?;
                        members.child_started(rank, pid);
                        self.ground.simulation.iter().for_each(|run| run.rank_started(rank, pid));
                        self.children.insert(pid, (number, rank));
                        waiting.next();
                    }
                    Ok(())
                });
                if let Err(fault) = started {
                    members.reports.extend([fault.into(), Report::Unstarted { ranks: waiting.collect() }]);
                }
            }
            Order::Table { world, records } => members.complete_world(world, &records, &self.ground)?,
            Order::MarkEnded { ends } => {
                members.worlds.mark_ended(&ends);
                if let Some(run) = &self.ground.simulation {
                    ends.iter().for_each(|end| run.rank_ended(end.rank));
                }
            }
            Order::Ask { question } => members.ask(question),
            Order::Surveyed { survey } => members.deliver(&survey),
            Order::KillCrew => members.kill(),
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, ticket: u32, outcome: std::result::Result<Vec<Vec<u64>>, String>) {
        if let Some(parent) = self.parents.remove(&ticket) {
            parent.send(outcome);
        }
    }
}
