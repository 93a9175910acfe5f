//! Two-phase access. In each round every aggregator owns one block of the file, and exchanges its bytes with the ranks
//! that want them. It writes only the bytes that it was given, so nothing is read in order to be written back.

use std::ops::Range;

use tutti_datatype::Buffer;
use tutti_engine::Request;
use tutti_sys::file::Extent;

use super::agreement::Party;
use super::job::Job;
use super::pattern::{Coverage, Pattern};
use super::{Direction, system};
use crate::error::Result;
use crate::process::Process;

/// As the offset of a rank's next byte: it has none.
const FINISHED: usize = usize::MAX;
/// What each rank tells each other in a round: its pattern's length, its next offset, and whether it has failed.
const NOTICE: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// The first byte that any rank wants.
    pub start: usize,
    pub aggregators: usize,
    pub block: usize,
}

/// This rank's bytes in one aggregator's block.
struct Share {
    aggregator: usize,
    bytes: Range<usize>,
    pattern: Pattern,
}

struct Rounds<'a> {
    process: &'a Process,
    party: &'a Party,
    job: &'a Job,
    plan: Plan,
    /// An aggregator's block lies in its spare capacity.
    block: Vec<u8>,
    /// The same for a round's data, if the program's memory is scattered.
    stage: Vec<u8>,
    coverage: Coverage,
    extents: Vec<Extent>,
    /// The bytes of this rank's region that earlier rounds have dealt with.
    done: usize,
}

/// Gives the bytes moved. The outer error means that the ranks can no longer talk; the inner one is this rank's alone.
pub(super) async fn run(process: &Process, party: &Party, job: &Job, plan: Plan) -> Result<Result<usize>> {
    let (block, stage, coverage, extents) = Default::default();
    let mut rounds = Rounds { process, party, job, plan, block, stage, coverage, extents, done: 0 };
    let own = (0..plan.aggregators).find(|&index| rounds.aggregator(index) == party.rank());
    let mut moved = rounds.allocate(own.is_some()).map(|()| 0);
    let mut next = plan.start;
    while next != FINISHED {
        let origin = next - next % plan.block;
        let shares = rounds.shares(origin);
        let done = shares.last().map_or(rounds.done, |share| share.bytes.end);
        let mine = if done < job.region.len { job.region.offset_of(done) } else { FINISHED };
        let mut notices = vec![[0, mine, moved.is_err().into()]; party.size()];
        shares.iter().for_each(|share| notices[share.aggregator][0] = share.pattern.series());
        let notices = party.meeting.alltoall(notices.as_flattened()).await?;
        let notices = notices.as_chunks::<NOTICE>().0;
        if notices.iter().any(|&[_, _, has_failed]| has_failed != 0) {
            break;
        }
        let guests = notices.iter().enumerate().filter(|(_, notice)| notice[0] > 0);
        let guests = guests.map(|(rank, notice)| (rank, Pattern::blank(notice[0]))).collect();
        let round = rounds.exchange(origin + own.unwrap_or(0) * plan.block, shares, guests).await;
        moved = moved.and_then(|moved| Ok(moved + round?));
        rounds.done = done;
        // Stretches that nobody wants take no round.
        next = notices.iter().map(|&[_, next, _]| next).min().unwrap_or(FINISHED);
    }
    Ok(moved)
}

