//! What one active message holds.

use crate::Header;

/// A packet of the layer above.
pub const PACKET: u16 = 0;
/// `words[0]` names the place for the data, which goes by rendezvous.
pub const BULK: u16 = 1;
/// Asks for a receipt once `words[0]` packets and bulks have arrived.
pub const QUERY: u16 = 2;
/// How many packets and bulks have arrived, and the weight of the packets that have been handed up.
pub const RECEIPT: u16 = 3;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Head {
    pub words: [u64; 2],
    /// A packet's place in its pair's order, which UCX does not keep.
    pub number: u64,
    pub from: u32,
    pub sort: u16,
    pub kind: u16,
}

#[derive(Default)]
pub struct Letter {
    pub head: Head,
    pub bytes: Vec<u8>,
}

impl Letter {
    pub fn bare(from: u32, sort: u16, words: [u64; 2]) -> Self {
        Self { head: Head { words, from, sort, ..Head::default() }, bytes: Vec::new() }
    }

    pub fn header(&self) -> Header {
        Header { kind: self.head.kind as u8, words: self.head.words }
    }

    /// About the memory that it takes while it waits.
    pub fn weight(&self) -> u64 {
        (size_of::<Self>() + self.bytes.len()) as u64
    }
}
