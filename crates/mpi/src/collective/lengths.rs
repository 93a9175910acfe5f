//! How long a collective's slices must be.

use tutti_core::errhandler::Subject;
use tutti_core::error::Class;

use crate::call::Call;
use crate::{Comm, Error, Result};

/// A call's name. A whole [`Call`] would be written to memory even when nothing is wrong.
pub type Name = &'static str;

/// The two slices of a reduction.
#[inline(always)]
#[track_caller]
pub fn equal(call: Name, send: usize, recv: usize) -> Result<()> {
    if send == recv { Ok(()) } else { Err(wrong(call, "recv", recv, move || format!("as many as `send`, {send}"))) }
}

/// The slice `name`, which has a block for each rank.
#[inline(always)]
#[track_caller]
pub fn blocks(call: Name, comm: &Comm<'_>, name: &str, len: usize, block: usize) -> Result<()> {
    let ranks = comm.size();
    if block.checked_mul(ranks) == Some(len) {
        return Ok(());
    }
    Err(wrong(call, name, len, move || format!("{block} for each of {ranks} ranks")))
}

/// The two slices of an alltoall. Gives the length of a block.
#[inline(always)]
#[track_caller]
pub fn trade(call: Name, comm: &Comm<'_>, send: usize, recv: usize) -> Result<usize> {
    let ranks = comm.size();
    if !send.is_multiple_of(ranks) {
        return Err(wrong(call, "send", send, move || format!("an equal number for each of {ranks} ranks")));
    }
    equal(call, send, recv)?;
    Ok(send / ranks)
}

#[cold]
#[inline(never)]
#[track_caller]
pub fn wrong(call: Name, name: &str, len: usize, wanted: impl FnOnce() -> String) -> Error {
    Call::new(call, Subject::None)
        .refusal(Class::Count, format!("The slice `{name}` has a length of {len}; it needs {}.", wanted()))
}
