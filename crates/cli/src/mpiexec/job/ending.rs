//! The supervisor's last steps: ending the ranks that are left, and saying why.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libc::{SIGCONT, SIGKILL, SIGPIPE, SIGTERM};
use tutti_sys::socket::is_readable;
use tutti_sys::topology::format_cpu_list;

use super::crew::Crew;
use super::diagnosis::ANSWER_TIME;
use super::verdict::Verdict;
use super::{Event, Job, LAST_WORDS, Stage};
use crate::fault::{Fault, Result};
use crate::mpiexec::plan::FIRST_JOB;
use crate::mpiexec::watchdog::{KILL_INTERVAL, KILL_PATIENCE};

impl Job<'_> {
    /// Waits until the output is written, and returns the job's status.
    pub(super) fn conclude(mut self, summary: Option<String>) -> Result<u8> {
        self.release_singleton();
        self.site.hang_up();
        self.exchange();
        self.streams.close();
        let (blamed, verdict) =
            self.verdict.take().or(self.has_findings.then_some((FIRST_JOB, Verdict::Findings))).unzip();
        let status = verdict.as_ref().map(Verdict::status);
        // Like a shell, say nothing of an end that the user or a closed pipe asked for.
        let is_expected = |status: &ExitStatus| {
            status.signal().is_some_and(|signal| {
                self.interruption == Some(signal) || signal == SIGPIPE && self.relay.has_lost_reader()
            })
        };
        let verdict = verdict.filter(|verdict| match verdict {
            Verdict::Ended { status, .. } => !is_expected(status),
            verdict => !matches!(verdict, Verdict::Orphaned),
        });
        let report = |(&number, crew): (&u32, &Crew)| crew.report(verdict.as_ref().filter(|_| blamed == Some(number)));
        let cannot_finish = |error| Fault::cannot("write the job's output", &error);
        self.relay.finish(self.crews.iter().map(report).chain(self.later_loss.clone()).chain(summary).collect());
        self.poller.add(&self.relay, Event::Caller.token(FIRST_JOB)).map_err(cannot_finish)?;

        // A reader may take as long as it likes, unless the user has asked us to go.
        let mut give_up_at = None;
        while !is_readable(&self.relay) {
            self.take_signals();
            if self.interruption.is_some() || self.watchdog.has_died() {
                let give_up_at = *give_up_at.get_or_insert(Instant::now() + LAST_WORDS * 2);
                if give_up_at <= Instant::now() {
                    return Ok(status.unwrap_or(128 + self.interruption.unwrap_or(SIGKILL) as u8));
                }
            }
            self.poller.wait(give_up_at).for_each(drop);
        }
        Ok(status.unwrap_or(self.relay.has_failed().into()))
    }

    /// The deadline has come. Returns whether there is still a point in waiting.
    pub(super) fn escalate(&mut self) -> bool {
        match self.stage {
            Stage::Running => {
                let crew = self.first_running().unwrap_or(&self.crews[&FIRST_JOB]);
                let (number, running) = (crew.plan.number, format_cpu_list(&crew.roster.running().collect::<Vec<_>>()));
                self.verdict
                    .get_or_insert((number, Verdict::TimedOut { seconds: self.plan.params.job_timeout, running }));
                for crew in self.crews.values_mut().filter(|crew| crew.is_running()) {
                    crew.diagnosis.begin_last_survey(&crew.roster);
                }
                self.advance(Stage::Ending, ANSWER_TIME);
            }
            Stage::Ending => {
                self.crews.values_mut().for_each(|crew| crew.diagnosis.end_inquiry(&crew.roster));
                self.signal_all(SIGTERM);
                self.signal_all(SIGCONT);
                self.advance(Stage::Signalled, self.kill_delay());
            }
            Stage::Signalled => {
                if self.first_running().is_some() {
                    self.fail(FIRST_JOB, Verdict::Interrupted { signal: self.interruption.unwrap_or(SIGKILL) });
                }
                self.advance(Stage::Killed { since: Instant::now() }, Duration::ZERO);
                self.daemons.kill_all();
            }
            Stage::Killed { since } if since.elapsed() > KILL_PATIENCE && !self.daemons.is_any_left() => return false,
            Stage::Killed { .. } => {
                self.site.signal_all(SIGKILL, &self.daemons.spared());
                self.deadline = Some(Instant::now() + KILL_INTERVAL);
            }
        }
        true
    }
}
