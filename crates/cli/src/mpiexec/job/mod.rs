//! The supervisor: the parent of the ranks, which decides when and how the job ends.

mod crew;
mod detector;
mod diagnosis;
mod ending;
mod event;
mod members;
mod pretence;
mod spawning;
mod start;
mod verdict;

use std::collections::HashMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};

use libc::SIGCHLD;
use tutti_sys::process::{self, Pid, Reaped, Signals};
use tutti_sys::socket::{Connection, Poller, is_readable};

use super::foreign::Tripwire;
use super::output::Relay;
use super::plan::{FIRST_JOB, Plan};
use super::watchdog::{ENDING_SIGNALS, ORPHAN_GRACE};
use crate::fault::{Fault, Result};
use crew::{Crew, Crews};
use event::Event;
pub use spawning::Singleton;
use start::Started;
use verdict::Verdict;

/// After a rank has failed, how long the others get to fail too, and to say why, before they are signalled.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// One `kill` can reach us both directly and through the watchdog.
const ECHO: Duration = Duration::from_millis(20);

pub fn run(
    name: &str,
    plan: Plan,
    singleton: Option<Singleton<'_>>,
    watchdog: Connection,
    signals: Signals,
) -> Result<u8> {
    let cannot_start = |error| Fault::cannot("start the job", &error);
    let (plan, poller) = (Rc::new(plan), Poller::new().map_err(cannot_start)?);
    poller.add(&signals, Event::Signal.token(FIRST_JOB)).map_err(cannot_start)?;
    poller.add(&watchdog, Event::Signal.token(FIRST_JOB)).map_err(cannot_start)?;
    singleton.iter().try_for_each(|singleton| singleton.watch(&poller)).map_err(cannot_start)?;
    let crew = Crew::new(plan.clone(), &poller).map_err(cannot_start)?;
    let timeout = Duration::from_secs(plan.params.job_timeout.into());
    let mut job = Job {
        plan: &plan,
        poller: &poller,
        relay: Relay::start(name).map_err(cannot_start)?,
        watchdog: Some(watchdog),
        singleton,
        signals,
        crews: Crews::new(),
        last_number: FIRST_JOB,
        children: HashMap::new(),
        stage: Stage::Running,
        deadline: (!timeout.is_zero()).then(|| Instant::now() + timeout),
        verdict: None,
        has_findings: false,
        interruption: None,
        last_forwarded: None,
    };
    let outcome = job.start(crew);
    if outcome.is_err() {
        job.advance(Stage::Ending, Duration::ZERO);
    }
    job.supervise();
    outcome?;
    let failure = job.verdict.as_ref().map(|(_, verdict)| verdict.message());
    let written = plan.profile.as_ref().map_or(Ok(()), |profile| profile.write(failure.as_deref()));
    let status = job.conclude()?;
    written.map(|()| status).map_err(|fault| Fault { status: status.max(1), ..fault })
}

/// A job only moves down this list, at the latest when its deadline comes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    /// The deadline is the user's timeout.
    Running,
    /// A rank has failed, or only processes that the ranks left behind remain. SIGTERM comes next.
    Ending,
    /// SIGKILL comes next.
    Signalled,
    Killed {
        since: Instant,
    },
}

struct Job<'a> {
    plan: &'a Plan,
    poller: &'a Poller,
    relay: Relay,
    /// `None` once it has died.
    watchdog: Option<Connection>,
    singleton: Option<Singleton<'a>>,
    signals: Signals,
    crews: Crews<'a>,
    last_number: u32,
    /// The crew and rank of each.
    children: HashMap<Pid, (u32, u32)>,
    stage: Stage,
    deadline: Option<Instant>,
    /// The first failure, and its crew.
    verdict: Option<(u32, Verdict)>,
    /// Whether `--check` has reported anything in a crew, which may be gone.
    has_findings: bool,
    /// The signal with which the user ended the job.
    interruption: Option<i32>,
    last_forwarded: Option<(i32, Instant)>,
}

impl<'a> Job<'a> {
    /// After a failure, the crew is there with the ranks that did start.
    fn start(&mut self, mut crew: Crew<'a>) -> Result<()> {
        let (mut started, number) = (Started::default(), crew.plan.number);
        let outcome = started.start_all(&crew.plan, crew.tripwire.as_ref());
        for (pid, rank) in started.children {
            crew.members.child_started(rank, pid);
            self.children.insert(pid, (number, rank));
        }
        self.crews.insert(number, crew);
        outcome.and(self.relay.add(started.sources).map_err(|error| Fault::cannot("pass on the output", &error)))
    }

