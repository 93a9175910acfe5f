//! A daemon's way from the queue to its greeting.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use tutti_boot::spawn::pack;
use tutti_params::DECLARATIONS;

use super::starter::Starter;
use super::{Daemon, Daemons, News, Stage};
use crate::fault::{Fault, Result, describe};
use crate::mpiexec::callback::{Guest, Switchboard};
use crate::mpiexec::event::Event;
use crate::mpiexec::hosts::{self, Node};
use crate::mpiexec::link::{Link, Order, Queue};
use crate::mpiexec::plan::FIRST_JOB;

impl Daemons<'_> {
    /// Returns the new site. Call [`Self::secret`] first.
    pub(super) fn enlist(&mut self, node: &Node) -> u32 {
        let (site, mut outbox) = (self.all.len() as u32 + 1, Queue::default());
        let params = DECLARATIONS.iter().map(|declared| declared.value(&self.plan.params)).collect();
        // A link over TCP is not encrypted, and its daemon has the secret from the invitation.
        let secret = self.secret.as_ref().filter(|_| !self.calls_back(node)).map_or(&[][..], |secret| &secret.0);
        outbox.put(FIRST_JOB, &Order::Settings { site, params }, secret);
        let (starter, link, silent_beats, clock, echoes) = Default::default();
        self.all.push(Daemon {
            node: node.clone(),
            stage: Stage::Queued,
            starter,
            link,
            outbox,
            silent_beats,
            clock,
            echoes,
        });
        site
    }

    pub(super) fn start_queued(&mut self) {
        let queued = self.sites_where(|daemon| daemon.stage == Stage::Queued);
        let starting = self.sites_where(|daemon| daemon.stage == Stage::Starting).len();
        if starting == 0 {
            self.switchboard = None;
        }
        let (together, singly): (Vec<_>, Vec<_>) =
            queued.into_iter().partition(|&site| self.calls_back(&self.all[site as usize - 1].node));
        if !together.is_empty() {
            let started = self.start_with_srun(&together);
            self.note_start(&together, started);
        }
        for site in singly.into_iter().take((self.plan.params.node_starts_at_once as usize).saturating_sub(starting)) {
            let started = self.start_alone(site);
            self.note_start(&[site], started);
        }
    }

    pub fn hear_starter(&mut self, index: u32) {
        let starter = &mut self.starters[index as usize];
        if !starter.listen() {
            starter.errors = None;
        }
    }

    pub fn answer_calls(&mut self) {
        match self.switchboard.as_mut().map_or(Ok(Vec::new()), Switchboard::answer) {
            Ok(callers) => {
                let expected = self.sites_where(|daemon| daemon.stage == Stage::Starting && daemon.link.is_none());
                for (site, socket) in callers.into_iter().filter(|(site, _)| expected.contains(site)) {
                    match Link::over(socket, self.poller, site) {
                        Ok(link) => self.daemon(site).link = Some(link),
                        Err(error) => self.lose(site, &describe(&error)),
                    }
                }
            }
            Err(error) => {
                let expected = self.sites_where(|daemon| daemon.stage == Stage::Starting && daemon.link.is_none());
                expected.into_iter().for_each(|site| self.lose(site, &describe(&error)));
            }
        }
    }

    /// From now on, what the starter says is for the user. What it has said was the chatter of a login.
    pub(super) fn welcome(&mut self, site: u32) {
        let daemon = self.daemon(site);
        daemon.stage = Stage::Up;
        daemon.ask_for_echo();
        let index = daemon.starter.expect("it was started");
        let is_first = self.sites_where(|it| it.starter == Some(index) && it.stage == Stage::Up).len() == 1;
        if is_first {
            let starter = &mut self.starters[index];
            starter.listen();
            starter.errors.iter().for_each(|errors| self.poller.remove(errors));
            self.news.extend(starter.errors.take().map(News::Errors));
        }
    }

    /// A login that is refused may say why on its standard output.
    pub(super) fn keep_chatter(&mut self, site: u32) {
        if let Daemon { stage: Stage::Starting, starter: Some(index), link: Some(link), .. } =
            &self.all[site as usize - 1]
        {
            self.starters[*index].keep(link.arrived.waiting().split(|&byte| byte == 0).next().unwrap_or_default());
        }
    }

    /// Gives up a daemon that has not come, once its starter has ended.
    pub(super) fn blame_starter(&mut self, site: u32, is_overdue: bool) {
        if let Daemon { stage: Stage::Starting | Stage::Failing, starter: Some(index), .. } = *self.daemon(site)
            && (is_overdue || self.starters[index].status.is_some())
        {
            self.lose(site, &self.starters[index].ending());
        }
    }

    fn calls_back(&self, node: &Node) -> bool {
        !node.is_local && matches!(self.plan.starter, hosts::Starter::Srun)
    }

    fn start_alone(&mut self, site: u32) -> Result<Starter> {
        let cannot_link = |error| Fault::cannot("open a link", &error);
        let (ours, theirs) = UnixStream::pair().map_err(cannot_link)?;
        self.daemon(site).link = Some(Link::over(ours, self.poller, site).map_err(cannot_link)?);
        let agent = if let hosts::Starter::Agent(words) = &self.plan.starter { words.as_slice() } else { &[] };
        Starter::for_node(agent, &self.all[site as usize - 1].node, theirs.as_fd(), self.plan.file_limit)
    }

    fn start_with_srun(&mut self, sites: &[u32]) -> Result<Starter> {
        let invitation = self.invite(sites).map_err(|error| Fault::cannot("listen for the daemons", &error))?;
        let hosts: Vec<_> = sites.iter().map(|&site| self.all[site as usize - 1].node.host.as_str()).collect();
        Starter::srun(&hosts, invitation.as_fd(), self.plan.file_limit)
    }

    /// The file has no name, and is for `srun` to read.
    fn invite(&mut self, sites: &[u32]) -> io::Result<File> {
        let guests = sites.iter().map(|&site| Guest { host: self.daemon(site).node.host.clone(), site }).collect();
        let switchboard = match self.switchboard.take() {
            Some(open) => open,
            None => Switchboard::open(self.secret()?, &self.plan.params, self.poller)?,
        };
        let mut file = File::from(pack(&self.switchboard.insert(switchboard).invite(guests))?);
        file.rewind().map(|()| file)
    }

    fn note_start(&mut self, sites: &[u32], started: Result<Starter>) {
        let index = self.starters.len();
        let watched = started.and_then(|starter| {
            self.starters.push(starter);
            let (errors, token) = (&self.starters[index].errors, Event::Starter(index as u32).token(FIRST_JOB));
            let watched = errors.iter().try_for_each(|errors| self.poller.add(errors, token));
            watched.map_err(|error| Fault::cannot("watch its starter", &error))
        });
        for &site in sites {
            let starter = (index < self.starters.len()).then_some(index);
            let daemon = self.daemon(site);
            (daemon.stage, daemon.starter, daemon.silent_beats) = (Stage::Starting, starter, 0);
            watched.as_ref().err().into_iter().for_each(|fault| self.lose(site, &fault.message));
        }
    }
}
