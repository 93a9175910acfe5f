//! Receives that wait for their messages.
//!
//! They are hashed by envelope, wildcards included, so a message looks in one bucket, or in four while a wildcard is
//! posted. Order stamps decide between those.

use crate::requests::{Entry, NONE, Requests};
use crate::{ANY_SOURCE, ANY_TAG, Context, Envelope};

pub(crate) const BUCKETS: usize = 4096;

/// The first and last entry of each bucket.
pub(crate) type Buckets<const N: usize> = tutti_sys::sparse::Pairs<N>;

/// Zeroed by the kernel, so that unused buckets cost no memory.
pub(crate) fn empty_buckets<const N: usize>() -> Buckets<N> {
    const { assert!(NONE == 0) };
    Buckets::default()
}

pub(crate) struct Posted {
    buckets: Buckets<BUCKETS>,
    len: usize,
    wildcards: usize,
    posts: u64,
}

/// Where an entry is in its bucket's list.
#[derive(Clone, Copy)]
struct Place {
    bucket: usize,
    previous: u32,
    index: u32,
}

impl Posted {
    pub fn new() -> Self {
        Self { buckets: empty_buckets(), len: 0, wildcards: 0, posts: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn push(&mut self, requests: &mut Requests, index: u32) {
        let entry = &mut requests[index];
        (entry.next, entry.position) = (NONE, self.posts);
        self.posts += 1;
        self.len += 1;
        self.wildcards += usize::from(entry.envelope.has_wildcard());
        let [first, last] = &mut self.buckets[entry.envelope.bucket(BUCKETS)];
        if *first == NONE {
            *first = index;
        } else {
            requests[*last].next = index;
        }
        *last = index;
    }

    /// Whether some receive would take a message.
    #[inline(always)]
    pub fn wants(&self, requests: &Requests, sent: Envelope) -> bool {
        !self.is_empty() && self.oldest_for(requests, sent).is_some()
    }

    /// Removes the oldest receive that takes a message.
    #[inline(always)]
    pub fn take(&mut self, requests: &mut Requests, sent: Envelope) -> Option<u32> {
        let place = self.oldest_for(requests, sent)?;
        self.unlink(requests, place);
        Some(place.index)
    }

    /// The same if that needs no search, and completing the receive with `len` bytes is a copy and nothing else.
    #[inline(always)]
    pub fn take_plain<'a>(
        &mut self,
        requests: &'a mut Requests,
        sent: Envelope,
        len: usize,
    ) -> Option<(u32, &'a mut Entry)> {
        let [first, last] = &mut self.buckets[sent.bucket(BUCKETS)];
        let index = Some(*first).filter(|&index| index != NONE && self.wildcards == 0)?;
        let entry = requests.get_mut(index).filter(|entry| entry.envelope == sent)?;
        if entry.buffer.contiguous().is_none() || len > entry.buffer.len() || entry.waiter != NONE || entry.is_detached
        {
            return None;
        }
        *first = entry.next;
        if *first == NONE {
            *last = NONE;
        }
        self.len -= 1;
        Some((index, entry))
    }

    pub fn remove(&mut self, requests: &mut Requests, index: u32) {
        let place = self.search(requests, requests[index].envelope, |found| found == index);
        self.unlink(requests, place.expect("a posted receive is in its bucket"));
    }

    #[inline(always)]
    fn oldest_for(&self, requests: &Requests, sent: Envelope) -> Option<Place> {
        if self.wildcards == 0 {
            self.oldest_with(requests, sent)
        } else {
            self.oldest_of_all_forms(requests, sent.context, sent.source, sent.tag)
        }
    }

    #[inline(never)]
    fn oldest_of_all_forms(&self, requests: &Requests, context: Context, source: i32, tag: i32) -> Option<Place> {
        [(source, tag), (ANY_SOURCE, tag), (source, ANY_TAG), (ANY_SOURCE, ANY_TAG)]
            .into_iter()
            .filter_map(|(source, tag)| self.oldest_with(requests, Envelope { context, source, tag }))
            .min_by_key(|place| requests[place.index].position)
    }

    #[inline(always)]
    fn oldest_with(&self, requests: &Requests, envelope: Envelope) -> Option<Place> {
        self.search(
            requests,
            envelope,
            #[inline(always)]
            |index| requests[index].envelope == envelope,
        )
    }

    #[inline(always)]
    fn search(&self, requests: &Requests, envelope: Envelope, is_it: impl Fn(u32) -> bool) -> Option<Place> {
        let bucket = envelope.bucket(BUCKETS);
        let (mut previous, mut index) = (NONE, self.buckets[bucket][0]);
        while index != NONE {
            if is_it(index) {
                return Some(Place { bucket, previous, index });
            }
            (previous, index) = (index, requests[index].next);
        }
        None
    }

    #[inline(always)]
    fn unlink(&mut self, requests: &mut Requests, Place { bucket, previous, index }: Place) {
        let (next, [first, last]) = (requests[index].next, &mut self.buckets[bucket % BUCKETS]);
        self.len -= 1;
        self.wildcards -= usize::from(requests[index].envelope.has_wildcard());
        if previous == NONE {
            *first = next;
        } else {
            requests[previous].next = next;
        }
        if next == NONE {
            *last = previous;
        }
    }
}