    /// Returns when no process of the job is left.
    fn supervise(&mut self) {
        while self.reap() || self.serves_singleton() {
            self.diagnose();
            self.tend_spawns();
            if self.stage == Stage::Running && self.first_running().is_none() && !self.serves_singleton() {
                self.advance(Stage::Ending, LAST_WORDS * 3);
            }
            let inquiries = self.crews.values().filter_map(|crew| crew.diagnosis.deadline());
            for token in self.poller.wait(inquiries.chain(self.deadline).min()) {
                let (event, number) = Event::from_token(token);
                if let Err(error) = self.handle(event, number) {
                    self.fail(number, Verdict::Fault(Fault::cannot("admit a rank", &error)));
                }
                self.take_failures(number);
            }
            self.diagnose();
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) && !self.escalate() {
                return;
            }
        }
    }

    fn first_running(&self) -> Option<&Crew<'a>> {
        self.crews.values().find(|crew| crew.is_running())
    }

    fn diagnose(&mut self) {
        let mut deadlocked = None;
        for (&number, Crew { members, diagnosis, .. }) in &mut self.crews {
            diagnosis.take_news(members);
            if self.stage == Stage::Running && deadlocked.is_none() && diagnosis.finds_deadlock(members) {
                deadlocked = Some(number);
            }
        }
        if let Some(number) = deadlocked {
            self.verdict.get_or_insert((number, Verdict::Deadlocked));
            self.advance(Stage::Ending, Duration::ZERO);
        }
    }

    fn handle(&mut self, event: Event, number: u32) -> io::Result<()> {
        let Some(Crew { members, tripwire, .. }) = self.crews.get_mut(&number) else { return Ok(()) };
        match event {
            Event::Signal => self.take_signals(),
            Event::Singleton => self.hear_singleton(),
            Event::ForeignMpi => {
                // It stays open, so that the program waits to be ended, and adds no complaints of its own.
                tripwire.iter().for_each(|wire| self.poller.remove(&wire.watched));
                self.fail(number, Verdict::Fault(Tripwire::fault()));
            }
            Event::Caller => members.accept()?,
            Event::Stranger(stranger) => members.greet(stranger)?,
            Event::Member(rank) => {
                members.check(rank);
                members.announce_end(rank);
            }
        }
        Ok(())
    }

    fn take_signals(&mut self) {
        while let Some(signal) = self.signals.take() {
            if signal.number != SIGCHLD {
                self.on_signal(signal.number, signal.is_typed);
            }
        }
        while let Some(watchdog) = self.watchdog.as_ref().filter(|watchdog| is_readable(watchdog)) {
            if let Ok(Some((message, _))) = watchdog.receive() {
                self.on_signal(message[0].into(), false);
            } else {
                self.watchdog = None;
                self.crews.values_mut().for_each(|crew| crew.members.hang_up());
                self.advance(Stage::Signalled, ORPHAN_GRACE);
            }
        }
    }

    fn on_signal(&mut self, signal: i32, has_reached_ranks: bool) {
        let is_echo = self.last_forwarded.is_some_and(|(last, when)| last == signal && when.elapsed() < ECHO);
        if !has_reached_ranks && !is_echo {
            self.signal_all(signal);
            self.last_forwarded = Some((signal, Instant::now()));
        }
        if ENDING_SIGNALS.contains(&signal) {
            self.interruption.get_or_insert(signal);
            self.advance(Stage::Signalled, self.kill_delay());
        }
    }

    /// Returns whether any child is left.
    fn reap(&mut self) -> bool {
        loop {
            match process::reap() {
                Reaped::Child(pid, status) => {
                    if let Some(seat) = self.children.remove(&pid) {
                        self.on_child_end(seat, pid, status);
                    }
                }
                Reaped::AllRunning => return true,
                Reaped::NoChildren => return false,
            }
        }
    }

    fn on_child_end(&mut self, (number, rank): (u32, u32), pid: Pid, status: ExitStatus) {
        self.crew(number).members.child_ended(rank);
        self.take_failures(number);
        let (ended, has_finalized) =
            (Verdict::Ended { rank, pid, status }, self.crew(number).members.has_finalized(rank));
        let is_absorbed = !status.success() && self.crew(number).absorbs(&ended);
        match &mut self.verdict {
            // A signal that we sent to a script says nothing about the program that it ran.
            Some((crew, Verdict::SkippedFinalize { rank: first, pid: member, status: unknown @ None }))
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
        self.crew(number).settle();
        self.crew(number).members.announce_end(rank);
    }

    fn crew(&mut self, number: u32) -> &mut Crew<'a> {
        self.crews.get_mut(&number).expect("a crew stays for as long as it has a process")
    }

    fn take_failures(&mut self, number: u32) {
        let failures = self.crews.get_mut(&number).map(|crew| std::mem::take(&mut crew.members.failures));
        failures.into_iter().flatten().for_each(|verdict| self.fail(number, verdict));
    }

    fn fail(&mut self, number: u32, verdict: Verdict) {
        if !self.crew(number).absorbs(&verdict) {
            self.verdict.get_or_insert((number, verdict));
            self.advance(Stage::Ending, LAST_WORDS);
        }
    }

    fn advance(&mut self, stage: Stage, duration: Duration) {
        if self.stage < stage {
            (self.stage, self.deadline) = (stage, Some(Instant::now() + duration));
            self.crews.values_mut().for_each(|crew| crew.members.is_silent = true);
        }
    }

    fn kill_delay(&self) -> Duration {
        Duration::from_millis(self.plan.params.kill_delay_milliseconds.into())
    }

    fn signal_all(&self, signal: i32) {
        let others = process::descendants().into_iter().filter(|pid| !self.children.contains_key(pid));
        self.children.keys().copied().chain(others).for_each(|pid| _ = process::send_signal(pid, signal));
    }
}
