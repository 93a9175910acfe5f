//! The supervisor, which decides when and how the job ends. Its [sites](super::site) run the ranks.

mod crew;
mod diagnosis;
mod ending;
mod remote;
mod reports;
mod roster;
mod shares;
mod spawning;
mod streams;
mod verdict;

use std::rc::Rc;
use std::time::{Duration, Instant};

use libc::SIGCHLD;
use tutti_boot::naming;
use tutti_sys::process::{self, Reaped, Signals};
use tutti_sys::socket::Poller;

use super::event::Event;
use super::link::{self, Order};
use super::output::Relay;
use super::plan::{FIRST_JOB, Plan};
use super::site::{Ground, Site};
use super::watchdog::{ENDING_SIGNALS, ORPHAN_GRACE, Watchdog, Word};
use crate::fault::{Fault, Result};
use crate::sim::Run;
use crew::{Crew, Crews};
use remote::{Daemons, HERE};
pub use spawning::Singleton;
use streams::Streams;
use verdict::Verdict;

/// After a rank has failed, how long the others get to fail too, and to say why, before they are signalled.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// One `kill` can reach us both directly and through the watchdog.
const ECHO: Duration = Duration::from_millis(20);

pub fn run(
    name: &str,
    plan: Plan,
    singleton: Option<Singleton<'_>>,
    watchdog: Watchdog,
    signals: Signals,
) -> Result<u8> {
    let cannot_start = |error| Fault::cannot("start the job", &error);
    let (plan, poller) = (Rc::new(plan), Poller::new().map_err(cannot_start)?);
    poller.add(&signals, Event::Signal.token(FIRST_JOB)).map_err(cannot_start)?;
    watchdog.watch(&poller, Event::Signal.token(FIRST_JOB)).map_err(cannot_start)?;
    singleton.iter().try_for_each(|singleton| singleton.watch(&poller)).map_err(cannot_start)?;
    link::arm_fault(&plan.params, HERE);
    let (relay, rounds) = Relay::start(name, plan.simulation.is_some()).map_err(cannot_start)?;
    let simulation = plan.simulation.clone().zip(rounds).map(|(setup, rounds)| Run::start(setup, rounds));
    let simulation = simulation.transpose().map_err(cannot_start)?;
    simulation.iter().try_for_each(|run| poller.add(run, Event::Scheduler.token(FIRST_JOB))).map_err(cannot_start)?;
    let ground = Ground {
        tuning: Default::default(),
        name: name.into(),
        params: plan.params.clone(),
        secret: None,
        file_limit: plan.file_limit,
        substitution: None,
        records: plan.profile.as_ref().map(|profile| profile.records()).transpose().map_err(cannot_start)?,
        input: None,
        simulation,
    };
    let timeout = Duration::from_secs(plan.params.job_timeout.into());
    let mut job = Job {
        plan: &plan,
        poller: &poller,
        relay,
        watchdog,
        singleton,
        signals,
        crews: Crews::new(),
        last_number: FIRST_JOB,
        names: naming::Table::default(),
        site: Site::new(ground, &poller),
        daemons: Daemons::new(&plan, &poller),
        streams: Streams::new(&poller),
        stage: Stage::Running,
        deadline: (!timeout.is_zero()).then(|| Instant::now() + timeout),
        verdict: None,
        later_loss: None,
        has_findings: false,
        has_failed_to_start: false,
        interruption: None,
        last_forwarded: None,
    };
    job.launch(plan.clone(), None)?;
    job.supervise();
    let failure = job.verdict.as_ref().map(|(number, verdict)| job.crews[number].describe(verdict));
    let has_run = job.crews[&FIRST_JOB].roster.has_started() && !job.has_failed_to_start;
    let outcome = job.site.ground.simulation.as_mut().map(|run| run.finish(&poller)).filter(|_| has_run);
    let profile = plan.profile.as_ref().filter(|_| has_run);
    let written = profile.map_or(Ok(()), |profile| profile.write(failure.as_deref(), outcome.as_ref()));
    let summary = outcome.zip(plan.simulation.as_ref()).map(|(it, setup)| it.report(setup, profile.is_some()));
    let status = job.conclude(summary)?;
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
    watchdog: Watchdog,
    singleton: Option<Singleton<'a>>,
    signals: Signals,
    crews: Crews,
    last_number: u32,
    names: naming::Table,
    site: Site<'a>,
    daemons: Daemons<'a>,
    streams: Streams<'a>,
    stage: Stage,
    deadline: Option<Instant>,
    /// The first failure, and its crew.
    verdict: Option<(u32, Verdict)>,
    /// The first host that was lost after it.
    later_loss: Option<String>,
    /// Whether `--check` has reported anything in a crew, which may be gone.
    has_findings: bool,
    has_failed_to_start: bool,
    /// The signal with which the user ended the job.
    interruption: Option<i32>,
    last_forwarded: Option<(i32, Instant)>,
}

