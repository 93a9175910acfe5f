//! `tutti node`: runs a job's ranks on one node, for a supervisor that is elsewhere.
//!
//! Like `mpiexec` it runs as two processes, so that nothing is left if either is killed.

mod streams;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::Instant;

use libc::{SIGKILL, SIGSTOP, SIGTSTP};
use tutti_boot::nodes::Secret;
use tutti_params::Params;
use tutti_profile::{RECORD_BYTES, nanoseconds};
use tutti_sys::clock;
use tutti_sys::memory::memfd;
use tutti_sys::process::{self, Reaped, Signals};
use tutti_sys::socket::Poller;

use super::callback;
use super::event::Event;
use super::link::{self, Frame, Link, Order, Pulse, Queue, Report, Share, garbled};
use super::plan::FIRST_JOB;
use super::site::{Ground, Site};
use super::watchdog::{self, ENDING_SIGNALS, KILL_INTERVAL, KILL_PATIENCE, ORPHAN_GRACE, Watchdog, Word};
use crate::fault::{Fault, Result};
use crate::substitution::Substitution;
use streams::Streams;

/// The link is standard input and output, unless the daemon has to call back.
pub fn run(name: &str, calls_back: bool) -> Result<u8> {
    let role = format!("the daemon on {}", process::host_name());
    watchdog::guard(name, &role, |watchdog, signals| {
        let cannot_start = |error| Fault::cannot(format_args!("start {role}"), &error);
        let poller = Poller::new().map_err(cannot_start)?;
        let daemon = Daemon::new(name, calls_back, watchdog, signals, &poller).map_err(cannot_start)?;
        Ok(daemon.serve())
    })
}

struct Daemon<'a> {
    poller: &'a Poller,
    /// `None` once the supervisor is lost.
    link: Option<Link<'a>>,
    outbox: Queue,
    watchdog: Watchdog,
    signals: Signals,
    site: Site<'a>,
    streams: Streams<'a>,
    silent_beats: u32,
    /// No more crews will come.
    is_finishing: bool,
    kill_at: Option<Instant>,
    /// The ranks whose records are still to be sent.
    profiled: Vec<u32>,
}

