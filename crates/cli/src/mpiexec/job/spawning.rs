//! The supervisor's part in `MPI_Comm_spawn`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use tutti_boot::protocol::Message;
use tutti_boot::spawn::Request;
use tutti_sys::process::{self, Pid};
use tutti_sys::socket::{Connection, Poller, is_readable};

use super::crew::{Crew, Parent};
use super::remote::HERE;
use super::verdict::Verdict;
use super::{Event, Job, Stage};
use crate::fault::{Fault, Result};
use crate::mpiexec::link::Order;
use crate::mpiexec::plan::{FIRST_JOB, Plan};

/// A process that has no `mpiexec`, and has started this one for its children.
pub struct Singleton<'a> {
    link: &'a Connection,
    /// The link may live on in a process that it has forked.
    end_watch: Option<OwnedFd>,
    /// It only waits for its children now.
    is_leaving: bool,
}

impl<'a> Singleton<'a> {
    pub fn new(link: &'a Connection, pid: Pid) -> Self {
        Self { link, end_watch: process::watch(pid).ok(), is_leaving: false }
    }

    pub(super) fn watch(&self, poller: &Poller) -> io::Result<()> {
        self.descriptors().try_for_each(|fd| poller.add(fd, Event::Singleton.token(FIRST_JOB)))
    }

    fn descriptors(&self) -> impl Iterator<Item = impl AsFd> {
        self.end_watch.iter().map(AsFd::as_fd).chain([self.link.as_fd()])
    }
}

impl Job<'_> {
    /// Whether more ranks may be asked for, even if none is running.
    pub(super) fn serves_singleton(&self) -> bool {
        self.stage == Stage::Running && self.singleton.as_ref().is_some_and(|singleton| !singleton.is_leaving)
    }

    pub(super) fn hear_singleton(&mut self) {
        let Some(singleton) = &mut self.singleton else { return };
        match is_readable(singleton.link).then(|| Message::receive(singleton.link)) {
            Some(Ok((Message::Spawn, descriptors))) => {
                if let Some((request, reply)) = Request::receive(descriptors) {
                    let ticket = self.site.hold(reply);
                    self.spawn(request, Parent { site: HERE, ticket });
                }
            }
            Some(Ok((Message::Leaving, _))) => singleton.is_leaving = true,
            None if !singleton.end_watch.as_ref().is_some_and(is_readable) => {}
            _ => {
                self.release_singleton();
                // A child's end may be the cause of the singleton's.
                self.reap();
                self.exchange();
                self.verdict.get_or_insert((FIRST_JOB, Verdict::Orphaned));
                self.advance(Stage::Ending, Duration::ZERO);
            }
        }
    }

    pub(super) fn release_singleton(&mut self) {
        self.singleton.take().iter().flat_map(Singleton::descriptors).for_each(|fd| self.poller.remove(fd));
    }

    pub(super) fn forget_ended_crews(&mut self) {
        let blamed = self.verdict.as_ref().map(|(number, _)| *number);
        let is_over =
            |&number: &u32, crew: &mut _| number != FIRST_JOB && Some(number) != blamed && !Crew::is_running(crew);
        for (number, crew) in self.crews.extract_if(.., is_over).collect::<Vec<_>>() {
            crew.sites.into_iter().for_each(|site| self.order(site, number, Order::ForgetCrew));
        }
    }

    pub(super) fn spawn(&mut self, request: Request, parent: Parent) {
        let launched =
            self.plan_for(&request).and_then(|plan| self.launch(Rc::new(plan), Some((parent, request.greeting))));
        if let Err(fault) = launched {
            self.order(parent.site, FIRST_JOB, Order::NotSpawned { ticket: parent.ticket, reason: fault.message });
        }
    }

    fn plan_for(&mut self, request: &Request) -> Result<Plan> {
        if self.stage != Stage::Running {
            return Err(Fault::usage("the job is being ended"));
        }
        if self.plan.simulation.is_some() {
            return Err(Fault::usage("a simulated job cannot spawn processes"));
        }
        let mut running = vec![("localhost", u32::from(self.singleton.is_some()))];
        for crew in self.crews.values() {
            let count = |ranks: &[u32]| ranks.iter().filter(|&&rank| !crew.roster.is_over(rank)).count() as u32;
            running.extend(crew.plan.nodes.iter().map(|node| (node.host.as_str(), count(&node.ranks))));
        }
        let plan = self.plan.spawned(self.last_number + 1, request, &running)?;
        self.last_number = plan.number;
        Ok(plan)
    }
}
