//! The supervisor's hold on its daemons: starting them, their links, and noticing that one is lost.

mod starter;
mod starting;

use std::io::{self, ErrorKind, PipeReader};
use std::process::ExitStatus;
use std::time::Instant;

use tutti_boot::nodes::Secret;
use tutti_profile::nanoseconds;
use tutti_sys::clock;
use tutti_sys::process::{self, Pid};
use tutti_sys::socket::Poller;

use crate::fault::{Fault, describe};
use crate::mpiexec::callback::Switchboard;
use crate::mpiexec::hosts::Node;
use crate::mpiexec::link::{Frame, Link, Order, Pulse, Queue, Report};
use crate::mpiexec::plan::{FIRST_JOB, Plan};
use starter::Starter;

/// The number of the supervisor's own site. Those of daemons follow.
pub const HERE: u32 = 0;
/// How long a silent daemon is waited for once the ranks are being killed.
const LAST_SECONDS: u32 = 3;
/// The first echoes follow each other at once, so that a short job too gets a good reading of the clocks.
const QUICK_ECHOES: u32 = 8;

pub struct Daemons<'a> {
    /// In order, for the supervisor to take.
    pub news: Vec<News>,
    plan: &'a Plan,
    poller: &'a Poller,
    all: Vec<Daemon<'a>>,
    starters: Vec<Starter>,
    switchboard: Option<Switchboard>,
    secret: Option<Secret>,
    pulse: Pulse,
    is_in_a_hurry: bool,
}

pub enum News {
    Heard(u32, Frame<Report>),
    /// The standard error of a starter whose daemons are up.
    Errors(PipeReader),
    /// The site will say no more. There is no fault if that was agreed.
    Gone(u32, Option<Fault>),
}

struct Daemon<'a> {
    node: Node,
    stage: Stage,
    starter: Option<usize>,
    link: Option<Link<'a>>,
    outbox: Queue,
    /// Since it was started or last heard.
    silent_beats: u32,
    /// The shortest round trip so far, and how far the daemon's clock was ahead in it.
    clock: Option<(u64, i64)>,
    echoes: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Queued,
    Starting,
    /// The link has closed before the greeting. The starter's status will tell why.
    Failing,
    Up,
    Gone,
}

impl<'a> Daemons<'a> {
    pub fn new(plan: &'a Plan, poller: &'a Poller) -> Self {
        let (news, all, starters, switchboard, secret, is_in_a_hurry) = Default::default();
        Self { news, plan, poller, all, starters, switchboard, secret, pulse: Pulse::new(), is_in_a_hurry }
    }

    /// The site of each node. The first one on this machine needs no daemon, and a host keeps its daemon.
    pub fn sites_for(&mut self, nodes: &[Node]) -> Vec<u32> {
        let mut local = [HERE].into_iter().chain(self.sites_where(|it| it.node.is_local && it.stage != Stage::Gone));
        let mut sites = Vec::new();
        for node in nodes {
            let is_its = |daemon: &Daemon<'_>| daemon.stage != Stage::Gone && daemon.node.host == node.host;
            let known = if node.is_local { local.next() } else { self.sites_where(is_its).pop() };
            sites.push(known.unwrap_or_else(|| self.enlist(node)));
        }
        sites
    }

    pub fn secret(&mut self) -> io::Result<Secret> {
        Ok(*self.secret.insert(self.secret.map_or_else(Secret::random, Ok)?))
    }

    pub fn is_on_this_machine(&self, site: u32) -> bool {
        site == HERE || self.all[site as usize - 1].node.is_local
    }

    pub fn host(&self, site: u32) -> Option<&str> {
        (!self.is_on_this_machine(site)).then(|| self.all[site as usize - 1].node.host.as_str())
    }

    /// In nanoseconds.
    pub fn clock_lead(&self, site: u32) -> i64 {
        self.host(site).and_then(|_| self.all[site as usize - 1].clock).map_or(0, |(_, lead)| lead)
    }

    pub fn is_any_left(&self) -> bool {
        self.all.iter().any(|daemon| daemon.stage != Stage::Gone)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.is_any_left().then_some(self.pulse.next)
    }

    /// The processes that signals for the job must pass by. In the end only those of living daemons are spared.
    pub fn spared(&self) -> Vec<Pid> {
        let running = self.starters.iter().enumerate().filter(|(_, starter)| starter.status.is_none());
        running
            .filter(|(index, _)| !self.is_in_a_hurry || self.is_needed(*index))
            .map(|(_, starter)| starter.pid)
            .collect()
    }

    pub fn order(&mut self, site: u32, crew: u32, order: &Order, data: &[u8]) {
        let daemon = self.daemon(site);
        if daemon.stage != Stage::Gone {
            daemon.outbox.put(crew, order, data);
        }
    }

    pub fn order_all(&mut self, order: &Order) {
        self.sites_where(|_| true).into_iter().for_each(|site| self.order(site, FIRST_JOB, order, &[]));
    }

    pub fn kill_all(&mut self) {
        self.order_all(&Order::KillAll);
        self.is_in_a_hurry = true;
    }

    /// The job is ending, so daemons that are not up yet will not be needed.
    pub fn call_off(&mut self) {
        for site in self.sites_where(|daemon| !matches!(daemon.stage, Stage::Up | Stage::Gone)) {
            self.part(site, None);
        }
    }

    /// Starts the daemons whose turn has come, keeps the pulse, and sends what has been ordered.
    pub fn tend(&mut self) {
        if !self.is_any_left() {
            return;
        }
        if self.pulse.beats() {
            self.sites_where(|_| true).into_iter().for_each(|site| self.beat(site));
        }
        self.start_queued();
        for daemon in self.all.iter_mut().filter(|daemon| daemon.stage == Stage::Up) {
            daemon.link.iter().for_each(|link| link.flush(&mut daemon.outbox));
        }
    }

