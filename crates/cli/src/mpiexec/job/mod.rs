//! The supervisor: the parent of the ranks, which decides when and how the job ends.

mod detector;
mod diagnosis;
mod members;
mod start;
mod verdict;

use std::collections::HashMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGCONT, SIGKILL, SIGPIPE, SIGTERM};
use tutti_sys::process::{self, Pid, Reaped, Signals};
use tutti_sys::socket::{Connection, Poller, is_readable};
use tutti_sys::topology::format_cpu_list;

use super::output::Relay;
use super::plan::Plan;
use super::watchdog::{ENDING_SIGNALS, KILL_INTERVAL, KILL_PATIENCE, ORPHAN_GRACE};
use crate::fault::{Fault, Result};
use diagnosis::{ANSWER_TIME, Diagnosis};
use members::Members;
use start::Started;
use verdict::Verdict;

/// After a rank has failed, how long the others get to fail too, and to say why, before they are signalled.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// One `kill` can reach us both directly and through the watchdog.
const ECHO: Duration = Duration::from_millis(20);

pub fn run(name: &str, plan: &Plan, watchdog: Connection, signals: Signals) -> Result<u8> {
    let cannot_start = |error| Fault::cannot("start the job", &error);
    let poller = Poller::new().map_err(cannot_start)?;
    poller.add(&signals, Event::Signal.token()).map_err(cannot_start)?;
    poller.add(&watchdog, Event::Signal.token()).map_err(cannot_start)?;
    let mut members = Members::new(plan, &poller).map_err(cannot_start)?;

    let mut started = Started::default();
    let outcome = started.start_all(plan);
    started.children.iter().for_each(|(&pid, &rank)| members.child_started(rank, pid));
    let relay = Relay::start(name, started.sources);
    let timeout = Duration::from_secs(plan.params.job_timeout.into());
    let mut job = Job {
        plan,
        poller: &poller,
        watchdog: Some(watchdog),
        signals,
        members,
        diagnosis: Diagnosis::default(),
        children: started.children,
        stage: Stage::Running,
        deadline: (!timeout.is_zero()).then(|| Instant::now() + timeout),
        verdict: None,
        interruption: None,
        last_forwarded: None,
    };
    if outcome.is_err() || relay.is_err() {
        job.advance(Stage::Ending, Duration::ZERO);
    }
    job.supervise();
    outcome?;
    let failure = job.verdict.as_ref().map(Verdict::message);
    let written = plan.profile.as_ref().map_or(Ok(()), |profile| profile.write(failure.as_deref()));
    let status = job.conclude(&relay.map_err(cannot_start)?)?;
    written.map(|()| status).map_err(|fault| Fault { status: status.max(1), ..fault })
}

/// What has woken the supervisor.
#[derive(Clone, Copy)]
enum Event {
    Signal,
    Caller,
    Stranger(u32),
    Member(u32),
}

impl Event {
    fn token(self) -> u64 {
        match self {
            Self::Signal => 0,
            Self::Caller => 1 << 32,
            Self::Stranger(number) => 2 << 32 | u64::from(number),
            Self::Member(rank) => 3 << 32 | u64::from(rank),
        }
    }

    fn from_token(token: u64) -> Self {
        match token >> 32 {
            0 => Self::Signal,
            1 => Self::Caller,
            2 => Self::Stranger(token as u32),
            _ => Self::Member(token as u32),
        }
    }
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
    /// `None` once it has died.
    watchdog: Option<Connection>,
    signals: Signals,
    members: Members<'a>,
    diagnosis: Diagnosis,
    children: HashMap<Pid, u32>,
    stage: Stage,
    deadline: Option<Instant>,
    /// The first failure.
    verdict: Option<Verdict>,
    /// The signal with which the user ended the job.
    interruption: Option<i32>,
    last_forwarded: Option<(i32, Instant)>,
}

