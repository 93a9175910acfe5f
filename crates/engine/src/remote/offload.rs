//! The seam at which a network moves data with calls of its own, instead of the engine's packets.

use tutti_datatype::{Family, Operation};

use super::Update;
use crate::{Engine, Peer, Request};

/// One process's registered memory, and its way to that of its peers. Dropping it ends the registration.
pub trait Offload {
    /// What a peer needs in order to reach this process's memory.
    fn key(&self) -> Vec<u8>;

    fn meet(&self, peer: Peer, key: Vec<u8>);

    /// The request completes when the buffers are free and the result is there. `None` leaves the work to packets.
    ///
    /// # Safety
    /// The range at `address` must be registered by `peer`, and the local memory must stay valid until completion.
    unsafe fn start(&self, engine: &Engine, peer: Peer, address: usize, what: Native) -> Option<Request>;
}

#[derive(Clone, Copy, Debug)]
pub enum Native {
    Put {
        from: *const u8,
        len: usize,
    },
    Get {
        to: *mut u8,
        len: usize,
    },
    /// On an aligned word of 4 or 8 bytes. It must be declined unless it is atomic against the CPU's own atomics.
    /// `result` may be null.
    Atomic {
        kind: Atomic,
        width: usize,
        operand: u64,
        result: *mut u8,
    },
    /// Completes when all that was started is done at the peer.
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Add,
    And,
    Or,
    Xor,
    Swap,
    CompareSwap { expected: u64 },
}

impl Atomic {
    /// Keeping a value is adding zero to it.
    pub(super) fn of(update: Update) -> Option<Self> {
        match (update.operation(), update.basic().family()) {
            (Operation::Sum, Family::Integer) | (Operation::NoOp, _) => Some(Self::Add),
            (Operation::BitAnd, _) => Some(Self::And),
            (Operation::BitOr, _) => Some(Self::Or),
            (Operation::BitXor, _) => Some(Self::Xor),
            (Operation::Replace, _) => Some(Self::Swap),
            _ => None,
        }
    }
}
