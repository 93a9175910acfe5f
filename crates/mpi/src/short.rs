//! The runtime's short paths, each of which does a whole call or gives `None`.
//!
//! They alone are compiled for each type of element, so that its size and datatype are constants. They check nothing
//! but what the runtime checks: the lengths of a collective's slices must have been compared.

use std::slice::{from_mut, from_ref};

use tutti_capi::short;
use tutti_core::handle::{RequestHandle, WindowHandle};
use tutti_core::process::{Process, enter_alone};
use tutti_core::status::Status as CoreStatus;

use crate::call::output;
use crate::datatype::{Input, Output, Unit};
use crate::status::written;
use crate::{Comm, Datatype, Op, Status};

/// Runs the short path `$name` with these arguments. A closure that stayed out of line would hide the constants.
macro_rules! attempt {
    ($name:ident($($argument:expr),*)) => {
        enter_alone(#[inline(always)] move |process| short::$name(process, $($argument),*))
    };
    ($name:ident($($argument:expr),*) in $comm:expr) => {
        in_turn($comm, #[inline(always)] move |process| short::$name(process, $($argument,)* $comm.handle))
    };
    // `$give` supplies the last argument, and gives what is written there.
    ($name:ident($($argument:expr),*) => $give:ident) => {
        enter_alone(#[inline(always)] move |process| {
            $give(#[inline(always)] |out| short::$name(process, $($argument,)* out).ok_or(())).ok()
        })
    };
}

#[inline(always)]
pub fn send<T: Datatype>(comm: &Comm<'_>, data: &[T], dest: usize, tag: i32) -> Option<()> {
    let (Input { address, count, datatype, .. }, dest) = (Unit::plain()?.input(data), int(dest)?);
    attempt!(send(address, count, datatype, dest, tag, comm.handle))
}

#[inline(always)]
pub fn recv<T: Datatype>(comm: &Comm<'_>, buffer: &mut [T], source: Option<usize>, tag: Option<i32>) -> Option<Status> {
    let (Output { address, count, datatype, .. }, source, tag) = (Unit::plain()?.output(buffer), int(source?)?, tag?);
    attempt!(recv(address, count, datatype, source, tag, comm.handle) => written).map(Status::of)
}

#[inline(always)]
pub fn irecv(comm: &Comm<'_>, buffer: Output<'_>, source: Option<usize>, tag: Option<i32>) -> Option<RequestHandle> {
    let (Output { address, count, datatype, .. }, source, tag) = (buffer, int(source?)?, tag?);
    attempt!(irecv(address, count, datatype, source, tag, comm.handle) => output)
}

#[inline(always)]
pub fn wait(handle: RequestHandle) -> Option<CoreStatus> {
    attempt!(wait(&mut { handle }) => written)
}

#[inline(always)]
pub fn barrier(comm: &Comm<'_>) -> Option<()> {
    attempt!(barrier() in comm)
}

#[inline(always)]
pub fn bcast<T: Datatype>(comm: &Comm<'_>, buffer: &mut [T], root: usize) -> Option<()> {
    let (Output { address, count, datatype, .. }, root) = (Unit::plain()?.output(buffer), int(root)?);
    attempt!(bcast(address, count, datatype, root) in comm)
}

#[inline(always)]
pub fn allgather<T: Datatype>(comm: &Comm<'_>, send: &[T], recv: &mut [T]) -> Option<()> {
    let (Input { address, count, datatype, .. }, to) = sides(send, recv)?;
    attempt!(allgather(address, count, datatype, to.address, count, datatype) in comm)
}

#[inline(always)]
pub fn alltoall<T: Datatype>(comm: &Comm<'_>, send: &[T], recv: &mut [T], block: usize) -> Option<()> {
    let ((Input { address, datatype, .. }, to), block) = (sides(send, recv)?, Unit::<T>::plain()?.count(block));
    attempt!(alltoall(address, block, datatype, to.address, block, datatype) in comm)
}

#[inline(always)]
pub fn reduce<T: Datatype>(comm: &Comm<'_>, send: &[T], recv: &mut [T], op: Op<T>, root: usize) -> Option<()> {
    let ((Input { address, count, datatype, .. }, to), root) = (sides(send, recv)?, int(root)?);
    attempt!(reduce(address, to.address, count, datatype, op.handle(), root) in comm)
}

/// Without `send` it is in place.
#[inline(always)]
pub fn allreduce<T: Datatype>(comm: &Comm<'_>, send: Option<&[T]>, recv: &mut [T], op: Op<T>) -> Option<()> {
    let unit = Unit::plain()?;
    let (from, Output { address, count, datatype, .. }) = (unit.source(send), unit.output(recv));
    attempt!(allreduce(from, address, count, datatype, op.handle()) in comm)
}

#[inline(always)]
pub fn iallreduce<T>(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, op: Op<T>) -> Option<RequestHandle> {
    let (Input { address, count, datatype, .. }, op) = (send, op.handle());
    attempt!(iallreduce(address, recv.address, count, datatype, op, comm.handle) => output)
}

#[inline(always)]
pub fn put<T: Datatype>(window: WindowHandle, data: &[T], rank: usize, offset: usize) -> Option<()> {
    let (Input { address, count, datatype, .. }, rank) = (Unit::plain()?.input(data), int(rank)?);
    attempt!(put(address, count, datatype, rank, offset as i64, count, datatype, window))
}

#[inline(always)]
pub fn get<T: Datatype>(window: WindowHandle, buffer: &mut [T], rank: usize, offset: usize) -> Option<()> {
    let (Output { address, count, datatype, .. }, rank) = (Unit::plain()?.output(buffer), int(rank)?);
    attempt!(get(address, count, datatype, rank, offset as i64, count, datatype, window))
}

#[inline(always)]
pub fn fetch_and_op<T: Datatype>(window: WindowHandle, value: T, op: Op<T>, rank: usize, offset: usize) -> Option<T> {
    let (mut before, rank) = (value, int(rank)?);
    let (Input { address, datatype, .. }, result) = sides(from_ref(&value), from_mut(&mut before))?;
    attempt!(fetch_and_op(address, result.address, datatype, rank, offset as i64, op.handle(), window))?;
    Some(before)
}

#[inline(always)]
pub fn flush(window: WindowHandle, rank: usize) -> Option<()> {
    let rank = int(rank)?;
    attempt!(win_flush(rank, window))
}

#[inline(always)]
fn in_turn(comm: &Comm<'_>, path: impl FnOnce(&Process) -> Option<()>) -> Option<()> {
    enter_alone(
        #[inline(always)]
        move |process| if comm.turn.is_free(process) { path(process) } else { None },
    )
}

#[inline(always)]
fn sides<'a, T: Datatype>(send: &'a [T], recv: &'a mut [T]) -> Option<(Input<'a>, Output<'a>)> {
    let unit = Unit::plain()?;
    Some((unit.input(send), unit.output(recv)))
}

#[inline(always)]
fn int(rank: usize) -> Option<i32> {
    rank.try_into().ok()
}
