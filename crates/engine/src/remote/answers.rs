//! What an origin does with replies, and the requests that wait for them.

use std::collections::VecDeque;

use tutti_datatype::Buffer;

use super::link::Link;
use super::record::Record;
use crate::engine::State;
use crate::requests::Stage;
use crate::{Envelope, Failure, Peer, Request};

/// Beyond this, one refusal for each region is enough to tell.
const MOST_REFUSALS: usize = 256;

/// An answer that has not arrived in full.
pub(super) struct Expected {
    pub key: u64,
    /// The orders up to this one are done once it has.
    pub confirms: u64,
    /// `None` if nobody wants it any more.
    pub to: Option<Buffer>,
    pub offset: usize,
    pub left: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Refusal {
    pub key: u64,
    number: u64,
    range: Option<(usize, usize)>,
}

/// Requests by the number of the order that completes them, in ascending order.
pub(super) type Watchers = VecDeque<(u64, Request)>;

impl Refusal {
    pub fn failure(self, peer: Peer) -> Failure {
        Failure::Refused { peer, range: self.range }
    }
}

impl Link {
    /// Takes the next bytes of the oldest answer, and returns whether that is now whole.
    ///
    /// # Safety
    /// `from` must be readable for `len` bytes.
    pub unsafe fn take_answer(&mut self, from: *const u8, len: usize) -> bool {
        let place = self.place_of_answer().map(|(place, _)| place.cast_const());
        let Some(expected) = self.expected.front_mut() else { return true };
        let len = len.min(expected.left);
        // A socket may have been read straight into the buffer.
        if let Some(to) = expected.to.as_ref().filter(|_| place != Some(from)) {
            // SAFETY: an answer is expected only for a range within the buffer.
            unsafe { to.unpack(expected.offset, from, len) };
        }
        (expected.offset, expected.left) = (expected.offset + len, expected.left - len);
        let is_whole = expected.left == 0;
        if is_whole {
            self.close_answer();
        }
        is_whole
    }

    pub fn place_of_answer(&self) -> Option<(*mut u8, usize)> {
        let expected = self.expected.front()?;
        Some((expected.to.as_ref()?.contiguous()?.wrapping_add(expected.offset), expected.left))
    }

    pub fn take_refusal(&mut self, record: Record<'_>) {
        let (key, number) = (record.head.key, record.head.number);
        let is_known = self.refusals.last().is_some_and(|last| last.number == number)
            || self.refusals.len() >= MOST_REFUSALS && self.refusals.iter().any(|other| other.key == key);
        if !is_known {
            self.refusals.push(Refusal { key, number, range: record.series().next().map(|it| (it.address, it.len)) });
        }
        if record.head.details[0] != 0 {
            self.close_answer();
        }
    }

    fn close_answer(&mut self) {
        if let Some(expected) = self.expected.pop_front() {
            self.confirmed = expected.confirms;
        }
    }
}

impl State {
    /// A request that completes when order `number` has been confirmed, or has departed. `None` if it already has.
    pub(super) fn watch(&mut self, peer: Peer, number: u64, until_confirmed: bool) -> Option<Request> {
        let link = self.remote.link(peer);
        let (reached, watchers) = match until_confirmed {
            true => (link.confirmed, &mut link.awaiting_confirmation),
            false => (link.departed, &mut link.awaiting_departure),
        };
        (reached < number).then(|| {
            let request = self.requests.add(Stage::Queued, Some(peer), Envelope::default(), &Buffer::empty());
            watchers.insert(watchers.partition_point(|&(other, _)| other <= number), (number, request));
            request
        })
    }

    /// Completes the requests whose orders have got far enough.
    pub(super) fn settle(&mut self, peer: Peer) {
        loop {
            let link = self.remote.link(peer);
            let departed = link.awaiting_departure.pop_front_if(|(number, _)| *number <= link.departed);
            let confirmed = || link.awaiting_confirmation.pop_front_if(|(number, _)| *number <= link.confirmed);
            let Some((number, request)) = departed.or_else(confirmed) else { return };
            // It may have been given up.
            if self.requests.stage_of(request) == Stage::Queued {
                let refusal = link.refusals.extract_if(.., |refusal| refusal.number == number).next();
                match refusal {
                    Some(refusal) => self.fail(request.index(), refusal.failure(peer)),
                    None => self.complete(request.index()),
                }
            }
        }
    }
}
