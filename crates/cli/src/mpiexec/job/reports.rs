//! What the supervisor makes of the sites' reports.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use tutti_boot::protocol::Message;
use tutti_sys::process::Pid;

use super::crew::{Parent, outlet};
use super::remote::{HERE, News};
use super::verdict::Verdict;
use super::{Job, LAST_WORDS, Stage};
use crate::fault::{Fault, describe};
use crate::mpiexec::link::{Frame, Order, Report, garbled};
use crate::mpiexec::output::{Destination, Outlet};
use crate::mpiexec::plan::FIRST_JOB;

impl Job<'_> {
    /// Takes reports and gives orders until there are no more of either.
    pub(super) fn exchange(&mut self) {
        loop {
            self.daemons.tend();
            let (outcome, news) = (self.site.take_outcome(), std::mem::take(&mut self.daemons.news));
            let mut is_busy = !outcome.reports.is_empty() || !news.is_empty();
            let pipes = outcome.pipes.into_iter();
            self.relay.add(pipes.map(|(crew, stream, pipe)| (outlet(self.plan, crew, &stream, None), pipe)).collect());
            outcome.reports.into_iter().for_each(|(number, report)| self.hear(HERE, number, report));
            news.into_iter().for_each(|news| self.take_news(news));
            let orders: Vec<_> = self.crews.iter_mut().map(|(&number, crew)| (number, crew.take_orders())).collect();
            for (number, orders) in orders {
                is_busy |= !orders.is_empty();
                orders.into_iter().for_each(|(site, order)| self.order(site, number, order));
            }
            if !is_busy {
                return;
            }
        }
    }

    pub(super) fn order(&mut self, site: u32, number: u32, order: Order) {
        if site == HERE { self.site.obey(number, order) } else { self.daemons.order(site, number, &order, &[]) }
    }

    fn take_news(&mut self, news: News) {
        match news {
            News::Heard(site, frame) => {
                if let Err(fault) = self.hear_daemon(site, frame) {
                    self.fail(FIRST_JOB, Verdict::Fault(fault));
                }
            }
            News::Errors(pipe) => {
                self.relay.add(vec![(Outlet { destination: Destination::Errors, prefix: String::new() }, pipe)]);
            }
            News::Gone(site, fault) => self.write_off(site, fault),
        }
    }

    fn hear_daemon(
        &mut self,
        site: u32,
        Frame { crew, message: report, data }: Frame<Report>,
    ) -> crate::fault::Result<()> {
        let is_sound = |it: &super::Crew| report.ranks().iter().all(|&rank| it.has_rank_at(rank, site));
        match report {
            _ if !self.crews.get(&crew).is_none_or(is_sound) => self.daemons.lose(site, &describe(&garbled())),
            Report::Output { stream } => {
                let outlet = outlet(self.plan, crew, &stream, self.daemons.host(site));
                let passed = self.streams.pass_on(site, crew, stream, outlet, data, &self.relay);
                passed.map_err(|error| Fault::cannot("pass on the output", &error))?;
            }
            Report::WantsInput => {
                self.streams.read_for(site).map_err(|error| Fault::cannot("pass on the input", &error))?;
            }
            Report::Profiled { rank } => {
                let lead = self.daemons.clock_lead(site);
                let stored = self.plan.profile.iter().try_for_each(|profile| profile.store(rank, &data, lead));
                stored.map_err(|error| Fault::cannot("gather the ranks' records", &error))?;
            }
            report => self.hear(site, crew, report),
        }
        Ok(())
    }

    fn hear(&mut self, site: u32, number: u32, report: Report) {
        if let Report::Spawn { ticket, request } = report {
            return self.spawn(request, Parent { site, ticket });
        }
        let Some(crew) = self.crews.get_mut(&number) else { return };
        match report {
            Report::Opened { world, record } => {
                crew.node_at(site).into_iter().for_each(|node| crew.roster.take_record(world, node, record.clone()));
            }
            Report::WantsWorld { world } => crew.roster.want_world(world),
            Report::Failed { message, status } => {
                let place = self.daemons.host(site).map(|host| format!("on host {host}: ")).unwrap_or_default();
                self.fail(number, Verdict::Fault(Fault { message: place + &message, status: status as u8 }));
            }
            Report::Unstarted { ranks } => {
                self.has_failed_to_start |= number == FIRST_JOB;
                ranks.into_iter().for_each(|rank| crew.roster.seat(rank).has_child = false);
            }
            Report::Joined { rank } => {
                let seat = crew.roster.seat(rank);
                (seat.has_member, seat.worlds_joined) = (true, seat.worlds_joined + 1);
            }
            Report::Said { rank, pid, message } => match message {
                Message::Abort { code } => self.fail(number, Verdict::Aborted { rank, code }),
                Message::Finding => self.has_findings = true,
                Message::Ready { introduction } => _ = crew.introductions.insert(rank, introduction),
                message => crew.diagnosis.hear(rank, pid, message),
            },
            Report::Changed { rank } => crew.diagnosis.note_change(rank),
            Report::Left { rank, pid, is_in_mpi, is_in_shmem, has_finalized, status_follows } => {
                self.names.forget((number, rank));
                let seat = crew.roster.seat(rank);
                (seat.has_member, seat.has_finalized) = (false, has_finalized);
                crew.diagnosis.note_change(rank);
                if !status_follows {
                    crew.roster.announce_end(rank);
                }
                if is_in_mpi || is_in_shmem {
                    let call = if is_in_shmem { "shmem_finalize" } else { "MPI_Finalize" };
                    self.fail(number, Verdict::SkippedFinalize { rank, pid, call, status: None });
                }
            }
            Report::Ended { rank, pid, status } => self.on_child_end(number, rank, pid, ExitStatus::from_raw(status)),
            Report::Sighted { ranks: sightings } => {
                let ranks = crew.node_at(site).map_or(&[][..], |node| &crew.plan.nodes[node].ranks);
                ranks.iter().zip(sightings).for_each(|(&rank, seen)| crew.roster.seat(rank).seen = seen);
            }
            Report::Name { ticket, rank, errand } => {
                // A process that has ended since it asked must leave no name behind.
                let port = crew.roster.seat(rank).has_member.then(|| self.names.run((number, rank), errand)).flatten();
                self.order(site, number, Order::Named { ticket, port });
            }
            Report::Inspect => crew.diagnosis.inspect(site, &crew.roster),
            _ => {}
        }
    }

    fn on_child_end(&mut self, number: u32, rank: u32, pid: Pid, status: ExitStatus) {
        let (crew, ended) = (self.crew(number), Verdict::Ended { rank, pid, status });
        let seat = crew.roster.seat(rank);
        seat.has_child = false;
        let has_finalized = seat.has_finalized;
        if !seat.has_member {
            crew.diagnosis.note_change(rank);
        }
        // A failure below takes this back, since it silences the crew.
        crew.roster.announce_end(rank);
        let is_absorbed = !status.success() && crew.absorbs(&ended);
        match &mut self.verdict {
            // A signal that we sent to a script says nothing about the program that it ran.
            Some((crew, Verdict::SkippedFinalize { rank: first, pid: member, status: unknown @ None, .. }))
                if (*crew, *first) == (number, rank) && (*member == pid || self.stage < Stage::Signalled) =>
            {
                *unknown = Some(status);
                if status.signal().is_some() {
                    self.verdict = Some((number, ended));
                }
            }
            _ if status.success() || is_absorbed => {}
            // Nobody needs this rank any more, and the others may still have results to write.
            verdict if status.code().is_some() && has_finalized => _ = verdict.get_or_insert((number, ended)),
            _ => self.fail(number, ended),
        }
    }

    /// A site that is gone takes its ranks along. If it only failed to come for a spawn, that is the parent's to handle.
    fn write_off(&mut self, site: u32, fault: Option<Fault>) {
        let mut is_absorbed = None;
        for crew in self.crews.values_mut() {
            let Some(node) = crew.node_at(site) else { continue };
            if let Some(fault) = &fault {
                *is_absorbed.get_or_insert(true) &= crew.absorbs(&Verdict::Fault(fault.clone()));
            }
            for &rank in &crew.plan.nodes[node].ranks {
                let seat = crew.roster.seat(rank);
                (seat.has_child, seat.has_member) = (false, false);
            }
        }
        if let Some(fault) = fault.filter(|_| is_absorbed != Some(true)) {
            match &self.verdict {
                None => self.verdict = Some((FIRST_JOB, Verdict::Fault(fault))),
                // Other ranks may miss the host before we do, and fail first.
                Some((_, Verdict::Fault(_))) => {}
                Some(_) => _ = self.later_loss.get_or_insert(fault.message + "\n"),
            }
            self.advance(Stage::Ending, LAST_WORDS);
        }
    }
}
