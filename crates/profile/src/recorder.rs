//! Writes a record. One thread at a time uses a recorder.

use std::collections::HashMap;
use std::sync::atomic::{Ordering, compiler_fence};

use crate::layout::{Lane, Layout, MAGIC, MOST_SPANS, MOST_THREADS, NO_SUBJECT, Name, peer_group_len};
use crate::timeline::{Span, coarsen};

/// Bounds what a program costs that keeps leaving callbacks by `longjmp`.
const DEEPEST_NESTING: usize = 64;

pub struct Identity<'a> {
    pub rank: u32,
    pub ranks: u32,
    pub host: &'a str,
    pub program: &'a [u8],
}

/// The object that a call is about.
pub struct Subject {
    pub kind: &'static str,
    pub name: Vec<u8>,
    pub ranks: usize,
}

pub struct Recorder<'a> {
    record: &'a mut Layout,
    /// Rows of the table of calls, by the address of the name.
    call_rows: HashMap<usize, u16>,
    /// By lane.
    threads: Vec<Thread>,
    threads_in_calls: usize,
}

#[derive(Default)]
struct Thread {
    id: u64,
    /// The calls that it is in, outermost first. Only the last one is being timed.
    calls: Vec<(u16, u16)>,
    /// Calls within the last of `calls` that found no room there.
    excess: usize,
}