impl Rounds<'_> {
    /// Spread over the nodes, or over the ranks of the only one.
    fn aggregator(&self, index: usize) -> usize {
        match &self.job.file.nodes {
            Some(nodes) => nodes.aggregators[index],
            None => index * self.party.size() / self.plan.aggregators,
        }
    }

    fn allocate(&mut self, is_aggregator: bool) -> Result<()> {
        if is_aggregator {
            self.block = system::room(self.plan.block, "the collective buffer (the hint cb_buffer_size)")?;
        }
        if self.job.payload.stream.contiguous().is_none() {
            let most = self.job.region.len.min(self.plan.block * self.plan.aggregators);
            self.stage = system::room(most, "packing the data")?;
        }
        Ok(())
    }

    /// For the round whose first block is at `origin`.
    fn shares(&mut self, origin: usize) -> Vec<Share> {
        let (region, mut done, mut shares) = (&self.job.region, self.done, Vec::new());
        while done < region.len
            && let index = (region.offset_of(done) - origin) / self.plan.block
            && index < self.plan.aggregators
        {
            let start = origin + index * self.plan.block;
            let bytes = done..region.bytes_before(start + self.plan.block);
            region.list(bytes.clone(), &mut self.extents);
            done = bytes.end;
            shares.push(Share {
                aggregator: self.aggregator(index),
                bytes,
                pattern: Pattern::of(&self.extents, start),
            });
        }
        shares
    }

    /// One round, in which this rank's block is at `origin`. Whatever fails, every transfer is made and completed.
    async fn exchange(
        &mut self,
        origin: usize,
        mut shares: Vec<Share>,
        mut guests: Vec<(usize, Pattern)>,
    ) -> Result<usize> {
        let (party, mut sends, mut receives) = (self.party, Vec::new(), Vec::new());
        // SAFETY: the patterns stay until these transfers have completed.
        unsafe {
            receives.extend(guests.iter_mut().map(|(rank, pattern)| party.receive(*rank, &pattern.as_message())));
            sends.extend(shares.iter_mut().filter_map(|it| party.send(it.aggregator, &it.pattern.as_message())));
        }
        let mut told = party.complete_all(receives).await;
        told = told.and(party.complete_all(sends).await);
        if told.is_err() {
            guests.iter_mut().for_each(|(_, pattern)| *pattern = Pattern::default());
        }
        let moved = match self.job.direction {
            Direction::Write => self.write(origin, &shares, &guests).await,
            Direction::Read => self.read(origin, &shares, &guests).await,
        };
        told.and(moved)
    }

    async fn write(&mut self, origin: usize, shares: &[Share], guests: &[(usize, Pattern)]) -> Result<usize> {
        let (party, block, stream) = (self.party, self.block.as_mut_ptr(), &self.job.payload.stream);
        let (mut transfers, mut own) = (Vec::<Request>::new(), (Buffer::empty(), Buffer::empty()));
        for (rank, pattern) in guests {
            // SAFETY: the pattern lies in the block, which stays until the transfers have completed.
            let place = unsafe { pattern.within(block) };
            if *rank == party.rank() { own.1 = place } else { transfers.push(party.receive(*rank, &place)) }
        }
        for share in shares {
            let data = self.data_of(share);
            if let (None, Some(stage)) = (stream.contiguous(), data.contiguous()) {
                // SAFETY: the share lies within the stream, and the stage holds it.
                unsafe { stream.pack(share.bytes.start, stage, data.len()) };
            }
            if share.aggregator == party.rank() {
                own.0 = data
            } else {
                transfers.extend(party.send(share.aggregator, &data))
            }
        }
        own.0.copy_to(&own.1);
        // The sends too, since they would stand still during the system call.
        party.complete_all(transfers).await?;
        if !guests.is_empty() {
            let whole = Extent { offset: origin, len: self.plan.block };
            self.coverage.list(guests.iter().map(|(_, pattern)| pattern), whole, &mut self.extents);
            // SAFETY: the extents lie in the block.
            unsafe { self.job.transfer(self.process, &self.extents, close_gaps(block, origin, &self.extents))? };
        }
        Ok(shares.iter().map(|share| share.bytes.len()).sum())
    }

    /// The end of the file, or a failure, shortens the aggregator's answers.
    async fn read(&mut self, origin: usize, shares: &[Share], guests: &[(usize, Pattern)]) -> Result<usize> {
        let (party, block, stream) = (self.party, self.block.as_mut_ptr(), &self.job.payload.stream);
        let mut arrivals = Vec::with_capacity(shares.len());
        for share in shares {
            let data = self.data_of(share);
            arrivals.push(((share.aggregator != party.rank()).then(|| party.receive(share.aggregator, &data)), data));
        }
        let bounds = guests.iter().filter_map(|(_, pattern)| pattern.bounds());
        let wanted = bounds.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end)).unwrap_or(0..0);
        let extent = Extent { offset: origin + wanted.start, len: wanted.len() };
        let read = match extent.len {
            0 => Ok(0),
            // SAFETY: the patterns lie in the block.
            _ => unsafe { self.job.transfer(self.process, &[extent], block.add(wanted.start)) },
        };
        let end = read.as_ref().map_or(0, |len| wanted.start + len);
        let (mut sends, mut own) = (Vec::new(), Buffer::empty());
        for (rank, pattern) in guests {
            // SAFETY: the pattern lies in the block, which stays until the transfers have completed.
            let whole = unsafe { pattern.within(block) };
            let answer = if end == wanted.end { whole } else { whole.truncated(pattern.bytes_before(end)) };
            if *rank == party.rank() { own = answer } else { sends.extend(party.send(*rank, &answer)) }
        }
        let mut moved = read.map(|_| 0);
        for (share, (receive, data)) in shares.iter().zip(arrivals) {
            let arrived = match receive {
                Some(receive) => party.complete(receive).await,
                None => {
                    own.copy_to(&data);
                    Ok(own.len())
                }
            };
            if let (None, Some(stage), Ok(len)) = (stream.contiguous(), data.contiguous(), &arrived) {
                // SAFETY: the share lies within the stream, and this much of it has arrived in the stage.
                unsafe { stream.unpack(share.bytes.start, stage, *len) };
            }
            moved = moved.and_then(|moved| Ok(moved + arrived?));
        }
        party.complete_all(sends).await.and(moved)
    }

    /// Where the share's bytes lie packed: in the program's own memory if that is contiguous.
    fn data_of(&mut self, share: &Share) -> Buffer {
        let start = match self.job.payload.stream.contiguous() {
            Some(stream) => stream.wrapping_add(share.bytes.start),
            None => self.stage.as_mut_ptr().wrapping_add(share.bytes.start - self.done),
        };
        // SAFETY: the stream holds the region and the stage holds a round of it, and both outlive the round.
        unsafe { Buffer::bytes(start, share.bytes.len()) }
    }
}

/// Packs the extents of the block at `origin` in place, and gives their new start.
unsafe fn close_gaps(block: *mut u8, origin: usize, extents: &[Extent]) -> *mut u8 {
    let Some((first, others)) = extents.split_first() else { return block };
    // SAFETY: the caller vouches that the extents lie in the block, and each moves towards its start.
    unsafe {
        let start = block.add(first.offset - origin);
        let mut end = start.add(first.len);
        for extent in others {
            end.copy_from(block.add(extent.offset - origin), extent.len);
            end = end.add(extent.len);
        }
        start
    }
}
