//! Gathers what ranks say about their waits and crashes, for a report or for `tutti inspect`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use tutti_boot::Field;
use tutti_boot::picture::{Picture, Sighting, Survey};
use tutti_boot::protocol::Message;
use tutti_sys::memory::memfd;
use tutti_sys::socket::Connection;

use super::detector::Detector;
use super::members::{Members, News};
use super::verdict::Verdict;
use crate::report::{self, Crashed};

/// A rank that waits in MPI answers within 0.2 s. One that has not answered after this long is elsewhere.
pub const ANSWER_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Diagnosis {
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
    inspectors: Vec<Connection>,
    is_last: bool,
}

impl Diagnosis {
    pub fn deadline(&self) -> Option<Instant> {
        self.inquiry.as_ref().map(|inquiry| inquiry.deadline)
    }

    /// For the report. It takes `ANSWER_TIME` at most.
    pub fn begin_last_survey(&mut self, members: &Members<'_>) {
        self.inquiry(members).is_last = true;
    }

    pub fn take_news(&mut self, members: &mut Members<'_>) {
        for news in std::mem::take(&mut members.news) {
            match news {
                News::Changed { rank } => self.detector.claim(rank, None),
                News::Inspector(connection) => self.inquiry(members).inspectors.push(connection),
                News::Said { rank, pid, message } => match message {
                    Message::Standstill(claim) => self.detector.claim(rank, claim),
                    Message::Answer { question, standstill, picture } => {
                        self.detector.answer(rank, question, standstill, &picture);
                        if let Some(inquiry) = self.inquiry.as_mut().filter(|inquiry| question >= inquiry.question) {
                            inquiry.pictures.insert(rank, picture);
                        }
                    }
                    Message::Crash(crash) => self.crashes.push(Crashed { rank, pid, crash }),
                    _ => {}
                },
            }
        }
        let is_due = |inquiry: &Inquiry| {
            inquiry.deadline <= Instant::now() || members.running().all(|rank| inquiry.pictures.contains_key(&rank))
        };
        if self.inquiry.as_ref().is_some_and(is_due) {
            self.end_inquiry(members);
        }
    }

    pub fn end_inquiry(&mut self, members: &Members<'_>) {
        if let Some(Inquiry { pictures, inspectors, is_last, .. }) = self.inquiry.take() {
            let survey = survey(members, pictures, false);
            // An inspector that gets nothing says so itself.
            inspectors.iter().for_each(|inspector| _ = deliver(&survey, inspector));
            if is_last {
                self.last_survey = Some(survey);
            }
        }
    }

    pub fn finds_deadlock(&mut self, members: &Members<'_>) -> bool {
        let Some(pictures) = self.detector.judge(members.running(), || members.ask()) else { return false };
        self.last_survey = Some(survey(members, pictures, true));
        true
    }

    /// What `mpiexec` says last: headlines, each followed by indented details.
    pub fn report(&self, verdict: Option<&Verdict>) -> String {
        let blamed = self.crashes.iter().find(|crashed| Some(crashed.rank) == verdict.and_then(Verdict::ended_rank));
        let mut text = match verdict {
            Some(Verdict::Deadlocked) | None => String::new(),
            Some(_) if blamed.is_some() => String::new(),
            Some(verdict) => format!("{:.2000}\n", verdict.message()),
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

    fn inquiry(&mut self, members: &Members<'_>) -> &mut Inquiry {
        self.inquiry.get_or_insert_with(|| Inquiry {
            question: members.ask(),
            deadline: Instant::now() + ANSWER_TIME,
            pictures: BTreeMap::new(),
            inspectors: Vec::new(),
            is_last: false,
        })
    }
}

fn survey(members: &Members<'_>, mut pictures: BTreeMap<u32, Picture>, is_deadlock: bool) -> Survey {
    let with_picture = |(rank, sighting)| Sighting { picture: pictures.remove(&rank), ..sighting };
    Survey { is_deadlock, ranks: (0..).zip(members.sightings()).map(with_picture).collect() }
}

/// In a file, so that an inspector that does not read cannot hold up the job.
fn deliver(survey: &Survey, inspector: &Connection) -> io::Result<()> {
    let mut file = File::from(memfd(c"tutti-survey", 0)?);
    file.write_all(survey.to_text().as_bytes())?;
    Message::Surveyed.send(inspector, &[file.as_fd()])
}
