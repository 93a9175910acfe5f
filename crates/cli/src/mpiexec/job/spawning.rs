//! The supervisor's part in `MPI_Comm_spawn`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use tutti_boot::protocol::Message;
use tutti_boot::spawn::{Reply, Request, pack};
use tutti_sys::process::{self, Pid};
use tutti_sys::socket::{Connection, Poller, is_readable};

use super::crew::Crew;
use super::verdict::Verdict;
use super::{Event, Job, Stage};
use crate::fault::{Fault, Result};
use crate::mpiexec::plan::FIRST_JOB;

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

impl<'a> Job<'a> {
    /// Whether more ranks may be asked for, even if none is running.
    pub(super) fn serves_singleton(&self) -> bool {
        self.stage == Stage::Running && self.singleton.as_ref().is_some_and(|singleton| !singleton.is_leaving)
    }

    pub(super) fn hear_singleton(&mut self) {
        let Some(singleton) = &mut self.singleton else { return };
        match is_readable(singleton.link).then(|| Message::receive(singleton.link)) {
            Some(Ok((Message::Spawn, descriptors))) => {
                Request::receive(descriptors).into_iter().for_each(|(request, reply)| self.spawn(&request, reply));
            }
            Some(Ok((Message::Leaving, _))) => singleton.is_leaving = true,
            None if !singleton.end_watch.as_ref().is_some_and(is_readable) => {}
            _ => {
                self.release_singleton();
                // A child's end may be the cause of the singleton's.
                self.reap();
                self.verdict.get_or_insert((FIRST_JOB, Verdict::Orphaned));
                self.advance(Stage::Ending, Duration::ZERO);
            }
        }
    }

    pub(super) fn release_singleton(&mut self) {
        self.singleton.take().iter().flat_map(Singleton::descriptors).for_each(|fd| self.poller.remove(fd));
    }

    /// Starts the spawns that ranks have asked for, answers those that are settled, and forgets those that are over.
    pub(super) fn tend_spawns(&mut self) {
        let wishes: Vec<_> = self.crews.values_mut().flat_map(|crew| crew.members.spawns.drain(..)).collect();
        wishes.into_iter().for_each(|(request, reply)| self.spawn(&request, reply));
        let blamed = self.verdict.as_ref().map(|(number, _)| *number);
        self.crews.retain(|&number, crew| {
            crew.settle();
            self.has_findings |= crew.members.has_findings;
            number == FIRST_JOB || Some(number) == blamed || crew.is_running()
        });
    }

    fn spawn(&mut self, request: &Request, reply: Reply) {
        let mut crew = match self.prepare(request) {
            Ok(crew) => crew,
            Err(fault) => return reply.send(Err(fault.message)),
        };
        crew.parent = Some(reply);
        let number = crew.plan.number;
        if let Err(fault) = self.start(crew) {
            self.fail(number, Verdict::Fault(fault));
        }
    }

    fn prepare(&mut self, request: &Request) -> Result<Crew<'a>> {
        if self.stage != Stage::Running {
            return Err(Fault::usage("the job is being ended"));
        }
        let mut running = vec![("localhost", u32::from(self.singleton.is_some()))];
        for crew in self.crews.values() {
            let count = |ranks: &[u32]| ranks.iter().filter(|&&rank| !crew.members.is_over(rank)).count() as u32;
            running.extend(crew.plan.nodes.iter().map(|node| (node.host.as_str(), count(&node.ranks))));
        }
        let plan = self.plan.spawned(self.last_number + 1, request, &running)?;
        self.last_number = plan.number;
        let cannot_start = |error| Fault::cannot("start the ranks", &error);
        let mut crew = Crew::new(Rc::new(plan), self.poller).map_err(cannot_start)?;
        crew.members.greeting = Some(pack(&request.greeting).map_err(cannot_start)?);
        Ok(crew)
    }
}
