//! The memory that requests in flight have taken from the program.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use tutti_datatype::Buffer;

use super::Site;
use super::report::finding;
use crate::handle::RequestHandle;
use crate::process::Process;

/// Buffers in more pieces than this are not compared with others, because the list of pieces would be too large.
const MOST_RUNS: usize = 1 << 22;
const CHUNK: usize = 4096;

/// What one operation reads and writes.
#[derive(Clone, Default)]
pub(super) struct Footprint {
    pub reads: Vec<Buffer>,
    pub writes: Vec<Buffer>,
}

#[derive(Default)]
pub(super) struct Ledger(RefCell<Accounts>);

#[derive(Default)]
struct Accounts {
    requests: HashMap<RequestHandle, Account>,
    read: Spans,
    written: Spans,
}

struct Account {
    site: Site,
    footprint: Footprint,
    /// Present while the request is in flight.
    loan: Option<Loan>,
}

struct Loan {
    checksum: u64,
    read: Range<usize>,
    written: Range<usize>,
}

/// Address ranges by the bit length of their size, which bounds how far before an address one that covers it starts.
#[derive(Default)]
struct Spans(BTreeSet<(u32, usize, usize, u32)>);

/// The pieces of some buffers, in the order of their addresses.
struct Runs(Vec<Range<usize>>);

impl Ledger {
    pub fn open(&self, request: RequestHandle, site: Site, footprint: Footprint) {
        self.0.borrow_mut().requests.insert(request, Account { site, footprint, loan: None });
    }

    pub fn site(&self, request: RequestHandle) -> Option<Site> {
        self.0.borrow().requests.get(&request).map(|account| account.site.clone())
    }

    /// For a blocking call.
    pub fn compare(&self, process: &Process, site: &Site, footprint: &Footprint) {
        self.0.borrow().compare(process, site, footprint);
    }

    pub fn take(&self, process: &Process, request: RequestHandle) {
        let accounts = &mut *self.0.borrow_mut();
        let Some(Account { site, footprint, .. }) = accounts.requests.get(&request) else { return };
        let (read, written) = accounts.compare(process, site, footprint);
        accounts.read.0.insert(Spans::key(&read, request));
        accounts.written.0.insert(Spans::key(&written, request));
        let loan = Loan { checksum: checksum(&footprint.reads), read, written };
        accounts.requests.entry(request).and_modify(|account| account.loan = Some(loan));
    }

    pub fn give_back(&self, process: &Process, request: RequestHandle) {
        let accounts = &mut *self.0.borrow_mut();
        let Some(loan) = accounts.end_loan(request) else { return };
        let Account { site, footprint, .. } = &accounts.requests[&request];
        if checksum(&footprint.reads) != loan.checksum {
            finding(process, "a send buffer was changed while in flight", site, || {
                let (address, end) = (loan.read.start, Site::here());
                format!(
                    "The data at {address:#x} was given to {site},\nand had changed by {end}.\n\
                     Leave a send buffer alone until a wait or test has completed its request."
                )
            });
        }
    }

