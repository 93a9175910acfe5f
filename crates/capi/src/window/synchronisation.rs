//! Opening and closing epochs.

use tutti_core::window::{Assertions, Completion, LockKind};

use super::target;
use crate::prelude::*;

const LOCK_EXCLUSIVE: i32 = 301;
const LOCK_SHARED: i32 = 302;

const MODE_NOCHECK: i32 = 1 << 10;
const MODE_NOPRECEDE: i32 = 1 << 11;
const MODE_NOPUT: i32 = 1 << 12;
const MODE_NOSTORE: i32 = 1 << 13;
const MODE_NOSUCCEED: i32 = 1 << 14;

pub fn win_fence(process: &Process, assert: i32, win: WindowHandle) -> Result<()> {
    process.window(win)?.fence(assertions(assert)?)
}

pub fn win_post(process: &Process, group: GroupHandle, assert: i32, win: WindowHandle) -> Result<()> {
    let window = process.window(win)?;
    assertions(assert)?;
    window.post(&process.group(group)?.members)
}

pub fn win_start(process: &Process, group: GroupHandle, assert: i32, win: WindowHandle) -> Result<()> {
    let window = process.window(win)?;
    assertions(assert)?;
    window.start(&process.group(group)?.members)
}

pub fn win_complete(process: &Process, win: WindowHandle) -> Result<()> {
    process.window(win)?.complete()
}

pub fn win_wait(process: &Process, win: WindowHandle) -> Result<()> {
    process.window(win)?.wait()
}

pub fn win_test(process: &Process, win: WindowHandle, flag: Out<bool>) -> Result<()> {
    flag.set(process.window(win)?.test()?)
}

pub fn win_lock(process: &Process, lock_type: i32, rank: i32, assert: i32, win: WindowHandle) -> Result<()> {
    process.window(win)?.lock(lock_kind(lock_type)?, target(rank), assertions(assert)?)
}

pub fn win_unlock(process: &Process, rank: i32, win: WindowHandle) -> Result<()> {
    process.window(win)?.unlock(target(rank))
}

pub fn win_lock_all(process: &Process, assert: i32, win: WindowHandle) -> Result<()> {
    process.window(win)?.lock_all(assertions(assert)?)
}

pub fn win_unlock_all(process: &Process, win: WindowHandle) -> Result<()> {
    process.window(win)?.unlock_all()
}

#[inline(always)]
pub fn win_flush(process: &Process, rank: i32, win: WindowHandle) -> Result<()> {
    process.window(win)?.flush(target(rank), Completion::Remote)
}

#[inline(always)]
pub fn win_flush_local(process: &Process, rank: i32, win: WindowHandle) -> Result<()> {
    process.window(win)?.flush(target(rank), Completion::Local)
}

#[inline]
pub fn win_flush_all(process: &Process, win: WindowHandle) -> Result<()> {
    process.window(win)?.flush_all(Completion::Remote)
}

#[inline]
pub fn win_flush_local_all(process: &Process, win: WindowHandle) -> Result<()> {
    process.window(win)?.flush_all(Completion::Local)
}

pub fn win_sync(process: &Process, win: WindowHandle) -> Result<()> {
    process.window(win)?.sync();
    Ok(())
}

fn lock_kind(lock_type: i32) -> Result<LockKind> {
    match lock_type {
        LOCK_EXCLUSIVE => Ok(LockKind::Exclusive),
        LOCK_SHARED => Ok(LockKind::Shared),
        _ => Err(Error::new(
            Class::Locktype,
            format!("The lock type is {lock_type}; it must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE."),
        )),
    }
}

fn assertions(assert: i32) -> Result<Assertions> {
    if assert & !(MODE_NOCHECK | MODE_NOPRECEDE | MODE_NOPUT | MODE_NOSTORE | MODE_NOSUCCEED) != 0 {
        let cause = format!("The assert argument is {assert}; it must be 0 or a combination of MPI_MODE_NO* flags.");
        return Err(Error::new(Class::Assert, cause));
    }
    Ok(Assertions { no_check: assert & MODE_NOCHECK != 0, no_succeed: assert & MODE_NOSUCCEED != 0 })
}
