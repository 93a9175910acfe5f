//! One-sided communication.

mod access;
mod life;
mod synchronisation;

pub use self::access::*;
pub use self::life::*;
pub use self::synchronisation::*;

const PROC_NULL: i32 = -3;

#[inline(always)]
fn target(rank: i32) -> Option<i32> {
    (rank != PROC_NULL).then_some(rank)
}
