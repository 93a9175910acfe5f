//! What a rank and the scheduler say. Both kinds of record hold only numbers, so any bits are valid after the tag.
//!
//! A *token* names a request or an alarm of a rank. A *message* is the scheduler's number for a send.

use crate::Header;

/// In place of a token: any letter may end the wait.
pub const ANYTHING: u64 = 0;

/// What a message is matched by. A receive's negative source or tag takes any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Label {
    pub context: u64,
    pub source: i32,
    pub tag: i32,
}

impl Label {
    pub fn accepts(self, sent: Self) -> bool {
        self.context == sent.context
            && (self.source < 0 || self.source == sent.source)
            && (self.tag < 0 || self.tag == sent.tag)
    }
}

/// What an alarm's amount means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Delay(u32);

impl Delay {
    pub const SECONDS: Self = Self(0);
    /// On a core of the rank's host, which other ranks may want too.
    pub const FLOPS: Self = Self(1);
    /// Seconds, times a factor that grows with all ranks' failed tests.
    pub const TEST: Self = Self(2);
    /// The same for probes.
    pub const PROBE: Self = Self(3);
}

/// From a rank.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum Notice {
    /// Its payload comes before that of the next `Send`.
    Part,
    /// The data comes along, or else stays with the sender. A token of 0 means that the send is already complete.
    /// `address` is where the data can be copied from, or 0.
    Send {
        /// The program does not wait for the message: it is small, or buffered.
        is_detached: bool,
        to: u32,
        label: Label,
        token: u64,
        len: u64,
        address: u64,
    },
    /// A receive that none of the offers shown to the rank has matched.
    Post {
        label: Label,
        token: u64,
    },
    /// A receive has matched an offer.
    Take {
        message: u32,
        token: u64,
    },
    /// Cancels a `Post`, unless it has matched.
    Unpost {
        token: u64,
    },
    /// Cancels a `Send`, unless it has matched.
    Recall {
        to: u32,
        token: u64,
    },
    /// No receive will take this offer, which was recalled.
    Withdrawn {
        message: u32,
    },
    /// The same for one that the rank discards.
    Discard {
        message: u32,
    },
    /// A packet that takes no time.
    Packet {
        to: u32,
        header: Header,
    },
    /// A packet that crosses the network. Those of one pair stay in order.
    Parcel {
        to: u32,
        header: Header,
    },
    Nudge {
        to: u32,
    },
    Alarm {
        token: u64,
        delay: Delay,
        amount: f64,
    },
    /// Whether the test or probe after an alarm has found nothing.
    Polled {
        delay: Delay,
        misses: u32,
    },
    /// The rank sleeps on this value of its state, until there is a letter about `awaited`.
    Block {
        ticket: u32,
        awaited: u64,
    },
    /// Something other than the scheduler has ended that sleep.
    Resume,
}

impl Notice {
    pub fn target(&self) -> Option<u32> {
        match *self {
            Self::Send { to, .. }
            | Self::Recall { to, .. }
            | Self::Packet { to, .. }
            | Self::Parcel { to, .. }
            | Self::Nudge { to } => Some(to),
            _ => None,
        }
    }
}

/// To a rank.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum Letter {
    /// A message that no posted receive wants. From now on the rank does the matching for it.
    Offer {
        from: u32,
        label: Label,
        message: u32,
        len: u64,
    },
    /// Asks the rank to give an offer up.
    Withdraw {
        label: Label,
        message: u32,
    },
    /// The receive's message has crossed the network. `send` is the sender's token, and `carried` is how many bytes
    /// come as this letter's payload and in `More`.
    Arrived {
        is_detached: bool,
        from: u32,
        label: Label,
        token: u64,
        len: u64,
        send: u64,
        address: u64,
        carried: u64,
    },
    More {
        token: u64,
    },
    Sent {
        token: u64,
    },
    Cancelled {
        token: u64,
    },
    Packet {
        from: u32,
        header: Header,
    },
    Nudge,
    /// `in_flight` counts what is on its way between any ranks.
    Alarm {
        token: u64,
        in_flight: u64,
    },
}

/// # Safety
/// The type starts with a `u32`, and is valid whenever that is below `TAGS`.
pub(super) unsafe trait Record: Copy {
    const TAGS: u32;
}

// SAFETY: it is `repr(C, u32)`, has this many variants, and holds only numbers.
unsafe impl Record for Notice {
    const TAGS: u32 = 15;
}

// SAFETY: as above.
unsafe impl Record for Letter {
    const TAGS: u32 = 9;
}
