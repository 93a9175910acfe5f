//! `mpiexec --profile` and `--trace`: memory for the ranks' records, and the files that are made of them.
//!
//! Files are written one rank at a time, so only one record is ever copied out.

mod destination;
mod json;
mod page;
mod trace;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use tutti_profile::{RECORD_BYTES, Record, Summary, nanoseconds};
use tutti_sys::clock;
use tutti_sys::memory::memfd;
use tutti_sys::process::Signals;

use crate::fault::{Fault, Result};
use crate::sim::{LinkLoad, Outcome};
use destination::Destination;

/// The files that the command line names.
#[derive(Debug, Default)]
pub struct Wanted {
    pub page: Option<PathBuf>,
    pub trace: Option<PathBuf>,
}

pub struct Profile {
    page: Option<Destination>,
    trace: Option<Destination>,
    /// One record after the other, by rank.
    records: File,
    /// For ranks on other hosts, the nanoseconds by which their clock is ahead of ours.
    leads: RefCell<HashMap<u32, i64>>,
    ranks: u32,
    command: String,
}

/// A job that has ended.
struct Job<'a> {
    profile: &'a Profile,
    failure: Option<&'a str>,
    simulation: Option<&'a Outcome>,
    /// From the first rank's first call, on this host's clock.
    start: u64,
    end: u64,
}

impl Profile {
    /// Refuses files that could not be written later.
    pub fn prepare(wanted: &Wanted, ranks: u32, command: impl FnOnce() -> String) -> Result<Option<Self>> {
        let page = wanted.page.as_deref().map(|path| Destination::check("profile", path)).transpose()?;
        let trace = wanted.trace.as_deref().map(|path| Destination::check("trace", path)).transpose()?;
        match (&page, &trace) {
            (None, None) => return Ok(None),
            (Some(page), Some(trace)) if page.path == trace.path => {
                return Err(Fault::usage(format!("--profile and --trace both name {:?}", page.path)));
            }
            _ => {}
        }
        let records = memfd(c"tutti-records", ranks as usize * RECORD_BYTES)
            .map_err(|error| Fault::cannot("make room for the ranks' records", &error))?;
        Ok(Some(Self { page, trace, records: records.into(), leads: RefCell::default(), ranks, command: command() }))
    }

    pub fn records(&self) -> io::Result<File> {
        self.records.try_clone()
    }

    /// Takes the start of a record that was kept on another node.
    pub fn store(&self, rank: u32, record: &[u8], clock_lead: i64) -> io::Result<()> {
        self.leads.borrow_mut().insert(rank, clock_lead);
        self.records.write_all_at(&record[..record.len().min(RECORD_BYTES)], u64::from(rank) * RECORD_BYTES as u64)
    }

    /// Call it when no rank is left. One file that fails does not keep the other from being written.
    pub fn write(&self, failure: Option<&str>, simulation: Option<&Outcome>) -> Result<()> {
        // Blocked, this signal lets a write past `ulimit -f` fail like any other.
        let _ = Signals::catch(&[libc::SIGXFSZ]);
        let job =
            Job::new(self, failure, simulation).map_err(|error| Fault::cannot("read the ranks' records", &error))?;
        let page = self.page.as_ref().map_or(Ok(()), |file| file.replace(|out| page::write(out, &job)));
        let trace = self.trace.as_ref().map_or(Ok(()), |file| file.replace(|out| trace::write(out, &job)));
        page.and(trace)
    }

    fn lead_of(&self, rank: u32) -> i64 {
        self.leads.borrow().get(&rank).copied().unwrap_or(0)
    }

    fn bytes_of(&self, rank: u32) -> io::Result<&File> {
        (&self.records).seek(SeekFrom::Start(u64::from(rank) * RECORD_BYTES as u64)).map(|_| &self.records)
    }
}

impl<'a> Job<'a> {
    fn new(profile: &'a Profile, failure: Option<&'a str>, simulation: Option<&'a Outcome>) -> io::Result<Self> {
        let now = nanoseconds(simulation.map_or_else(clock::now, |outcome| outcome.seconds));
        let (mut start, mut end) = (u64::MAX, 0);
        for rank in 0..profile.ranks {
            if let Some(summary) = Summary::read(profile.bytes_of(rank)?)? {
                let ours = |time: u64| time.saturating_sub_signed(profile.lead_of(rank));
                start = start.min(ours(summary.first_time));
                end = end.max(ours(summary.last_time)).max(if summary.is_cut_short() { now } else { 0 });
            }
        }
        Ok(Self { profile, failure, simulation, start: start.min(end), end })
    }

    /// The record of each rank that opened MPI, with its share of `most_spans`.
    fn records(&self, most_spans: usize) -> impl Iterator<Item = io::Result<(u32, Record)>> {
        let read = move |rank| {
            let (bytes, lead) = (self.profile.bytes_of(rank)?, self.profile.lead_of(rank));
            let Some(mut record) = Record::read(bytes, self.end.saturating_add_signed(lead))? else { return Ok(None) };
            record.set_back(lead);
            record.coarsen(most_spans / self.profile.ranks as usize);
            Ok(Some((rank, record)))
        };
        (0..self.profile.ranks).map(read).filter_map(io::Result::transpose)
    }

    /// As JSON.
    fn describe_simulation(&self) -> String {
        let link = |LinkLoad { name, bytes, busy_seconds, bandwidth }: &LinkLoad| {
            let name = json::Text(name);
            format!(r#"{{"name":{name},"bytes":{bytes:.0},"busy_seconds":{busy_seconds:e},"bandwidth":{bandwidth:e}}}"#)
        };
        self.simulation.map_or("null".into(), |Outcome { seconds, links, .. }| {
            format!(r#"{{"seconds":{seconds:e},"busiest_links":{}}}"#, json::list(links.iter().map(link)))
        })
    }

    fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.start)
    }
}