    pub fn forget(&self, request: RequestHandle) {
        let accounts = &mut *self.0.borrow_mut();
        accounts.end_loan(request);
        accounts.requests.remove(&request);
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

impl Accounts {
    fn end_loan(&mut self, request: RequestHandle) -> Option<Loan> {
        let loan = self.requests.get_mut(&request)?.loan.take()?;
        self.read.0.remove(&Spans::key(&loan.read, request));
        self.written.0.remove(&Spans::key(&loan.written, request));
        Some(loan)
    }

    /// Reports the overlaps of a new operation, and gives the spans that it reads and writes.
    fn compare(&self, process: &Process, site: &Site, new: &Footprint) -> (Range<usize>, Range<usize>) {
        const RECEIVES: &str = "receive buffers overlap";
        const MIXED: &str = "a send buffer overlaps a receive buffer";
        let (reads, writes) = (Runs::of(&new.reads), Runs::of(&new.writes));
        if let Some(address) = writes.covered_twice() {
            finding(process, RECEIVES, site, || {
                format!("{site} receives into {address:#x} twice.\nIts datatype or its displacements overlap.")
            });
            return (reads.span(), writes.span());
        }
        if let Some(address) = writes.shared_with(&new.reads) {
            finding(process, MIXED, site, || {
                format!(
                    "{site} both sends from and receives into {address:#x}.\n\
                     Use separate buffers, MPI_IN_PLACE or MPI_Sendrecv_replace."
                )
            });
        }
        for (headline, runs, is_writing, is_written) in
            [(RECEIVES, &writes, true, true), (MIXED, &writes, true, false), (MIXED, &reads, false, true)]
        {
            let spans = if is_written { &self.written } else { &self.read };
            let overlap = spans.meeting(runs.span()).find_map(|request| {
                let Account { site, footprint, .. } = &self.requests[&request];
                Some((site, runs.shared_with(if is_written { &footprint.writes } else { &footprint.reads })?))
            });
            let Some((earlier, address)) = overlap else { continue };
            let [does, did] =
                [is_writing, is_written].map(|writes| if writes { "receives into" } else { "sends from" });
            finding(process, headline, site, || {
                format!(
                    "{site} {does} {address:#x},\nwhich {earlier} still {did}.\n\
                     Complete that request first, or use another buffer."
                )
            });
        }
        (reads.span(), writes.span())
    }
}

impl Spans {
    fn key(span: &Range<usize>, request: RequestHandle) -> (u32, usize, usize, u32) {
        (usize::BITS - span.len().leading_zeros(), span.start, span.end, request.raw())
    }

    fn meeting(&self, span: Range<usize>) -> impl Iterator<Item = RequestHandle> {
        let next_class = |class: &u32| self.0.range((class + 1, 0, 0, 0)..).next().map(|key| key.0);
        std::iter::successors(next_class(&0).filter(|_| !span.is_empty()), next_class)
            .flat_map(move |class| {
                let earliest = span.start.saturating_sub(usize::MAX >> (usize::BITS - class));
                self.0.range((class, earliest, 0, 0)..(class, span.end, 0, 0))
            })
            .filter(move |&&(_, _, end, _)| end > span.start)
            .map(|&(.., request)| RequestHandle::from_raw(request))
    }
}

impl Runs {
    fn of(buffers: &[Buffer]) -> Self {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for_each_run(buffers, |run| match runs.len() {
            len if len > 0 && runs[len - 1].end == run.start => runs[len - 1].end = run.end,
            ..=MOST_RUNS => runs.push(run),
            _ => {}
        });
        if runs.len() > MOST_RUNS {
            runs = Vec::new();
        }
        runs.sort_unstable_by_key(|run| run.start);
        // Data may be sent twice. Each run is stretched to the furthest end so far, so that the ends are in order too.
        (1..runs.len()).for_each(|index| runs[index].end = runs[index].end.max(runs[index - 1].end));
        Self(runs)
    }

    fn span(&self) -> Range<usize> {
        self.0.first().zip(self.0.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    fn covered_twice(&self) -> Option<usize> {
        self.0.windows(2).find(|pair| pair[1].start < pair[0].end).map(|pair| pair[1].start)
    }

    fn shared_with(&self, buffers: &[Buffer]) -> Option<usize> {
        let mut shared = None;
        if !self.0.is_empty() {
            for_each_run(buffers, |other| {
                let own = self.0.get(self.0.partition_point(|own| own.end <= other.start));
                shared = shared.or(own.filter(|own| own.start < other.end).map(|own| own.start.max(other.start)));
            });
        }
        shared
    }
}

fn for_each_run(buffers: &[Buffer], mut visit: impl FnMut(Range<usize>)) {
    for buffer in buffers {
        buffer.for_each_run(|address, len| visit(address.addr()..address.addr().saturating_add(len)));
    }
}

/// Each step is a bijection of the sum, so a change within one word always shows.
fn checksum(buffers: &[Buffer]) -> u64 {
    let (mut sum, mut chunk) = (0u64, [0u64; CHUNK / 8]);
    for buffer in buffers {
        for offset in (0..buffer.len()).step_by(CHUNK) {
            let len = CHUNK.min(buffer.len() - offset);
            // SAFETY: the range is within the buffer, which the program keeps valid until the request is complete.
            unsafe { buffer.pack(offset, chunk.as_mut_ptr().cast(), len) };
            for word in &chunk[..len.div_ceil(8)] {
                sum = (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
            }
        }
    }
    sum
}