impl Job<'_> {
    /// Returns when no process of the job is left.
    fn supervise(&mut self) {
        while self.reap() {
            if self.stage == Stage::Running && self.members.running().next().is_none() {
                self.advance(Stage::Ending, LAST_WORDS * 3);
            }
            self.diagnose();
            for token in self.poller.wait(self.deadline.into_iter().chain(self.diagnosis.deadline()).min()) {
                let handled = self.handle(Event::from_token(token));
                handled.unwrap_or_else(|error| self.fail(Verdict::Fault(Fault::cannot("admit a rank", &error))));
                self.take_failures();
            }
            self.diagnose();
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) && !self.escalate() {
                return;
            }
        }
    }

    fn diagnose(&mut self) {
        self.diagnosis.take_news(&mut self.members);
        if self.stage == Stage::Running && self.diagnosis.finds_deadlock(&self.members) {
            self.verdict.get_or_insert(Verdict::Deadlocked);
            self.advance(Stage::Ending, Duration::ZERO);
        }
    }

    /// Waits until the output is written, and returns the job's status.
    fn conclude(mut self, relay: &Relay) -> Result<u8> {
        (0..self.plan.size).for_each(|rank| self.members.check(rank));
        self.take_failures();
        self.diagnosis.take_news(&mut self.members);
        self.members.hang_up();
        self.verdict = self.verdict.or(self.members.has_findings.then_some(Verdict::Findings));
        let status = self.verdict.as_ref().map(Verdict::status);
        // Like a shell, say nothing of an end that the user or a closed pipe asked for.
        let is_expected = |status: &ExitStatus| {
            status
                .signal()
                .is_some_and(|signal| self.interruption == Some(signal) || signal == SIGPIPE && relay.has_lost_reader())
        };
        let is_worth_telling =
            |verdict: &&Verdict| !matches!(verdict, Verdict::Ended { status, .. } if is_expected(status));
        let message = self.diagnosis.report(self.verdict.as_ref().filter(is_worth_telling));
        let cannot_finish = |error| Fault::cannot("write the job's output", &error);
        relay.finish(message).map_err(cannot_finish)?;
        self.poller.add(relay, Event::Caller.token()).map_err(cannot_finish)?;

        // A reader may take as long as it likes, unless the user has asked us to go.
        let mut give_up_at = None;
        while !is_readable(relay) {
            self.take_signals();
            if self.interruption.is_some() || self.watchdog.is_none() {
                let give_up_at = *give_up_at.get_or_insert(Instant::now() + LAST_WORDS * 2);
                if give_up_at <= Instant::now() {
                    return Ok(status.unwrap_or(128 + self.interruption.unwrap_or(SIGKILL) as u8));
                }
            }
            self.poller.wait(give_up_at).for_each(drop);
        }
        Ok(status.unwrap_or(relay.has_failed().into()))
    }

    fn handle(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Signal => self.take_signals(),
            Event::Caller => self.members.accept()?,
            Event::Stranger(number) => self.members.greet(number)?,
            Event::Member(rank) => {
                self.members.check(rank);
                self.members.announce_end(rank);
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
                self.members.hang_up();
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
                    if let Some(rank) = self.children.remove(&pid) {
                        self.on_child_end(rank, pid, status);
                    }
                }
                Reaped::AllRunning => return true,
                Reaped::NoChildren => return false,
            }
        }
    }

    fn on_child_end(&mut self, rank: u32, pid: Pid, status: ExitStatus) {
        self.members.child_ended(rank);
        self.take_failures();
        let ended = Verdict::Ended { rank, pid, status };
        match &mut self.verdict {
            // A signal that we sent to a script says nothing about the program that it ran.
            Some(Verdict::SkippedFinalize { rank: first, pid: member, status: unknown @ None })
                if *first == rank && (*member == pid || self.stage < Stage::Signalled) =>
            {
                *unknown = Some(status);
                if status.signal().is_some() {
                    self.verdict = Some(ended);
                }
            }
            _ if status.success() => {}
            // Nobody needs this rank any more, and the others may still have results to write.
            verdict if status.code().is_some() && self.members.has_finalized(rank) => _ = verdict.get_or_insert(ended),
            _ => self.fail(ended),
        }
        self.members.announce_end(rank);
    }

    fn take_failures(&mut self) {
        std::mem::take(&mut self.members.failures).into_iter().for_each(|verdict| self.fail(verdict));
    }

    fn fail(&mut self, verdict: Verdict) {
        self.verdict.get_or_insert(verdict);
        self.advance(Stage::Ending, LAST_WORDS);
    }

    fn advance(&mut self, stage: Stage, duration: Duration) {
        if self.stage < stage {
            (self.stage, self.deadline) = (stage, Some(Instant::now() + duration));
            self.members.is_silent = true;
        }
    }

    /// The deadline has come. Returns whether there is still a point in waiting.
    fn escalate(&mut self) -> bool {
        match self.stage {
            Stage::Running => {
                let running = format_cpu_list(&self.members.running().collect::<Vec<_>>());
                self.verdict.get_or_insert(Verdict::TimedOut { seconds: self.plan.params.job_timeout, running });
                self.diagnosis.begin_last_survey(&self.members);
                self.advance(Stage::Ending, ANSWER_TIME);
            }
            Stage::Ending => {
                self.diagnosis.end_inquiry(&self.members);
                self.signal_all(SIGTERM);
                self.signal_all(SIGCONT);
                self.advance(Stage::Signalled, self.kill_delay());
            }
            Stage::Signalled => {
                if self.members.running().next().is_some() {
                    self.fail(Verdict::Interrupted { signal: self.interruption.unwrap_or(SIGKILL) });
                }
                self.advance(Stage::Killed { since: Instant::now() }, Duration::ZERO);
            }
            Stage::Killed { since } if since.elapsed() > KILL_PATIENCE => return false,
            Stage::Killed { .. } => {
                self.signal_all(SIGKILL);
                self.deadline = Some(Instant::now() + KILL_INTERVAL);
            }
        }
        true
    }

    fn kill_delay(&self) -> Duration {
        Duration::from_millis(self.plan.params.kill_delay_milliseconds.into())
    }

    fn signal_all(&self, signal: i32) {
        let others = process::descendants().into_iter().filter(|pid| !self.children.contains_key(pid));
        self.children.keys().copied().chain(others).for_each(|pid| _ = process::send_signal(pid, signal));
    }
}
