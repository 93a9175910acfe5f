//! One-sided calls.

use crate::prelude::*;

#[inline(always)]
pub fn put(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
) -> Option<()> {
    let len =
        process.plain_len(origin.0, count, datatype).filter(|_| (origin_count, origin_type) == (count, datatype))?;
    // SAFETY: the program vouches for its buffer.
    unsafe { process.put_short(origin.0, len, rank, displacement, win) }
}

#[inline(always)]
pub fn get(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
) -> Option<()> {
    let len =
        process.plain_len(origin.0, count, datatype).filter(|_| (origin_count, origin_type) == (count, datatype))?;
    // SAFETY: the program vouches for its buffer.
    unsafe { process.get_short(origin.0, len, rank, displacement, win) }
}

#[inline(always)]
pub fn fetch_and_op(
    process: &Process,
    origin: Address,
    result: Address,
    datatype: DatatypeHandle,
    rank: i32,
    displacement: i64,
    op: OpHandle,
    win: WindowHandle,
) -> Option<()> {
    process.plain_len(origin.0, 1, datatype).and(process.plain_len(result.0, 1, datatype))?;
    // SAFETY: the program vouches for its buffers.
    unsafe { process.fetch_and_op_short((origin.0, result.0), (datatype, op), rank, displacement, win) }
}

#[inline(always)]
pub fn win_flush(process: &Process, rank: i32, win: WindowHandle) -> Option<()> {
    process.flush_short(rank, win)
}
