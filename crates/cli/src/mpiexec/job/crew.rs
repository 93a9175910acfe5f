//! The ranks that were started together: by the command line, or by one `MPI_Comm_spawn`.

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use tutti_boot::spawn::Reply;
use tutti_sys::socket::Poller;

use super::diagnosis::Diagnosis;
use super::event::Event;
use super::members::Members;
use super::verdict::Verdict;
use crate::mpiexec::foreign::Tripwire;
use crate::mpiexec::plan::{FIRST_JOB, Plan};

/// By the numbers of their plans.
pub type Crews<'a> = BTreeMap<u32, Crew<'a>>;

pub struct Crew<'a> {
    pub plan: Rc<Plan>,
    pub members: Members<'a>,
    pub diagnosis: Diagnosis,
    pub tripwire: Option<Tripwire>,
    /// The parent, while it waits for the ranks to initialize MPI.
    pub parent: Option<Reply>,
    /// The parent has been told that the spawn has failed, so nothing that the ranks do fails the job.
    is_given_up: bool,
}

impl<'a> Crew<'a> {
    pub fn new(plan: Rc<Plan>, poller: &'a Poller) -> io::Result<Self> {
        let members = Members::new(plan.clone(), poller)?;
        let tripwire = plan.params.substitute_mpi.then(Tripwire::new).transpose()?;
        tripwire.iter().try_for_each(|wire| poller.add(&wire.watched, Event::ForeignMpi.token(plan.number)))?;
        Ok(Self { plan, members, diagnosis: Diagnosis::default(), tripwire, parent: None, is_given_up: false })
    }

    pub fn is_running(&self) -> bool {
        self.members.running().next().is_some()
    }

    /// Answers the parent, if the outcome of its spawn is known.
    pub fn settle(&mut self) {
        let introductions = &mut self.members.introductions;
        if let Some(parent) = self.parent.take_if(|_| introductions.len() == self.plan.size as usize) {
            parent.send(Ok(std::mem::take(introductions).into_values().collect()));
        } else if self.parent.is_some()
            && let Some(rank) = (0..self.plan.size).find(|&rank| self.members.is_over(rank) && self.is_awaited(rank))
        {
            self.give_up(format!("rank {rank} of {:?} ended without calling MPI_Init", self.plan.program(rank).path));
        }
    }

    /// Whether the failure is only that of a spawn, which is the parent's to handle.
    pub fn absorbs(&mut self, verdict: &Verdict) -> bool {
        if let Some(rank) = verdict.rank().filter(|&rank| self.is_awaited(rank)) {
            let path = &self.plan.program(rank).path;
            self.give_up(format!("{path:?} did not get through MPI_Init: {}", verdict.message()));
        } else if let (Verdict::Fault(fault), Some(_)) = (verdict, &self.parent) {
            self.give_up(fault.message.clone());
        }
        self.is_given_up
    }

    fn give_up(&mut self, reason: String) {
        self.is_given_up = true;
        self.members.kill();
        self.parent.take().into_iter().for_each(|parent| parent.send(Err(reason.clone())));
    }

    /// What `mpiexec` says last. Rank numbers alone would point at the first job.
    pub fn report(&self, verdict: Option<&Verdict>) -> String {
        match self.diagnosis.report(verdict) {
            text if text.is_empty() || self.plan.number == FIRST_JOB => text,
            text => format!("spawned job {} ({:?}): {text}", self.plan.number, self.plan.program(0).path),
        }
    }

    fn is_awaited(&self, rank: u32) -> bool {
        self.parent.is_some() && !self.members.introductions.contains_key(&rank)
    }
}