impl<'a> Daemon<'a> {
    fn new(name: &str, calls_back: bool, watchdog: Watchdog, signals: Signals, poller: &'a Poller) -> io::Result<Self> {
        let (link, secret) = if calls_back {
            let (socket, secret) = callback::dial(&io::read_to_string(io::stdin())?)?;
            (Link::over(socket, poller, 0)?, Some(secret))
        } else {
            let (input, output) =
                (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
            (Link::new(input, output, poller, 0)?, None)
        };
        poller.add(&signals, Event::Signal.token(FIRST_JOB))?;
        watchdog.watch(poller, Event::Signal.token(FIRST_JOB))?;
        let ground = Ground {
            tuning: Default::default(),
            simulation: None,
            name: name.into(),
            params: Params::default(),
            secret,
            file_limit: process::raise_file_limit()?,
            substitution: None,
            records: None,
            input: None,
        };
        let mut outbox = Queue::default();
        outbox.put_greeting();
        Ok(Self {
            poller,
            link: Some(link),
            outbox,
            watchdog,
            signals,
            site: Site::new(ground, poller),
            streams: Streams::new(poller)?,
            silent_beats: 0,
            is_finishing: false,
            kill_at: None,
            profiled: Vec::new(),
        })
    }

    fn serve(mut self) -> u8 {
        let mut pulse = Pulse::new();
        while self.reap() || !self.is_finishing {
            self.pass_on();
            let now = Instant::now();
            if self.kill_at.is_some_and(|kill_at| kill_at + KILL_PATIENCE < now) {
                break;
            } else if self.kill_at.is_some_and(|kill_at| kill_at <= now) {
                self.site.signal_all(SIGKILL, &[]);
            }
            let deadline = self.kill_at.map_or(pulse.next, |_| now + KILL_INTERVAL);
            self.wait(deadline, &mut pulse);
        }
        self.site.hang_up();
        self.pass_on();
        self.streams.drain(&mut self.outbox);
        let mut is_done = false;
        while let Some(link) = &self.link {
            link.flush(&mut self.outbox);
            if !self.outbox.waiting().is_empty() {
                self.wait(pulse.next, &mut pulse);
            } else if let Some(rank) = self.profiled.pop() {
                self.send_record(rank);
            } else if !std::mem::replace(&mut is_done, true) {
                self.tell(&Report::Done);
            } else {
                // Hanging up first could reset a connection, and lose what is still on its way.
                self.wait(pulse.next, &mut pulse);
            }
        }
        (!is_done).into()
    }

    fn wait(&mut self, deadline: Instant, pulse: &mut Pulse) {
        for token in self.poller.wait(Some(deadline)) {
            match Event::from_token(token) {
                (Event::Signal, _) => self.take_signals(),
                (Event::Streams, _) => self.streams.advance(&mut self.outbox),
                (Event::Link(_), _) => {
                    if let Err(error) = self.listen() {
                        self.lose_supervisor(&error);
                    }
                }
                (event, number) => self.site.handle(event, number),
            }
        }
        self.silent_beats += u32::from(pulse.beats());
        if self.silent_beats > Pulse::beats_in(self.site.ground.params.node_timeout) {
            self.lose_supervisor(&ErrorKind::TimedOut.into());
        }
    }

    /// Returns whether any child is left.
    fn reap(&mut self) -> bool {
        loop {
            match process::reap() {
                Reaped::Child(pid, status) => _ = self.site.child_ended(pid, status),
                Reaped::AllRunning => return true,
                Reaped::NoChildren => return false,
            }
        }
    }

    fn pass_on(&mut self) {
        let outcome = self.site.take_outcome();
        outcome.reports.iter().for_each(|(number, report)| self.outbox.put(*number, report, &[]));
        if let Err(error) =
            outcome.pipes.into_iter().try_for_each(|(crew, stream, pipe)| self.streams.add(crew, stream, pipe))
        {
            self.tell(&Fault::cannot("pass on the output", &error).into());
        }
        match &self.link {
            Some(link) => link.flush(&mut self.outbox),
            None => self.outbox = Queue::default(),
        }
    }

    fn listen(&mut self) -> io::Result<()> {
        if self.link.as_mut().map_or(Ok(false), Link::fill)? {
            self.silent_beats = 0;
        }
        while let Some(frame) = self.link.as_mut().map_or(Ok(None), |link| link.arrived.take())? {
            if let Err(fault) = self.obey(frame) {
                self.tell(&fault.into());
            }
        }
        Ok(())
    }

    fn obey(&mut self, Frame { crew, message: order, data }: Frame<Order>) -> Result<()> {
        match order {
            Order::Settings { site, params } => self.adopt_settings(site, &params, data)?,
            Order::Beat { sent } => self.tell(&Report::Echo { sent, answered: nanoseconds(clock::now()) }),
            // Without a terminal behind them, the kernel lets no gentler signal stop the ranks.
            Order::Signal { number } => self.site.signal_all(if number == SIGTSTP { SIGSTOP } else { number }, &[]),
            Order::Input => self.streams.feed(&data, &mut self.outbox),
            Order::Written { stream, bytes, is_refused } => {
                self.streams.credit(bytes, is_refused.then_some((crew, stream)))
            }
            Order::Finish => self.is_finishing = true,
            Order::KillAll => self.end_at(Instant::now()),
            Order::Prepare { share } => {
                self.provide_for(&share).map_err(|error| Fault::cannot("start the job", &error))?;
                self.site.obey(crew, Order::Prepare { share });
            }
            order => self.site.obey(crew, order),
        }
        Ok(())
    }

    fn adopt_settings(&mut self, site: u32, values: &[String], secret: Vec<u8>) -> Result<()> {
        let ground = &mut self.site.ground;
        let mut settings = tutti_params::DECLARATIONS.iter().zip(values);
        if !settings.all(|(declared, value)| declared.assign(&mut ground.params, value)) {
            return Err(Fault::cannot("take over the parameters", &garbled()));
        }
        link::arm_fault(&ground.params, site);
        ground.secret = ground.secret.or(secret.try_into().ok().map(Secret));
        ground.substitution = Some(Substitution::for_job(&ground.params)?);
        Ok(())
    }

    /// Makes what the supervisor's own site takes from `mpiexec`.
    fn provide_for(&mut self, share: &Share) -> io::Result<()> {
        if share.input_rank.is_some_and(|rank| share.ranks.contains(&rank)) {
            self.site.ground.input = Some(OwnedFd::from(self.streams.open_input(&mut self.outbox)?));
        }
        if share.is_profiled {
            self.site.ground.records = Some(File::from(memfd(c"tutti-records", share.size as usize * RECORD_BYTES)?));
            self.profiled.clone_from(&share.ranks);
        }
        Ok(())
    }

    fn send_record(&mut self, rank: u32) {
        let (mut record, offset) = (vec![0; RECORD_BYTES], u64::from(rank) * RECORD_BYTES as u64);
        match self.site.ground.records.iter().try_for_each(|records| records.read_exact_at(&mut record, offset)) {
            Ok(()) => {
                let zeros = record.rchunks(4096).take_while(|page| **page == [0; 4096]).map(<[u8]>::len).sum::<usize>();
                self.outbox.put(FIRST_JOB, &Report::Profiled { rank }, &record[..RECORD_BYTES - zeros]);
            }
            Err(error) => self.tell(&Fault::cannot("read the ranks' records", &error).into()),
        }
    }

    fn take_signals(&mut self) {
        let mut signals: Vec<_> = std::iter::from_fn(|| self.signals.take()).map(|signal| signal.number).collect();
        while let Some(word) = self.watchdog.take() {
            signals.push(if let Word::Signal(number) = word { number } else { SIGKILL });
        }
        if let Some(signal) = signals.into_iter().find(|signal| *signal == SIGKILL || ENDING_SIGNALS.contains(signal)) {
            let message = format!("the daemon was ended by {}", process::signal_name(signal));
            self.tell(&Fault { message, status: 128 + signal as u8 }.into());
            self.end_at(Instant::now() + ORPHAN_GRACE);
        }
    }

    fn lose_supervisor(&mut self, error: &io::Error) {
        // Otherwise nobody is there to read it.
        if self.link.take().is_some() && !matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::TimedOut) {
            crate::fault::say(&self.site.ground.name, &Fault::cannot("hear mpiexec", error).message);
        }
        self.site.hang_up();
        self.streams.discard();
        self.end_at(Instant::now() + ORPHAN_GRACE);
    }

    fn end_at(&mut self, time: Instant) {
        self.is_finishing = true;
        self.kill_at = Some(self.kill_at.map_or(time, |earlier| earlier.min(time)));
    }

    fn tell(&mut self, report: &Report) {
        self.outbox.put(FIRST_JOB, report, &[]);
    }
}
