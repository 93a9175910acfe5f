//! Moving data. Each handler is unsafe because the program vouches for its buffers, as the standard requires.
#![allow(clippy::missing_safety_doc)]

use tutti_core::window::Remote;

use super::target;
use crate::arguments::data;
use crate::prelude::*;

#[inline(always)]
pub unsafe fn put(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
) -> Result<()> {
    let remote = Remote { rank: target(rank), displacement, count, datatype };
    // SAFETY: the program vouches for its buffers.
    unsafe { process.window(win)?.put(process, data(origin, origin_count, origin_type), remote) }
}

#[inline(always)]
pub unsafe fn get(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
) -> Result<()> {
    let remote = Remote { rank: target(rank), displacement, count, datatype };
    // SAFETY: the program vouches for its buffers.
    unsafe { process.window(win)?.get(process, data(origin, origin_count, origin_type), remote) }
}

#[inline]
pub unsafe fn accumulate(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
    win: WindowHandle,
) -> Result<()> {
    let remote = Remote { rank: target(rank), displacement, count, datatype };
    // SAFETY: the program vouches for its buffers.
    unsafe { process.window(win)?.accumulate(process, data(origin, origin_count, origin_type), remote, op) }
}

#[inline]
pub unsafe fn get_accumulate(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    result: Address,
    result_count: i64,
    result_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
    win: WindowHandle,
) -> Result<()> {
    let remote = Remote { rank: target(rank), displacement, count, datatype };
    // SAFETY: the program vouches for its buffers.
    unsafe {
        process.window(win)?.get_accumulate(
            process,
            (data(origin, origin_count, origin_type), data(result, result_count, result_type)),
            remote,
            op,
        )
    }
}

#[inline(always)]
pub unsafe fn fetch_and_op(
    process: &Process,
    origin: Address,
    result: Address,
    datatype: DatatypeHandle,
    rank: i32,
    displacement: i64,
    op: OpHandle,
    win: WindowHandle,
) -> Result<()> {
    let remote = Remote { rank: target(rank), displacement, count: 1, datatype };
    // SAFETY: the program vouches for its buffers.
    unsafe { process.window(win)?.fetch_and_op(process, (origin.get()?, result.get()?), remote, op) }
}

pub unsafe fn compare_and_swap(
    process: &Process,
    origin: Address,
    compare: Address,
    result: Address,
    datatype: DatatypeHandle,
    rank: i32,
    displacement: i64,
    win: WindowHandle,
) -> Result<()> {
    let remote = Remote { rank: target(rank), displacement, count: 1, datatype };
    // SAFETY: the program vouches for its buffers.
    unsafe { process.window(win)?.compare_and_swap(process, (origin.get()?, compare.get()?, result.get()?), remote) }
}

pub unsafe fn rput(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    // SAFETY: the program vouches for its buffers.
    unsafe { put(process, origin, origin_count, origin_type, rank, displacement, count, datatype, win)? };
    track(process, win, rank, request)
}

pub unsafe fn rget(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    win: WindowHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    // SAFETY: the program vouches for its buffers.
    unsafe { get(process, origin, origin_count, origin_type, rank, displacement, count, datatype, win)? };
    track(process, win, rank, request)
}

pub unsafe fn raccumulate(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
    win: WindowHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    // SAFETY: the program vouches for its buffers.
    unsafe { accumulate(process, origin, origin_count, origin_type, rank, displacement, count, datatype, op, win)? };
    track(process, win, rank, request)
}

pub unsafe fn rget_accumulate(
    process: &Process,
    origin: Address,
    origin_count: i64,
    origin_type: DatatypeHandle,
    result: Address,
    result_count: i64,
    result_type: DatatypeHandle,
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
    win: WindowHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    // SAFETY: the program vouches for its buffers.
    unsafe {
        get_accumulate(
            process,
            origin,
            origin_count,
            origin_type,
            result,
            result_count,
            result_type,
            rank,
            displacement,
            count,
            datatype,
            op,
            win,
        )?
    };
    track(process, win, rank, request)
}

fn track(process: &Process, win: WindowHandle, rank: i32, request: Out<RequestHandle>) -> Result<()> {
    let window = process.window(win)?;
    let underway = window.request(target(rank))?;
    request.set(process.track(window, underway)?)
}
