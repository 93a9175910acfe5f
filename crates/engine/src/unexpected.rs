//! Messages that arrived before their receives.
//!
//! Each is on two lists in order of arrival: one hashed by its envelope, and one by its context for wildcards.

use std::mem::MaybeUninit;
use std::ptr;

use tutti_transport::INLINE_PAYLOAD;

use crate::posted::{BUCKETS, Buckets, empty_buckets};
use crate::requests::NONE;
use crate::wire::Offer;
use crate::{Envelope, Outcome, Peer};

const CONTEXT_BUCKETS: usize = 256;
const BY_ENVELOPE: usize = 0;
const BY_CONTEXT: usize = 1;

/// A message that no receive has taken yet.
pub struct Message {
    pub(crate) from: Peer,
    pub(crate) envelope: Envelope,
    pub(crate) len: usize,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Short([MaybeUninit<u8>; INLINE_PAYLOAD]),
    Long(Box<[MaybeUninit<u8>]>),
    /// The sender still has the data.
    Offered(Offer),
}

struct Node {
    message: Option<Message>,
    previous: [u32; 2],
    /// A free node keeps the next free one in the first.
    next: [u32; 2],
}

pub(crate) struct Unexpected {
    nodes: Vec<Node>,
    free: u32,
    by_envelope: Buckets<BUCKETS>,
    by_context: Buckets<CONTEXT_BUCKETS>,
    len: usize,
    /// The bytes of all long bodies.
    payload: usize,
}

impl Message {
    /// What a probe reports.
    pub fn outcome(&self) -> Outcome {
        Outcome { source: self.envelope.source, tag: self.envelope.tag, len: self.len, ..Outcome::DONE }
    }

    fn payload(&self) -> usize {
        if matches!(self.body, Body::Long(_)) { self.len } else { 0 }
    }
}

impl Body {
    /// # Safety
    /// `payload` must be readable for `len` bytes.
    #[inline]
    pub unsafe fn copy_of(payload: *const u8, len: usize) -> Self {
        if len <= INLINE_PAYLOAD {
            let mut bytes = [MaybeUninit::uninit(); INLINE_PAYLOAD];
            // SAFETY: the caller's promise.
            unsafe { ptr::copy_nonoverlapping(payload.cast(), bytes.as_mut_ptr(), len) };
            return Self::Short(bytes);
        }
        let mut bytes = Box::new_uninit_slice(len);
        // SAFETY: the caller's promise, and `bytes` is new.
        unsafe { ptr::copy_nonoverlapping(payload.cast(), bytes.as_mut_ptr(), len) };
        Self::Long(bytes)
    }
}

impl Node {
    const FREE: Self = Self { message: None, previous: [NONE; 2], next: [NONE; 2] };
}

impl Unexpected {
    pub fn new() -> Self {
        let (by_envelope, by_context) = (empty_buckets(), empty_buckets());
        Self { nodes: vec![Node::FREE], free: NONE, by_envelope, by_context, len: 0, payload: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn payload(&self) -> usize {
        self.payload
    }

    pub fn push(&mut self, message: Message) {
        if self.free == NONE {
            self.free = self.nodes.len() as u32;
            self.nodes.push(Node::FREE);
        }
        let index = self.free;
        self.free = self.nodes[index as usize].next[0];
        self.len += 1;
        self.payload += message.payload();
        let mut previous = [NONE; 2];
        for list in [BY_ENVELOPE, BY_CONTEXT] {
            let [first, last] = self.ends(list, message.envelope);
            previous[list] = std::mem::replace(last, index);
            if previous[list] == NONE {
                *first = index;
            } else {
                self.nodes[previous[list] as usize].next[list] = index;
            }
        }
        self.nodes[index as usize] = Node { message: Some(message), previous, next: [NONE; 2] };
    }

    /// The oldest message that a receive for `wanted` takes.
    #[inline(always)]
    pub fn find(&self, wanted: Envelope) -> Option<u32> {
        if self.len == 0 { None } else { self.find_where(wanted, |_| true) }
    }

    #[inline(never)]
    pub fn find_where(&self, wanted: Envelope, is_it: impl Fn(&Message) -> bool) -> Option<u32> {
        let (list, mut index) = if wanted.has_wildcard() {
            (BY_CONTEXT, self.by_context[context_bucket(wanted)][0])
        } else {
            (BY_ENVELOPE, self.by_envelope[wanted.bucket(BUCKETS)][0])
        };
        while let Node { message: Some(message), next, .. } = &self.nodes[index as usize] {
            if wanted.accepts(message.envelope) && is_it(message) {
                return Some(index);
            }
            index = next[list];
        }
        None
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.nodes.iter().filter_map(|node| node.message.as_ref())
    }

    pub fn get(&self, index: u32) -> &Message {
        self.nodes[index as usize].message.as_ref().expect("the index came from a search")
    }

    pub fn remove(&mut self, index: u32) -> Message {
        let free = Node { next: [self.free, NONE], ..Node::FREE };
        let Node { message, previous, next } = std::mem::replace(&mut self.nodes[index as usize], free);
        let message = message.expect("the index came from a search");
        self.free = index;
        self.len -= 1;
        self.payload -= message.payload();
        for list in [BY_ENVELOPE, BY_CONTEXT] {
            match previous[list] {
                NONE => self.ends(list, message.envelope)[0] = next[list],
                before => self.nodes[before as usize].next[list] = next[list],
            }
            match next[list] {
                NONE => self.ends(list, message.envelope)[1] = previous[list],
                after => self.nodes[after as usize].previous[list] = previous[list],
            }
        }
        message
    }

    #[inline(always)]
    fn ends(&mut self, list: usize, envelope: Envelope) -> &mut [u32; 2] {
        match list {
            BY_ENVELOPE => &mut self.by_envelope[envelope.bucket(BUCKETS)],
            _ => &mut self.by_context[context_bucket(envelope)],
        }
    }
}

#[inline(always)]
fn context_bucket(envelope: Envelope) -> usize {
    Envelope { source: 0, tag: 0, ..envelope }.bucket(CONTEXT_BUCKETS)
}
