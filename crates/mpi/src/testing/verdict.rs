//! Passes on what a rank prints, and puts its failure into words.

use std::collections::VecDeque;
use std::process::ExitStatus;

use tutti_boot::picture::{Picture, Transfer, Wait};

use super::note::Note;
use super::rank::TROUBLE_STATUS;

const ERROR_LINES_KEPT: usize = 20;

/// What is known of one rank.
#[derive(Default)]
pub struct Record {
    pub rank: u32,
    /// Whether `TUTTI_CHECK` has found a mistake.
    pub has_finding: bool,
    has_started: bool,
    has_passed: bool,
    trouble: Option<String>,
    last_errors: VecDeque<String>,
}

impl Record {
    pub fn new(rank: u32) -> Self {
        Self { rank, ..Self::default() }
    }

    /// `println!` is what the harness captures.
    pub fn take_output(&mut self, line: &str) {
        let (printed, note) = Note::split(line).map_or((line, None), |(printed, note)| (printed, Some(note)));
        if self.has_started && (note.is_none() || !printed.is_empty()) {
            println!("[rank {}] {printed}", self.rank);
        }
        match note {
            Some(Note::Started) => self.has_started = true,
            Some(Note::Trouble(text)) => self.trouble = Some(text),
            Some(Note::Passed) => self.has_passed = true,
            None => {}
        }
    }

    pub fn take_error(&mut self, line: String) {
        eprintln!("[rank {}] {line}", self.rank);
        if self.last_errors.len() == ERROR_LINES_KEPT {
            self.last_errors.pop_front();
        }
        self.last_errors.push_back(line);
    }

    /// For a rank that has ended.
    pub fn judge(&self, status: ExitStatus) -> Result<(), String> {
        let failure = match &self.trouble {
            _ if self.has_passed && status.success() && !self.has_finding => return Ok(()),
            _ if self.has_passed && status.success() => "has mistakes that the check has found".into(),
            Some(trouble) if status.code() == Some(TROUBLE_STATUS) => {
                return Err(format!("rank {} {trouble}", self.rank));
            }
            _ if self.has_started => format!("ended with {status} before the test had passed"),
            _ => format!("ended with {status} before it reached on_ranks, which the test's own thread must call"),
        };
        let errors: String = self.last_errors.iter().flat_map(|line| ["\n  ", line]).collect();
        Err(format!("rank {} {failure}{errors}", self.rank))
    }

    /// Indented lines for a deadlock.
    pub fn describe(&self, picture: Option<&Picture>) -> String {
        let waits = picture.iter().flat_map(|picture| &picture.waits).map(describe_wait);
        let ended = picture.is_none().then(|| "has ended".into());
        let facts = ended.into_iter().chain(self.trouble.clone()).chain(waits);
        facts.map(|fact: String| format!("\n  rank {} {fact}", self.rank)).collect()
    }
}

fn describe_wait(wait: &Wait) -> String {
    let line = wait.callers.first().and_then(|place| place.source_line()).unwrap_or("an unknown line");
    let messages = wait.transfers.iter().filter(|transfer| transfer.collective.is_none());
    format!("waits in {} at {line}{}", wait.call, messages.map(describe_message).collect::<String>())
}

fn describe_message(transfer: &Transfer) -> String {
    let peer = transfer.peer.map_or("any rank".into(), |peer| format!("rank {peer}"));
    let tag = transfer.tag.map_or("any tag".into(), |tag| format!("tag {tag}"));
    format!(", to {} {peer} with {tag}", if transfer.is_send { "send to" } else { "receive from" })
}
