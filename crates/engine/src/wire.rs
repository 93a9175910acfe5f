//! The packets of the two protocols.
//!
//! An eager message is one packet. Any other is offered first. Once a receive has matched the offer, the receiver either
//! sends a `GRANT` and gets a stream of `DATA`, or has the kernel copy the data and says `TAKEN`. It may ask the sender to
//! `ASSIST` in that, so that two cores copy.

use tutti_transport::{Header, Packet};

use crate::{Context, Envelope};

/// The envelope, and the data as payload.
pub(crate) const EAGER: u8 = 0;
/// The envelope, and an [`Offer`] as payload.
pub(crate) const OFFER: u8 = 1;
/// The send's and the receive's token; the payload's first word is how many bytes are wanted, and the second is 1 if
/// they may come as a bulk of UCX. The third is 1 if the receiver is sending too, so that small pieces gain nothing.
pub(crate) const GRANT: u8 = 2;
/// The receive's token, and the next piece as payload.
pub(crate) const DATA: u8 = 3;
/// The send's token: the receiver needs nothing more. If the second word is 1, that holds only if assisting worked.
pub(crate) const TAKEN: u8 = 4;
/// The same as the offer that the sender would like to take back.
pub(crate) const CANCEL: u8 = 5;
/// The send's token: no receive will match it.
pub(crate) const CANCELLED: u8 = 6;
/// The receive's token: the sender has given up.
pub(crate) const WITHDRAWN: u8 = 7;
/// To a far peer: 1 asks for offers instead of eager data, and 0 ends that.
pub(crate) const CONGESTED: u8 = 8;
/// The send's and the receive's token; the payload is the receive's address, and the offset and length to write there.
pub(crate) const ASSIST: u8 = 9;
/// The receive's token, and 1 if the part was written.
pub(crate) const ASSISTED: u8 = 10;
/// Over TCP: a step of moving a pair to UCX.
pub(crate) const GREETING: u8 = 30;
/// Records of [remote memory](crate::remote) as payload. Its streams are `DATA` with a token of 0.
pub(crate) const REMOTE: u8 = 32;

/// A packet that carries no user data.
#[derive(Clone, Copy)]
pub(crate) struct Note {
    pub header: Header,
    pub payload: [u64; 3],
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Offer {
    pub token: u64,
    pub len: usize,
    /// Where the data is in the sender's memory, or 0 if it cannot be copied from there.
    pub address: usize,
}

impl Note {
    pub const PAYLOAD: usize = size_of::<[u64; 3]>();

    pub fn about(kind: u8, token: u64) -> Self {
        Self::new(kind, [token, 0], [0; 3])
    }

    pub fn new(kind: u8, words: [u64; 2], payload: [usize; 3]) -> Self {
        Self { header: Header { kind, words }, payload: payload.map(|word| word as u64) }
    }

    pub fn offer(kind: u8, envelope: Envelope, offer: Offer) -> Self {
        Self { header: envelope.header(kind), payload: [offer.token, offer.len as u64, offer.address as u64] }
    }

    /// # Safety
    /// `packet` must not have been consumed, and must have been sent as a note.
    pub unsafe fn read(packet: &Packet) -> Self {
        // SAFETY: the caller's promise.
        Self { header: packet.header, payload: unsafe { packet.payload.cast::<[u64; 3]>().read_unaligned() } }
    }

    pub fn as_offer(&self) -> Offer {
        Offer { token: self.payload[0], len: self.payload[1] as usize, address: self.payload[2] as usize }
    }
}

impl Envelope {
    #[inline(always)]
    pub(crate) fn header(self, kind: u8) -> Header {
        Header { kind, words: [self.context.0, u64::from(self.tag as u32) << 32 | u64::from(self.source as u32)] }
    }

    #[inline(always)]
    pub(crate) fn of(Header { words: [context, rest], .. }: Header) -> Self {
        Self { context: Context(context), source: rest as i32, tag: (rest >> 32) as i32 }
    }
}