impl Job<'_> {
    /// Returns when no process of the job is left.
    fn supervise(&mut self) {
        let mut has_dismissed_daemons = false;
        loop {
            self.exchange();
            let has_children = self.reap();
            self.exchange();
            if !has_children && !self.site.has_ranks() && !self.serves_singleton() && !self.daemons.is_any_left() {
                return;
            }
            self.diagnose();
            self.forget_ended_crews();
            if self.first_running().is_none() && !self.serves_singleton() {
                self.advance(Stage::Ending, LAST_WORDS * 3);
                if !std::mem::replace(&mut has_dismissed_daemons, true) {
                    self.daemons.order_all(&Order::Finish);
                }
            }
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) && !self.escalate() {
                return;
            }
            let had_daemons = self.daemons.is_any_left();
            self.exchange();
            // Nothing else may come to wake us after the last one.
            if had_daemons == self.daemons.is_any_left() {
                let inquiries = self.crews.values().filter_map(|crew| crew.diagnosis.deadline());
                let progress = self.site.ground.simulation.as_mut().and_then(|run| {
                    run.progress().into_iter().for_each(|line| self.relay.show_status(line));
                    run.deadline()
                });
                let deadline = inquiries.chain(self.deadline).chain(self.daemons.deadline()).chain(progress).min();
                self.poller.wait(deadline).for_each(|token| self.handle(token));
            }
        }
    }

    fn first_running(&self) -> Option<&Crew> {
        self.crews.values().find(|crew| crew.is_running())
    }

    fn diagnose(&mut self) {
        let mut deadlocked = None;
        for (&number, Crew { roster, diagnosis, .. }) in &mut self.crews {
            diagnosis.end_inquiry_if_due(roster);
            if self.stage == Stage::Running && deadlocked.is_none() && diagnosis.finds_deadlock(roster) {
                deadlocked = Some(number);
            }
        }
        if let Some(number) = deadlocked {
            self.verdict.get_or_insert((number, Verdict::Deadlocked));
            self.advance(Stage::Ending, Duration::ZERO);
        }
    }

    fn handle(&mut self, token: u64) {
        match Event::from_token(token) {
            (Event::Signal, _) => self.take_signals(),
            (Event::Singleton, _) => self.hear_singleton(),
            (Event::Link(site), _) => self.daemons.listen(site),
            (Event::Starter(index), _) => self.daemons.hear_starter(index),
            (Event::Callback, _) => self.daemons.answer_calls(),
            (Event::Streams, _) => self.streams.deliver(&mut self.daemons),
            (Event::Scheduler, _) => {
                if let Some(Err(message)) = self.site.ground.simulation.as_mut().map(|run| run.take_result(self.poller))
                {
                    self.fail(FIRST_JOB, Verdict::Fault(Fault::failure(message)));
                }
            }
            (event, number) => self.site.handle(event, number),
        }
    }

    fn take_signals(&mut self) {
        while let Some(signal) = self.signals.take() {
            if signal.number != SIGCHLD {
                self.on_signal(signal.number, signal.is_typed);
            }
        }
        while let Some(word) = self.watchdog.take() {
            if let Word::Signal(number) = word {
                self.on_signal(number, false);
            } else {
                self.site.hang_up();
                self.daemons.order_all(&Order::HangUp);
                self.advance(Stage::Signalled, ORPHAN_GRACE);
            }
        }
    }

    fn on_signal(&mut self, signal: i32, has_reached_ranks: bool) {
        let is_echo = self.last_forwarded.is_some_and(|(last, when)| last == signal && when.elapsed() < ECHO);
        if !is_echo {
            // The terminal reaches only our own children.
            self.daemons.order_all(&Order::Signal { number: signal });
            if !has_reached_ranks {
                self.site.signal_all(signal, &self.daemons.spared());
            }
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
                Reaped::Child(pid, status) if self.site.child_ended(pid, status) => {}
                Reaped::Child(pid, status) => self.daemons.child_ended(pid, status),
                Reaped::AllRunning => return true,
                Reaped::NoChildren => return false,
            }
        }
    }

    fn crew(&mut self, number: u32) -> &mut Crew {
        self.crews.get_mut(&number).expect("a crew stays for as long as it has a process")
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
            self.crews.values_mut().for_each(|crew| crew.roster.fall_silent());
            self.daemons.call_off();
        }
    }

    fn kill_delay(&self) -> Duration {
        Duration::from_millis(self.plan.params.kill_delay_milliseconds.into())
    }

    fn signal_all(&mut self, signal: i32) {
        self.site.signal_all(signal, &self.daemons.spared());
        self.daemons.order_all(&Order::Signal { number: signal });
    }
}
