//! A collective access: the ranks compare their regions, and choose between the direct way and two phases.

use super::agreement::Party;
use super::hints::Choice;
use super::job::Job;
use super::two_phase::{self, Plan};
use super::{Direction, File};
use crate::error::Result;
use crate::process::Process;

/// Runs that start this far apart on average are long or isolated, so joining them saves little.
const WIDE_SPACING: usize = 64 << 10;
/// Reading a cached local file this many times over costs less than passing the data between ranks.
const CHEAP_REREADS: usize = 4;
/// A small access is still cut no finer than this.
const SMALLEST_SHARE: usize = 64 << 10;

/// One rank's part in a collective access.
#[expect(clippy::large_enum_variant, reason = "there is one for each call, and the large kind is the usual one")]
pub(super) enum Part {
    Open(Result<Job>),
    /// In atomic mode each rank moves its own data under the lock, and only the result is collective.
    Done(Result<usize>),
}

/// What a rank tells the others first.
#[derive(Clone, Copy, Default)]
struct Summary {
    is_ready: bool,
    is_write: bool,
    ascends: bool,
    is_local: bool,
    start: usize,
    end: usize,
    len: usize,
    runs: usize,
    /// From the hints. Only those of rank 0 count.
    choice: usize,
    buffer_size: usize,
    aggregators: usize,
}

const WORDS: usize = 8;

impl Part {
    pub fn new(process: &Process, file: &File, job: Result<Job>) -> Self {
        if !file.is_atomic() {
            return Self::Open(job);
        }
        Self::Done(job.and_then(|job| {
            let moved = job.run_atomically(process)?;
            job.payload.finish(process, moved)
        }))
    }

    /// Gives the bytes of the program's data that were moved.
    pub async fn run(self, process: &Process, party: &Party) -> Result<usize> {
        let job = match self {
            Self::Open(job) => job,
            Self::Done(result) => return party.conclude(result).await,
        };
        let words = party.meeting.allgather(&job.as_ref().map(Summary::of).unwrap_or_default().to_words()).await?;
        let all: Vec<_> = words.as_chunks().0.iter().map(Summary::from_words).collect();
        let result = match job {
            Ok(job) if all.iter().all(|summary| summary.is_ready) => {
                let moved = match plan(&all) {
                    Some(plan) => two_phase::run(process, party, &job, plan).await?,
                    None => job.run_directly(process),
                };
                moved.and_then(|moved| job.payload.finish(process, moved))
            }
            refused => refused.map(|_| 0),
        };
        party.conclude(result).await
    }
}

/// `None` for the direct way. Every rank gets the same answer.
fn plan(all: &[Summary]) -> Option<Plan> {
    let mut active: Vec<_> = all.iter().filter(|summary| summary.len > 0).collect();
    active.sort_unstable_by_key(|summary| summary.start);
    let (first, start, end) = (all[0], active.first()?.start, active.iter().map(|summary| summary.end).max()?);
    if first.choice == Choice::Disable as usize || all.iter().any(|it| !it.ascends || it.is_write != first.is_write) {
        return None;
    }
    let runs = active.iter().map(|summary| summary.runs).fold(0, usize::saturating_add);
    let interleave = active.windows(2).any(|pair| pair[1].start < pair[0].end);
    let is_cheap_read = |it: &&Summary| !it.is_write && it.is_local && (it.end - it.start) / CHEAP_REREADS <= it.len;
    let pays = interleave && (end - start) / runs < WIDE_SPACING && !active.iter().all(is_cheap_read);
    let share = (end - start).div_ceil(first.aggregators).next_multiple_of(SMALLEST_SHARE);
    let plan = Plan { start, aggregators: first.aggregators, block: first.buffer_size.min(share) };
    (pays || first.choice == Choice::Enable as usize).then_some(plan)
}

impl Summary {
    fn of(job: &Job) -> Self {
        let bounds = if job.region.ascends { job.region.bounds() } else { 0..0 };
        Self {
            is_ready: true,
            is_write: job.direction == Direction::Write,
            ascends: job.region.ascends,
            is_local: job.disk.is_local(),
            start: bounds.start,
            end: bounds.end,
            len: job.region.len,
            runs: job.region.runs,
            choice: job.hints.two_phase(job.direction) as usize,
            buffer_size: job.hints.buffer_size,
            aggregators: job.hints.aggregators,
        }
    }

    fn to_words(self) -> [usize; WORDS] {
        let flags = [self.is_ready, self.is_write, self.ascends, self.is_local];
        let flags = flags.into_iter().rfold(0, |word, flag| word << 1 | usize::from(flag));
        [flags, self.start, self.end, self.len, self.runs, self.choice, self.buffer_size, self.aggregators]
    }

    fn from_words(&[flags, start, end, len, runs, choice, buffer_size, aggregators]: &[usize; WORDS]) -> Self {
        let [is_ready, is_write, ascends, is_local] = std::array::from_fn(|bit| flags >> bit & 1 != 0);
        Self { is_ready, is_write, ascends, is_local, start, end, len, runs, choice, buffer_size, aggregators }
    }
}
