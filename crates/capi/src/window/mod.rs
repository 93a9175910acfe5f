//! One-sided communication.

mod access;
mod life;
mod synchronisation;

use tutti_core::p2p::PROC_NULL;

pub use self::access::*;
pub use self::life::*;
pub use self::synchronisation::*;

#[inline(always)]
fn target(rank: i32) -> Option<i32> {
    (rank != PROC_NULL).then_some(rank)
}
