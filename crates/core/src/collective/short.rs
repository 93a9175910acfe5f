//! Short paths for small collectives on predefined types. `None` leaves the call, and any error, to the usual handler.

use std::cell::Cell;

use tutti_coll::{Shortcut, Ticket};
use tutti_datatype::{Kernel, Operation, kernel};

use super::arguments::IN_PLACE;
use super::{Data, Operands};
use crate::datatype::basic_of;
use crate::handle::{CommHandle, DatatypeHandle, OpHandle};
use crate::op::handle_of;
use crate::process::Process;

/// A call with checked arguments.
pub trait Attempt: FnOnce(Shortcut<'_>) -> Option<()> {}

impl<F: FnOnce(Shortcut<'_>) -> Option<()>> Attempt for F {}

/// The kernel of the latest reduction, which the next is likely to want too.
#[derive(Default)]
pub(crate) struct LastKernel(Cell<Option<(OpHandle, DatatypeHandle, Kernel)>>);

#[inline(always)]
pub fn blocking(process: &Process, comm: CommHandle, attempt: impl Attempt) -> Option<()> {
    // SAFETY: the lock is held throughout.
    let comm = unsafe { process.comms.look(comm) }?;
    comm.coll().run_briefly(process.engine.get()?, comm.channel(), attempt)
}

/// Succeeds only if the call is complete.
#[inline(always)]
pub fn nonblocking(process: &Process, comm: CommHandle, attempt: impl Attempt) -> Option<()> {
    // SAFETY: the lock is held throughout.
    let comm = unsafe { process.comms.look(comm) }?;
    comm.coll().perform_briefly(process.engine.get()?, None, attempt)?;
    Ticket::nonblocking(comm.channel());
    Some(())
}

#[inline(always)]
pub fn barrier() -> impl Attempt {
    #[inline(always)]
    |shortcut: Shortcut<'_>| shortcut.barrier()
}

#[inline(always)]
pub unsafe fn bcast(process: &Process, Data { address, count, datatype }: Data, root: i32) -> impl Attempt {
    #[inline(always)]
    move |shortcut: Shortcut<'_>| {
        let (len, root) = (process.plain_len(address, count, datatype)?, rank_of(&shortcut, root)?);
        // SAFETY: the caller vouches for the memory.
        unsafe { shortcut.bcast(address, len, root) }
    }
}

#[inline(always)]
pub unsafe fn reduce(process: &Process, operands: Operands, count: i64, root: i32) -> impl Attempt {
    #[inline(always)]
    move |shortcut: Shortcut<'_>| {
        let root = rank_of(&shortcut, root)?;
        let (input, len) = if root == shortcut.rank() {
            operands.plain_input(process, count)?
        } else {
            (
                operands.send,
                process.plain_len(operands.send, count, operands.datatype).filter(|_| operands.send != IN_PLACE)?,
            )
        };
        // SAFETY: the caller vouches for the memory.
        unsafe { shortcut.reduce((input, operands.receive), len, root, operands.combiner(process, count)?) }
    }
}

#[inline(always)]
pub unsafe fn allreduce(process: &Process, operands: Operands, count: i64) -> impl Attempt {
    #[inline(always)]
    move |shortcut: Shortcut<'_>| {
        let (input, len) = operands.plain_input(process, count)?;
        // SAFETY: the caller vouches for the memory.
        unsafe { shortcut.allreduce((input, operands.receive), len, operands.combiner(process, count)?) }
    }
}

#[inline(always)]
pub unsafe fn gather(process: &Process, send: Data, receive: Data, root: i32) -> impl Attempt {
    #[inline(always)]
    move |shortcut: Shortcut<'_>| {
        let root = rank_of(&shortcut, root)?;
        let (own, len) = plain_share(process, send, (root == shortcut.rank()).then_some(receive), root)?;
        // SAFETY: the caller vouches for the memory.
        unsafe { shortcut.gather(own, receive.address, len, root) }
    }
}

