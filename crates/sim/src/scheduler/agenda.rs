//! What is due at later times, apart from flows.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use tutti_transport::sim::Notice;

use crate::platform::HostId;

pub(super) enum Event {
    Notice(Notice, Vec<u8>),
    /// A convoy of parcels sets out.
    Departure(u64),
    /// A message that the seed has held back completes its receive.
    Arrival(u32),
    /// Time reaches the clock of a rank that has run ahead.
    CatchUp,
    Alarm(u64),
    /// A computation on the host ends, unless its computations have changed since `version`.
    Cores {
        host: HostId,
        version: u64,
    },
}

impl Event {
    fn is_traffic(&self) -> bool {
        match self {
            Self::Notice(notice, _) => !matches!(notice, Notice::Alarm { .. } | Notice::Polled { .. }),
            Self::Departure(_) | Self::Arrival(_) => true,
            Self::CatchUp | Self::Alarm(_) | Self::Cores { .. } => false,
        }
    }
}

struct Entry {
    time: f64,
    rank: u32,
    /// It orders only the entries of one rank, so it does not matter in which order ranks were heard.
    number: u64,
    event: Event,
}

/// The earliest is the greatest.
impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        other.time.total_cmp(&self.time).then((other.rank, other.number).cmp(&(self.rank, self.number)))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Entry {}

#[derive(Default)]
pub(super) struct Agenda {
    entries: BinaryHeap<Entry>,
    added: u64,
    traffic: u64,
}

impl Agenda {
    pub fn add(&mut self, time: f64, rank: u32, event: Event) {
        self.added += 1;
        self.traffic += u64::from(event.is_traffic());
        self.entries.push(Entry { time, rank, number: self.added, event });
    }

    pub fn next_time(&self) -> Option<f64> {
        self.entries.peek().map(|entry| entry.time)
    }

    pub fn take_due(&mut self, until: f64) -> Option<(u32, Event)> {
        self.next_time().filter(|&time| time <= until)?;
        let Entry { rank, event, .. } = self.entries.pop()?;
        self.traffic -= u64::from(event.is_traffic());
        Some((rank, event))
    }

    /// How many entries may still make something arrive at a rank.
    pub fn traffic(&self) -> u64 {
        self.traffic
    }
}