impl Recorder<'_> {
    /// Starts a record in zeroed memory, or carries on with that of an earlier program of the same rank.
    ///
    /// # Safety
    /// `memory` is aligned to 8 and has [`crate::RECORD_BYTES`] bytes, which nothing else uses while the result lives.
    pub unsafe fn new(memory: *mut u8, identity: &Identity<'_>, now: u64) -> Self {
        // SAFETY: the caller's promise, and any bytes are a `Layout`.
        let record = unsafe { &mut *memory.cast::<Layout>() };
        let summary = &mut record.summary;
        if summary.magic != MAGIC {
            (summary.rank, summary.ranks, summary.first_time) = (identity.rank.into(), identity.ranks.into(), now);
            (summary.host, summary.program) = (Name::new(identity.host.as_bytes()), Name::new(identity.program));
        }
        summary.lanes.iter_mut().for_each(|lane| lane.is_in_call = 0);
        summary.advance(now, false);
        compiler_fence(Ordering::Release);
        summary.magic = MAGIC;
        Self { record, call_rows: HashMap::new(), threads: Vec::new(), threads_in_calls: 0 }
    }

    pub fn set_open(&mut self, is_open: bool) {
        self.record.summary.is_open = is_open.into();
    }

    /// A call from a callback interrupts the call that it is in, so no time counts twice.
    pub fn enter(&mut self, thread: u64, call: &'static str, subject: Option<&Subject>, now: u64) {
        self.record.summary.advance(now, self.threads_in_calls > 0);
        let rows = (self.count_call(call), subject.map_or(NO_SUBJECT, |subject| self.count_subject(subject)));
        let Some(lane) = self.lane_for(thread) else {
            self.record.summary.untimed_calls += 1;
            return;
        };
        match self.threads[lane].calls.len() {
            0 => self.threads_in_calls += 1,
            DEEPEST_NESTING => {
                self.threads[lane].excess += 1;
                self.record.summary.untimed_calls += 1;
                return;
            }
            _ => self.stop(lane, now),
        }
        self.threads[lane].calls.push(rows);
        self.start(lane, rows, now);
    }

    /// Ends the thread's innermost call.
    pub fn leave(&mut self, thread: u64, now: u64) {
        self.record.summary.advance(now, self.threads_in_calls > 0);
        let Some(lane) = self.threads.iter().position(|known| known.id == thread) else { return };
        let thread = &mut self.threads[lane];
        if thread.excess > 0 {
            thread.excess -= 1;
        } else if thread.calls.pop().is_some() {
            let outer = thread.calls.last().copied();
            self.stop(lane, now);
            match outer {
                Some(rows) => self.start(lane, rows, now),
                None => self.threads_in_calls -= 1,
            }
        }
    }

    /// `kind` is below [`crate::TRAFFIC_KINDS`].
    pub fn count_message(&mut self, kind: usize, to: u32, bytes: u64) {
        let summary = &mut self.record.summary;
        let class = bytes.checked_sub(1).map_or(0, |below| 65 - below.leading_zeros() as usize);
        let peer = summary.peers[kind].get_mut((u64::from(to) / peer_group_len(summary.ranks)) as usize);
        // A process of another job has no place in the map.
        let peer = peer.filter(|_| u64::from(to) < summary.ranks);
        for amount in peer.into_iter().chain([&mut summary.sizes[kind][class]]) {
            amount.messages += 1;
            amount.bytes = amount.bytes.saturating_add(bytes);
        }
    }

    pub fn count_algorithm(&mut self, operation: &str, name: &str, ranks: u64, bytes: u64) {
        let (table, key) =
            (&mut self.record.summary.algorithms, (Name::new(operation.as_bytes()), Name::new(name.as_bytes())));
        let index = table.find_or_add(|row| (row.operation, row.name) == key, |row| (row.operation, row.name) = key);
        let Some(row) = table.row(index) else { return };
        for (range, value) in [(&mut row.ranks, ranks), (&mut row.bytes, bytes)] {
            *range = if row.count == 0 { [value; 2] } else { [range[0].min(value), range[1].max(value)] };
        }
        row.count += 1;
    }

    fn count_call(&mut self, call: &'static str) -> u16 {
        let table = &mut self.record.summary.calls;
        let index = *self.call_rows.entry(call.as_ptr().addr()).or_insert_with(|| {
            let name = Name::new(call.as_bytes());
            table.find_or_add(|row| row.name == name, |row| row.name = name)
        });
        table.row(index).into_iter().for_each(|row| row.count += 1);
        index
    }

    fn count_subject(&mut self, subject: &Subject) -> u16 {
        let (kind, name, ranks) = (Name::new(subject.kind.as_bytes()), Name::new(&subject.name), subject.ranks as u64);
        let table = &mut self.record.summary.subjects;
        let index = table.find_or_add(
            |row| row.ranks == ranks && row.kind == kind && row.name == name,
            |row| (row.kind, row.name, row.ranks) = (kind, name, ranks),
        );
        table.row(index).into_iter().for_each(|row| row.count += 1);
        index
    }

    /// When lanes run out, a new thread takes over one whose thread is not in a call.
    fn lane_for(&mut self, id: u64) -> Option<usize> {
        self.threads.iter().position(|thread| thread.id == id).or_else(|| {
            if self.threads.len() < MOST_THREADS {
                self.threads.push(Thread::default());
            }
            let lane = self.threads.iter().rposition(|thread| thread.calls.is_empty())?;
            self.threads[lane].id = id;
            Some(lane)
        })
    }

    fn start(&mut self, lane: usize, (call, subject): (u16, u16), now: u64) {
        let lane = &mut self.record.summary.lanes[lane];
        *lane = Lane { since: now, call, subject, is_in_call: 0 };
        // The process may be killed between any two stores.
        compiler_fence(Ordering::Release);
        lane.is_in_call = 1;
    }

    fn stop(&mut self, lane: usize, now: u64) {
        let Layout { summary, spans } = &mut *self.record;
        let span = Span::new(lane, summary.lanes[lane], now);
        summary.lanes[lane].is_in_call = 0;
        compiler_fence(Ordering::Release);
        summary.add_time(&span);
        let mut len = summary.span_count as usize;
        if len >= MOST_SPANS {
            len = coarsen(spans, &mut summary.grain, MOST_SPANS / 2);
        }
        spans[len] = span;
        compiler_fence(Ordering::Release);
        summary.span_count = len as u64 + 1;
    }
}
