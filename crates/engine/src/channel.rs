//! What keeps one communicator's messages apart from all others.

use std::cell::Cell;

use crate::Group;

pub const ANY_SOURCE: i32 = -1;
pub const ANY_TAG: i32 = -2;

const LANE_BITS: u64 = 3;
const CHILDREN: u64 = u64::from_be_bytes(*b"children");

/// A 62-bit hash of a communicator's ancestry, and a lane. Ranks work it out on their own, and it is never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context(pub u64);

/// Traffic on a channel that must not meet its point-to-point messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Collective = 1,
    Persistent = 2,
    Nonblocking = 3,
}

/// What a message is matched by. Only a receive may hold wildcards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    pub context: Context,
    /// The sender's rank in its own group.
    pub source: i32,
    pub tag: i32,
}

/// Who can talk to whom under one context.
#[derive(Debug)]
pub struct Channel {
    context: Context,
    local: Group,
    remote: Group,
    rank: usize,
    is_inter: bool,
    tags: [Cell<i32>; 3],
    children: Cell<u64>,
}

impl Context {
    pub const WORLD: Self = Self(u64::from_be_bytes(*b"world\0\0\0"));
    pub const SELF: Self = Self(u64::from_be_bytes(*b"self\0\0\0\0"));

    #[inline]
    pub fn derive(self, salt: u64) -> Self {
        Self(scramble(scramble(self.0) ^ salt) & !LANE_BITS)
    }

    #[inline(always)]
    pub fn lane(self, lane: Lane) -> Self {
        Self(self.0 | lane as u64)
    }

    /// The context of the channel that this lane belongs to.
    pub fn without_lane(self) -> Self {
        Self(self.0 & !LANE_BITS)
    }
}

/// A bijection in which every input bit affects every output bit. The constants are SplitMix64's.
#[inline]
fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

impl Envelope {
    /// Whether a receive for `self` takes a message sent with `sent`.
    #[inline(always)]
    pub(crate) fn accepts(self, sent: Self) -> bool {
        self.context == sent.context
            && (self.source == sent.source || self.source == ANY_SOURCE)
            && (self.tag == sent.tag || self.tag == ANY_TAG)
    }

    #[inline(always)]
    pub(crate) fn has_wildcard(self) -> bool {
        self.source | self.tag < 0
    }

    /// Consecutive tags fall into neighbouring buckets, which share cache lines.
    #[inline(always)]
    pub(crate) fn bucket(self, buckets: usize) -> usize {
        let sender = (self.context.0 ^ (self.source as u64) << 2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let tag = self.tag as u32;
        (sender as usize + tag as usize + (tag >> 12) as usize * 31) % buckets
    }
}

impl Channel {
    pub fn intra(context: Context, group: Group, rank: usize) -> Self {
        Self { is_inter: false, ..Self::inter(context, group.clone(), group, rank) }
    }

    pub fn inter(context: Context, local: Group, remote: Group, rank: usize) -> Self {
        Self { context, local, remote, rank, is_inter: true, tags: Default::default(), children: Cell::new(0) }
    }

    #[inline(always)]
    pub fn context(&self) -> Context {
        self.context
    }

    #[inline(always)]
    pub fn local(&self) -> &Group {
        &self.local
    }

    /// The group that messages are addressed to.
    #[inline(always)]
    pub fn remote(&self) -> &Group {
        &self.remote
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline(always)]
    pub fn is_inter(&self) -> bool {
        self.is_inter
    }

    /// Counts the calls on a lane, which all members make in the same order.
    #[inline(always)]
    pub fn next_tag(&self, lane: Lane) -> i32 {
        let tag = &self.tags[lane as usize - 1];
        tag.replace(tag.get().wrapping_add(1) & i32::MAX)
    }

    pub fn tags_taken(&self, lane: Lane) -> i32 {
        self.tags[lane as usize - 1].get()
    }

    /// A context for the next channel that all members make from this one.
    pub fn next_child(&self) -> Context {
        self.context.derive(CHILDREN).derive(self.children.replace(self.children.get() + 1))
    }
}
