//! The ranks that were started together: by the command line, or by one `MPI_Comm_spawn`.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::diagnosis::Diagnosis;
use super::roster::Roster;
use super::verdict::Verdict;
use crate::mpiexec::link::{Order, Stream};
use crate::mpiexec::output::{Destination, Outlet};
use crate::mpiexec::plan::{FIRST_JOB, Plan};

/// By the numbers of their plans.
pub type Crews = BTreeMap<u32, Crew>;

pub struct Crew {
    pub plan: Rc<Plan>,
    /// By node.
    pub sites: Vec<u32>,
    /// By rank.
    pub node_of: Vec<u32>,
    pub roster: Roster,
    pub diagnosis: Diagnosis,
    /// For the parent, by rank.
    pub introductions: BTreeMap<u32, Vec<u64>>,
    /// Present while it waits for the ranks to initialize MPI.
    parent: Option<Parent>,
    /// For the parent's site.
    answer: Option<(u32, Order)>,
    /// The parent has been told that the spawn has failed, so nothing that the ranks do fails the job.
    is_given_up: bool,
}

#[derive(Clone, Copy)]
pub struct Parent {
    pub site: u32,
    pub ticket: u32,
}

impl Crew {
    pub fn new(plan: Rc<Plan>, sites: Vec<u32>, parent: Option<Parent>) -> Self {
        Self {
            node_of: plan.node_of_rank(),
            roster: Roster::new(plan.size, sites.len()),
            diagnosis: Diagnosis::default(),
            introductions: BTreeMap::new(),
            answer: None,
            is_given_up: false,
            plan,
            sites,
            parent,
        }
    }

    pub fn is_running(&self) -> bool {
        self.roster.running().next().is_some()
    }

    pub fn node_at(&self, site: u32) -> Option<usize> {
        self.sites.iter().position(|&other| other == site)
    }

    pub fn has_rank_at(&self, rank: u32, site: u32) -> bool {
        self.node_of.get(rank as usize).is_some_and(|&node| self.sites[node as usize] == site)
    }

    /// With the site that each is for.
    pub fn take_orders(&mut self) -> Vec<(u32, Order)> {
        self.settle();
        let for_all = self.roster.take_orders();
        let for_all = for_all.iter().flat_map(|order| self.sites.iter().map(|&site| (site, order.clone())));
        for_all.chain(self.diagnosis.deliveries.drain(..)).chain(self.answer.take()).collect()
    }

    /// Whether the failure is only that of a spawn, which is the parent's to handle.
    pub fn absorbs(&mut self, verdict: &Verdict) -> bool {
        if let Some(rank) = verdict.rank().filter(|&rank| self.is_awaited(rank)) {
            let path = &self.plan.program(rank).path;
            self.give_up(format!("{path:?} did not get through MPI_Init: {}", self.describe(verdict)));
        } else if let (Verdict::Fault(fault), Some(_)) = (verdict, &self.parent) {
            self.give_up(fault.message.clone());
        }
        self.is_given_up
    }

    /// Names the rank's host, unless all are on this machine.
    pub fn describe(&self, verdict: &Verdict) -> String {
        if let Some((simulation, rank)) = self.plan.simulation.as_ref().zip(verdict.rank()) {
            return verdict.message(Some(&simulation.node(rank).name));
        }
        let node = verdict.rank().map(|rank| &self.plan.nodes[self.node_of[rank as usize] as usize]);
        verdict.message(node.filter(|_| self.plan.nodes.iter().any(|node| !node.is_local)).map(|node| &*node.host))
    }

    /// What `mpiexec` says last. Rank numbers alone would point at the first job.
    pub fn report(&self, verdict: Option<&Verdict>) -> String {
        match self.diagnosis.report(verdict.map(|verdict| (verdict, self.describe(verdict)))) {
            text if text.is_empty() || self.plan.number == FIRST_JOB => text,
            text => format!("spawned job {} ({:?}): {text}", self.plan.number, self.plan.program(0).path),
        }
    }

    /// Answers the parent, if the outcome of its spawn is known.
    fn settle(&mut self) {
        if let Some(Parent { site, ticket }) =
            self.parent.take_if(|_| self.introductions.len() == self.plan.size as usize)
        {
            let children = std::mem::take(&mut self.introductions).into_values().collect();
            self.answer = Some((site, Order::Spawned { ticket, children }));
        } else if self.parent.is_some()
            && let Some(rank) = (0..self.plan.size).find(|&rank| self.roster.is_over(rank) && self.is_awaited(rank))
        {
            self.give_up(format!("rank {rank} of {:?} ended without calling MPI_Init", self.plan.program(rank).path));
        }
    }

    fn give_up(&mut self, reason: String) {
        self.is_given_up = true;
        self.roster.kill();
        self.answer = self.parent.take().map(|Parent { site, ticket }| (site, Order::NotSpawned { ticket, reason }));
    }

    fn is_awaited(&self, rank: u32) -> bool {
        self.parent.is_some() && !self.introductions.contains_key(&rank)
    }
}

/// Spawned crews follow the first plan in this, and may be forgotten before the last of their output has come.
pub fn outlet(first: &Plan, crew: u32, stream: &Stream, host: Option<&str>) -> Outlet {
    let mut prefix = first.line_prefix.clone();
    if prefix.contains('%') {
        let host = first.simulation.as_ref().map(|simulation| &*simulation.node(stream.rank).name).or(host);
        let host = host.map_or_else(tutti_sys::process::host_name, String::from);
        prefix = prefix.replace("%j", &crew.to_string()).replace("%h", &host).replace("%r", &stream.rank.to_string());
        prefix = prefix.replace("%s", if stream.is_errors { "stderr" } else { "stdout" });
    }
    let is_apart = stream.is_errors && !first.merges_errors;
    Outlet { destination: if is_apart { Destination::Errors } else { Destination::Output }, prefix }
}