    pub fn listen(&mut self, site: u32) {
        match self.read(site) {
            Ok(()) => {}
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => self.lose(site, &describe(&error)),
            Err(_) if self.daemon(site).stage == Stage::Up => self.lose(site, "its daemon has ended or was cut off"),
            Err(_) => {
                self.keep_chatter(site);
                let daemon = self.daemon(site);
                (daemon.stage, daemon.link, daemon.silent_beats) = (Stage::Failing, None, 0);
                self.blame_starter(site, false);
            }
        }
    }

    pub fn child_ended(&mut self, pid: Pid, status: ExitStatus) {
        let Some(index) = self.starters.iter().position(|it| it.pid == pid && it.status.is_none()) else { return };
        self.starters[index].status = Some(status);
        for site in self.sites_where(|daemon| daemon.starter == Some(index)) {
            self.listen(site);
            self.blame_starter(site, false);
        }
    }

    /// Gives the daemon up.
    pub fn lose(&mut self, site: u32, cause: &str) {
        self.keep_chatter(site);
        let Daemon { node, stage, starter, .. } = &self.all[site as usize - 1];
        let place = if node.is_local { format!("pretended node {site}") } else { format!("host {}", node.host) };
        let said = starter.map(|index| self.starters[index].last_words()).unwrap_or_default();
        let message = match stage {
            Stage::Up => format!("lost {place}: {cause}"),
            _ => format!("cannot start the job on {place}: {cause}{said}"),
        };
        self.part(site, Some(Fault::failure(message)));
    }

    fn part(&mut self, site: u32, fault: Option<Fault>) {
        let daemon = self.daemon(site);
        let (stage, starter) = (std::mem::replace(&mut daemon.stage, Stage::Gone), daemon.starter);
        (daemon.link, daemon.outbox) = (None, Queue::default());
        if stage == Stage::Gone {
            return;
        }
        if let Some(index) = starter.filter(|_| !self.is_on_this_machine(site)) {
            let is_needed = self.is_needed(index);
            let starter = &mut self.starters[index];
            starter.may_hang |= fault.is_some() || stage != Stage::Up;
            if starter.may_hang && !is_needed && starter.status.is_none() {
                process::send_signal(starter.pid, libc::SIGTERM);
            }
        }
        self.news.push(News::Gone(site, fault));
    }

    fn read(&mut self, site: u32) -> io::Result<()> {
        let daemon = self.daemon(site);
        let Some(link) = &mut daemon.link else { return Ok(()) };
        let has_news = link.fill()?;
        if daemon.stage == Stage::Starting && link.arrived.take_greeting()? {
            self.welcome(site);
        }
        let daemon = self.daemon(site);
        if daemon.stage != Stage::Up || !has_news {
            return Ok(());
        }
        daemon.silent_beats = 0;
        while let Some(frame) = self.daemon(site).link.as_mut().map_or(Ok(None), |link| link.arrived.take())? {
            match frame.message {
                Report::Echo { sent, answered } => self.daemon(site).take_echo(sent, answered),
                Report::Done => self.part(site, None),
                _ => self.news.push(News::Heard(site, frame)),
            }
        }
        Ok(())
    }

    fn beat(&mut self, site: u32) {
        let params = &self.plan.params;
        let silence = if self.is_in_a_hurry { params.node_timeout.min(LAST_SECONDS) } else { params.node_timeout };
        let daemon = self.daemon(site);
        daemon.silent_beats += 1;
        let is_overdue = |seconds| daemon.silent_beats > Pulse::beats_in(seconds);
        match daemon.stage {
            Stage::Up if is_overdue(silence) => self.lose(site, &format!("it has not answered for {silence} s")),
            Stage::Up => daemon.ask_for_echo(),
            Stage::Starting if is_overdue(params.node_start_timeout) => {
                self.lose(
                    site,
                    &format!("no daemon has answered within {} s (node_start_timeout)", params.node_start_timeout),
                );
            }
            Stage::Failing if is_overdue(1) => self.blame_starter(site, true),
            _ => {}
        }
    }

    fn is_needed(&self, starter: usize) -> bool {
        self.all.iter().any(|daemon| daemon.starter == Some(starter) && daemon.stage != Stage::Gone)
    }

    fn sites_where(&self, is_wanted: impl Fn(&Daemon<'_>) -> bool) -> Vec<u32> {
        (1..).zip(&self.all).filter(|(_, daemon)| is_wanted(daemon)).map(|(site, _)| site).collect()
    }

    fn daemon(&mut self, site: u32) -> &mut Daemon<'a> {
        &mut self.all[site as usize - 1]
    }
}

impl Daemon<'_> {
    fn ask_for_echo(&mut self) {
        self.outbox.put(FIRST_JOB, &Order::Beat { sent: nanoseconds(clock::now()) }, &[]);
    }

    /// The answer is taken to come from the middle of the round trip, so it is off by half of that at most.
    fn take_echo(&mut self, sent: u64, answered: u64) {
        let now = nanoseconds(clock::now());
        let reading = (now.saturating_sub(sent), answered.wrapping_sub(sent.midpoint(now)) as i64);
        self.clock = Some(self.clock.map_or(reading, |best| best.min(reading)));
        self.echoes += 1;
        if self.echoes < QUICK_ECHOES && !self.node.is_local {
            self.ask_for_echo();
        }
    }
}
