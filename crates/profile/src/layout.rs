//! The bytes of a record. All of it is integers without padding, so any bytes are a value, and zeros an empty one.

use std::borrow::Cow;

use crate::timeline::Span;

pub const RECORD_BYTES: usize = 2 << 20;
pub const MOST_SPANS: usize = 40_000;
pub const MOST_THREADS: usize = 64;
pub const MOST_PEER_GROUPS: usize = 256;
/// Point-to-point, collective and one-sided.
pub const TRAFFIC_KINDS: usize = 3;
pub const NO_SUBJECT: u16 = u16::MAX;

/// Names the layout and its version, and shows the byte order.
pub(crate) const MAGIC: u64 = u64::from_le_bytes(*b"tuttirc1");

#[repr(C)]
pub(crate) struct Layout {
    pub summary: Summary,
    pub spans: [Span; MOST_SPANS],
}

const _: () = assert!(size_of::<Layout>() <= RECORD_BYTES);

/// Everything but the timeline.
#[repr(C)]
pub struct Summary {
    pub(crate) magic: u64,
    pub rank: u64,
    pub ranks: u64,
    pub host: Name<64>,
    pub program: Name<256>,
    pub first_time: u64,
    pub last_time: u64,
    /// Not zero from an open to the last close.
    pub is_open: u64,
    /// Time in which at least one thread was in a call.
    pub time_in_mpi: u64,
    /// Neighbouring calls were merged into spans of up to this length.
    pub grain: u64,
    pub(crate) span_count: u64,
    /// Calls that were counted but not timed, because every lane was busy or callbacks nested too deep.
    pub untimed_calls: u64,
    pub lanes: [Lane; MOST_THREADS],
    pub calls: Table<CallTotal, 768>,
    pub subjects: Table<SubjectTotal, 256>,
    pub algorithms: Table<AlgorithmTotal, 128>,
    /// By kind and by the group of the receiver: see [`peer_group_len`].
    pub peers: [[Amount; MOST_PEER_GROUPS]; TRAFFIC_KINDS],
    /// By kind. Class 0 is for empty messages, and class `n` for those of up to `2^(n-1)` bytes.
    pub sizes: [[Amount; 66]; TRAFFIC_KINDS],
}

/// How many consecutive ranks share one count of traffic.
pub fn peer_group_len(ranks: u64) -> u64 {
    ranks.div_ceil(MOST_PEER_GROUPS as u64).max(1)
}

/// The call that a thread is in.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Lane {
    pub since: u64,
    pub call: u16,
    pub subject: u16,
    pub is_in_call: u32,
}

#[repr(C)]
pub struct CallTotal {
    pub name: Name<48>,
    pub count: u64,
    pub time: u64,
    pub longest: u64,
}

/// The communicators or windows of one name and size.
#[repr(C)]
pub struct SubjectTotal {
    pub kind: Name<16>,
    pub name: Name<128>,
    pub ranks: u64,
    pub count: u64,
    pub time: u64,
}

#[repr(C)]
pub struct AlgorithmTotal {
    pub operation: Name<32>,
    pub name: Name<32>,
    pub count: u64,
    /// The least and the most.
    pub bytes: [u64; 2],
    pub ranks: [u64; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount {
    pub messages: u64,
    pub bytes: u64,
}

/// Rows in order of first use. The last row takes all that find no room, and has no name.
#[repr(C)]
pub struct Table<T, const N: usize> {
    len: u64,
    rows: [T; N],
}

impl<T, const N: usize> Table<T, N> {
    pub fn rows(&self) -> &[T] {
        &self.rows[..self.len.min(N as u64) as usize]
    }

    pub(crate) fn row(&mut self, index: u16) -> Option<&mut T> {
        self.rows.get_mut(usize::from(index))
    }

    pub(crate) fn find_or_add(&mut self, is_wanted: impl Fn(&T) -> bool, name: impl FnOnce(&mut T)) -> u16 {
        let index = self.rows().iter().position(is_wanted).unwrap_or_else(|| {
            let index = self.rows().len().min(N - 1);
            if index < N - 1 {
                name(&mut self.rows[index]);
            }
            self.len = index as u64 + 1;
            index
        });
        index as u16
    }
}

/// Text, cut to `N` bytes or filled up with zeros.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Name<const N: usize>([u8; N]);

impl<const N: usize> Name<N> {
    pub(crate) fn new(text: &[u8]) -> Self {
        let (mut bytes, len) = ([0; N], text.len().min(N));
        bytes[..len].copy_from_slice(&text[..len]);
        Self(bytes)
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.0.split(|&byte| byte == 0).next().unwrap_or_default())
    }
}

impl Summary {
    /// Adds a stretch of one call to the totals.
    pub(crate) fn add_time(&mut self, span: &Span) {
        if let Some(call) = self.calls.row(span.call) {
            call.time = call.time.saturating_add(span.busy);
            call.longest = call.longest.max(span.busy);
        }
        if let Some(subject) = self.subjects.row(span.subject) {
            subject.time = subject.time.saturating_add(span.busy);
        }
    }

    /// Moves on to `now`.
    pub(crate) fn advance(&mut self, now: u64, is_in_mpi: bool) {
        if is_in_mpi {
            self.time_in_mpi = self.time_in_mpi.saturating_add(now.saturating_sub(self.last_time));
        }
        self.last_time = self.last_time.max(now);
    }
}