#[inline(always)]
pub unsafe fn scatter(process: &Process, send: Data, receive: Data, root: i32) -> impl Attempt {
    #[inline(always)]
    move |shortcut: Shortcut<'_>| {
        let root = rank_of(&shortcut, root)?;
        let (own, len) = plain_share(process, receive, (root == shortcut.rank()).then_some(send), root)?;
        // SAFETY: the caller vouches for the memory.
        unsafe { shortcut.scatter(send.address, own, len, root) }
    }
}

#[inline(always)]
pub unsafe fn allgather(process: &Process, send: Data, receive: Data) -> impl Attempt {
    #[inline(always)]
    move |shortcut: Shortcut<'_>| {
        let len = process.plain_len(receive.address, receive.count, receive.datatype)?;
        let own = plain_source(process, send, receive.address.wrapping_add(shortcut.rank() * len), len)?;
        // SAFETY: the caller vouches for the memory.
        (receive.address != IN_PLACE).then(|| unsafe { shortcut.allgather(own, receive.address, len) })?
    }
}

#[inline(always)]
pub unsafe fn alltoall(process: &Process, send: Data, receive: Data) -> impl Attempt {
    #[inline(always)]
    move |shortcut: Shortcut<'_>| {
        let len = process.plain_len(receive.address, receive.count, receive.datatype)?;
        let blocks = plain_source(process, send, receive.address, len)?;
        // SAFETY: the caller vouches for the memory.
        (receive.address != IN_PLACE).then(|| unsafe { shortcut.alltoall(blocks, receive.address, len) })?
    }
}

/// The address and length of this rank's block in a gather or scatter. Only the root has `all`.
#[inline(always)]
fn plain_share(process: &Process, own: Data, all: Option<Data>, root: usize) -> Option<(*mut u8, usize)> {
    let Data { address, count, datatype } = all.unwrap_or(own);
    let len = process.plain_len(address, count, datatype).filter(|_| address != IN_PLACE)?;
    match all {
        Some(_) if own.address == address => None,
        Some(_) => Some((plain_source(process, own, address.wrapping_add(root * len), len)?, len)),
        None => Some((address, len)),
    }
}

/// Where blocks of `len` bytes are sent from. To name `in_place` by its address is an error.
#[inline(always)]
fn plain_source(process: &Process, send: Data, in_place: *mut u8, len: usize) -> Option<*mut u8> {
    if send.address == IN_PLACE {
        return Some(in_place);
    }
    let is_valid = process.plain_len(send.address, send.count, send.datatype)? == len && send.address != in_place;
    is_valid.then_some(send.address)
}

#[inline(always)]
fn rank_of(shortcut: &Shortcut<'_>, root: i32) -> Option<usize> {
    Some(root as usize).filter(|&root| root < shortcut.size())
}

impl Operands {
    /// The input and its length, on a rank that also receives.
    #[inline(always)]
    fn plain_input(self, process: &Process, count: i64) -> Option<(*mut u8, usize)> {
        let input = if self.send == IN_PLACE { self.receive } else { self.send };
        let len = process.plain_len(input.min(self.receive), count, self.datatype)?;
        (self.send != self.receive && self.receive != IN_PLACE).then_some((input, len))
    }

    /// Its arguments must hold `count` elements.
    #[inline(always)]
    unsafe fn combiner(self, process: &Process, count: i64) -> Option<impl Fn(*const u8, *const u8, *mut u8)> {
        let last = &process.ops.last_kernel;
        let kernel = match last.0.get() {
            Some((op, datatype, kernel)) if (op, datatype) == (self.op, self.datatype) => kernel,
            _ => last.replace(self.op, self.datatype)?,
        };
        // SAFETY: the caller's promise.
        Some(move |left, right, out| unsafe { kernel(left, right, out, count as usize) })
    }
}

impl LastKernel {
    #[inline(never)]
    fn replace(&self, op: OpHandle, datatype: DatatypeHandle) -> Option<Kernel> {
        let operation = Operation::ALL.into_iter().find(|&it| handle_of(it) == op && it.is_commutative())?;
        let kernel = kernel(operation, basic_of(datatype)?)?;
        self.0.set(Some((op, datatype, kernel)));
        Some(kernel)
    }
}
