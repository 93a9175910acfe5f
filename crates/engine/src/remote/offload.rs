//! The seam at which a network moves data with calls of its own, instead of the engine's packets.

use tutti_datatype::{Family, Operation};
pub use tutti_transport::ucx::{Access as Native, Atomic};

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

/// Keeping a value is adding zero to it.
pub(super) fn atomic_of(update: Update) -> Option<Atomic> {
    match (update.operation(), update.basic().family()) {
        (Operation::Sum, Family::Integer) | (Operation::NoOp, _) => Some(Atomic::Add),
        (Operation::BitAnd, _) => Some(Atomic::And),
        (Operation::BitOr, _) => Some(Atomic::Or),
        (Operation::BitXor, _) => Some(Atomic::Xor),
        (Operation::Replace, _) => Some(Atomic::Swap),
        _ => None,
    }
}
