//! Reads a record. Its rank may have been killed halfway through a change, or have scribbled on it.

use std::io::{self, Read};
use std::slice;

use crate::layout::{MAGIC, MOST_SPANS, MOST_THREADS, Summary};
use crate::timeline::{Span, coarsen};

pub struct Record {
    pub summary: Box<Summary>,
    /// The spans of one lane are in order and do not overlap.
    pub spans: Vec<Span>,
}

impl Summary {
    /// Reads the start of a record. `None` means that the rank never opened MPI.
    pub fn read(mut source: impl Read) -> io::Result<Option<Box<Self>>> {
        // SAFETY: any bytes are a `Summary`.
        let mut summary = unsafe { Box::<Self>::new_zeroed().assume_init() };
        // SAFETY: as above.
        source.read_exact(unsafe { bytes_of(slice::from_mut(&mut *summary)) })?;
        Ok((summary.magic == MAGIC).then_some(summary))
    }

    /// Whether the rank ended with MPI open, or inside a call.
    pub fn is_cut_short(&self) -> bool {
        self.is_open != 0 || self.lanes.iter().any(|lane| lane.is_in_call != 0)
    }
}

impl Record {
    /// Reads only as far as the record is filled. A rank that was cut short is taken to have lived until `job_end`.
    pub fn read(mut source: impl Read, job_end: u64) -> io::Result<Option<Self>> {
        let Some(summary) = Summary::read(&mut source)? else { return Ok(None) };
        let mut spans = vec![Span::default(); summary.span_count.min(MOST_SPANS as u64) as usize];
        // SAFETY: any bytes are a `Span`.
        source.read_exact(unsafe { bytes_of(&mut spans) })?;
        let mut record = Self { summary, spans };
        record.drop_disorder();
        if record.summary.is_cut_short() {
            record.end_calls(job_end);
        }
        Ok(Some(record))
    }

    /// Moves its moments to a clock that is so many nanoseconds behind the rank's.
    pub fn set_back(&mut self, lead: i64) {
        let moments = self.spans.iter_mut().flat_map(|span| [&mut span.start, &mut span.end]);
        let summary = &mut *self.summary;
        let moments = moments.chain(summary.lanes.iter_mut().map(|lane| &mut lane.since));
        for moment in moments.chain([&mut summary.first_time, &mut summary.last_time]) {
            *moment = moment.saturating_sub_signed(lead);
        }
    }

    /// Cuts the timeline down to `most` spans, besides the calls that never returned.
    pub fn coarsen(&mut self, most: usize) {
        let finished = self.spans.iter().take_while(|span| !span.is_unfinished()).count();
        let len = coarsen(&mut self.spans[..finished], &mut self.summary.grain, most);
        self.spans.drain(len..finished);
    }

    /// An interrupted merge leaves copies of earlier spans.
    fn drop_disorder(&mut self) {
        let (mut lane_ends, last_time) = ([self.summary.first_time; MOST_THREADS], self.summary.last_time);
        self.spans.retain(|span| match lane_ends.get_mut(usize::from(span.lane)) {
            Some(end) if [*end, span.start, span.end, last_time].is_sorted() && !span.is_unfinished() => {
                *end = span.end;
                true
            }
            _ => false,
        });
    }

    fn end_calls(&mut self, now: u64) {
        let (lanes, finished) = (self.summary.lanes, self.spans.len());
        for (index, lane) in lanes.into_iter().enumerate().filter(|(_, lane)| lane.is_in_call != 0) {
            let mut span = Span::new(index, lane, now);
            span.is_unfinished = 1;
            self.summary.add_time(&span);
            self.spans.push(span);
        }
        self.summary.advance(now, self.spans.len() > finished);
    }
}

/// # Safety
/// `T` has no padding, and any bytes are a value of it.
unsafe fn bytes_of<T>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}
