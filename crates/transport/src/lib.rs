//! Moves packets between processes, in order for each pair. It knows nothing of tags or requests.

pub mod net;
pub mod shm;
pub mod sim;
pub mod ucx;

/// What the layer above says about a packet. It travels in the same cache line as a small payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Header {
    /// Any value but 255, which the transport keeps for itself.
    pub kind: u8,
    pub words: [u64; 2],
}

/// A packet that has arrived. Its payload stays readable until the packet is consumed.
#[derive(Clone, Copy, Debug)]
pub struct Packet {
    pub from: u32,
    pub header: Header,
    pub payload: *const u8,
    pub len: usize,
}

/// The largest payload that shares its header's cache line.
pub const INLINE_PAYLOAD: usize = 32;

/// The largest payload of one packet.
pub const MAX_PAYLOAD: usize = 64 << 10;
