//! How long a collective's slices must be.

use tutti_core::error::Class;

use crate::call::Call;
use crate::{Comm, Error, Result};

/// The two slices of a reduction.
#[inline(always)]
pub fn equal(call: Call, send: usize, recv: usize) -> Result<()> {
    if send == recv { Ok(()) } else { Err(wrong(call, "recv", recv, format_args!("as many as `send`, {send}"))) }
}

/// The slice `name`, which has a block for each rank.
#[inline(always)]
pub fn blocks(call: Call, comm: &Comm<'_>, name: &str, len: usize, block: usize) -> Result<()> {
    let ranks = comm.size();
    if block.checked_mul(ranks) == Some(len) {
        return Ok(());
    }
    Err(wrong(call, name, len, format_args!("{block} for each of {ranks} ranks")))
}

/// The two slices of an alltoall. Gives the length of a block.
#[inline(always)]
pub fn trade(call: Call, comm: &Comm<'_>, send: usize, recv: usize) -> Result<usize> {
    let ranks = comm.size();
    if !send.is_multiple_of(ranks) {
        return Err(wrong(call, "send", send, format_args!("an equal number for each of {ranks} ranks")));
    }
    equal(call, send, recv).map(|()| send / ranks)
}

#[cold]
#[inline(never)]
pub fn wrong(call: Call, name: &str, len: usize, wanted: std::fmt::Arguments<'_>) -> Error {
    call.refusal(Class::Count, format!("The slice `{name}` has a length of {len}; it needs {wanted}."))
}
