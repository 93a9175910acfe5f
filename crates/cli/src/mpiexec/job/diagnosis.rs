//! Gathers what ranks say about their waits and crashes, for a report or for `tutti inspect`.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use tutti_boot::detector::Detector;
use tutti_boot::picture::{Picture, Sighting, Survey};
use tutti_boot::protocol::Message;
use tutti_sys::process::Pid;

use super::roster::Roster;
use super::verdict::Verdict;
use crate::mpiexec::link::Order;
use crate::report::{self, Crashed};

/// A rank that waits in MPI answers within 0.2 s. One that has not answered after this long is elsewhere.
pub const ANSWER_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Diagnosis {
    /// For the sites of inspectors.
    pub deliveries: Vec<(u32, Order)>,
    detector: Detector,
    inquiry: Option<Inquiry>,
    /// The job as it was when it was ended.
    last_survey: Option<Survey>,
    crashes: Vec<Crashed>,
}

/// A survey in the making. Whoever asks meanwhile shares it.
struct Inquiry {
    question: u32,
    deadline: Instant,
    pictures: BTreeMap<u32, Picture>,
    /// Their sites.
    inspectors: Vec<u32>,
    is_last: bool,
}

impl Diagnosis {
    pub fn deadline(&self) -> Option<Instant> {
        self.inquiry.as_ref().map(|inquiry| inquiry.deadline)
    }

    /// For the report. It takes `ANSWER_TIME` at most.
    pub fn begin_last_survey(&mut self, roster: &Roster) {
        self.inquiry(roster).is_last = true;
    }

    /// One of the rank's processes has ended, or has run another program.
    pub fn note_change(&mut self, rank: u32) {
        self.detector.claim(rank, None);
    }

    pub fn inspect(&mut self, site: u32, roster: &Roster) {
        self.inquiry(roster).inspectors.push(site);
    }

    pub fn hear(&mut self, rank: u32, pid: Pid, message: Message) {
        match message {
            Message::Standstill(claim) => self.detector.claim(rank, claim),
            Message::Answer { question, standstill, picture } => {
                self.detector.answer(rank, question, standstill, &picture);
                if let Some(inquiry) = self.inquiry.as_mut().filter(|inquiry| question >= inquiry.question) {
                    inquiry.pictures.insert(rank, picture);
                }
            }
            Message::Crash(crash) => self.crashes.push(Crashed { rank, pid, crash }),
            _ => {}
        }
    }

    pub fn end_inquiry_if_due(&mut self, roster: &Roster) {
        let is_due = |inquiry: &Inquiry| {
            inquiry.deadline <= Instant::now() || roster.running().all(|rank| inquiry.pictures.contains_key(&rank))
        };
        if self.inquiry.as_ref().is_some_and(is_due) {
            self.end_inquiry(roster);
        }
    }

    pub fn end_inquiry(&mut self, roster: &Roster) {
        if let Some(Inquiry { pictures, inspectors, is_last, .. }) = self.inquiry.take() {
            let survey = survey(roster, pictures, false);
            self.deliveries.extend(inspectors.iter().map(|&site| (site, Order::Surveyed { survey: survey.clone() })));
            if is_last {
                self.last_survey = Some(survey);
            }
        }
    }

    pub fn finds_deadlock(&mut self, roster: &Roster) -> bool {
        let Some(pictures) = self.detector.judge(roster.running(), || roster.ask()) else { return false };
        self.last_survey = Some(survey(roster, pictures, true));
        true
    }

    /// What `mpiexec` says last: headlines, each followed by indented details.
    pub fn report(&self, verdict: Option<(&Verdict, String)>) -> String {
        let (verdict, message) = verdict.unzip();
        let blamed = self.crashes.iter().find(|crashed| Some(crashed.rank) == verdict.and_then(Verdict::ended_rank));
        let mut text = match verdict {
            Some(Verdict::Deadlocked) | None => String::new(),
            Some(_) if blamed.is_some() => String::new(),
            Some(_) => format!("{:.2000}\n", message.unwrap_or_default()),
        };
        if let Some(crashed) = blamed.or(self.crashes.first()) {
            let has_core =
                matches!(verdict, Some(Verdict::Ended { status, .. }) if blamed.is_some() && status.core_dumped());
            let core = if has_core { " (core dumped)" } else { "" };
            text += &format!("{}{core}\n{}", crashed.headline(), report::backtrace(crashed, &self.crashes));
        }
        // There is nothing to show of programs that do not use MPI.
        if let Some(survey) = self.last_survey.as_ref().filter(|it| it.ranks.iter().any(|rank| rank.has_opened_mpi)) {
            if survey.is_deadlock {
                text += &format!("{}\n", report::deadlock_headline(survey));
            }
            text += &report::picture(survey);
        }
        text
    }

    fn inquiry(&mut self, roster: &Roster) -> &mut Inquiry {
        self.inquiry.get_or_insert_with(|| Inquiry {
            question: roster.ask(),
            deadline: Instant::now() + ANSWER_TIME,
            pictures: BTreeMap::new(),
            inspectors: Vec::new(),
            is_last: false,
        })
    }
}

fn survey(roster: &Roster, mut pictures: BTreeMap<u32, Picture>, is_deadlock: bool) -> Survey {
    let with_picture = |(rank, sighting)| Sighting { picture: pictures.remove(&rank), ..sighting };
    Survey { is_deadlock, ranks: (0..).zip(roster.sightings()).map(with_picture).collect() }
}
