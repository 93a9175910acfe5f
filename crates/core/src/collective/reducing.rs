//! The collectives that combine data.

use std::ptr;

use smallvec::SmallVec;
use tutti_coll::{Allreduce, Combine, Reduce, ReduceScatter, Reduction, Root, Scan, Shares};

use super::arguments::{
    Array, RECEIVE, SEND, aliased, in_argument, is_in_place, is_root, natural, refuse_in_place, resolve_root,
};
use crate::comm::Comm;
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, OpHandle};
use crate::op::Reducer;
use crate::process::Process;

/// The arguments that all reducing collectives have, apart from their counts.
#[derive(Clone, Copy)]
pub struct Operands {
    pub send: *mut u8,
    pub receive: *mut u8,
    pub datatype: DatatypeHandle,
    pub op: OpHandle,
}

impl Combine for Reducer {
    #[inline]
    fn is_commutative(&self) -> bool {
        Reducer::is_commutative(self)
    }

    #[inline]
    fn predefined(&self) -> Option<tutti_datatype::Operation> {
        Reducer::predefined(self)
    }

    #[inline]
    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: a reducer asks for the same as this method.
        unsafe { Reducer::combine(self, left, right, out, count) }
    }
}

#[inline]
pub unsafe fn allreduce(process: &Process, comm: &Comm, operands: Operands, count: i64) -> Result<Allreduce<Reducer>> {
    // SAFETY: the caller vouches for the memory.
    unsafe { operands.check(process, comm, Some(count), Some(count)).map(Allreduce) }
}

pub unsafe fn reduce(
    process: &Process,
    comm: &Comm,
    operands: Operands,
    count: i64,
    root: i32,
) -> Result<Reduce<Reducer>> {
    let root = resolve_root(comm, root)?;
    let (sent, received) = (matches!(root, Root::Rank(_)).then_some(count), is_root(comm, root).then_some(count));
    // SAFETY: the caller vouches for the memory.
    let reduction = (root != Root::Bystander).then(|| unsafe { operands.check(process, comm, sent, received) });
    Ok(Reduce { reduction: reduction.transpose()?, root })
}

pub unsafe fn scan(
    process: &Process,
    comm: &Comm,
    operands: Operands,
    count: i64,
    exclusive: bool,
) -> Result<Scan<Reducer>> {
    if comm.is_inter() {
        return Err(Error::new(Class::Comm, "comm is an intercommunicator, on which scans are not defined."));
    }
    // Rank 0 of an exclusive scan receives nothing, so it may pass no buffer.
    let receives = !exclusive || comm.rank() > 0 || !operands.receive.is_null();
    // SAFETY: the caller vouches for the memory.
    let reduction = unsafe { operands.check(process, comm, Some(count), Some(if receives { count } else { 0 }))? };
    Ok(Scan { reduction, exclusive })
}

pub unsafe fn reduce_scatter_block(
    process: &Process,
    comm: &Comm,
    operands: Operands,
    count: i64,
) -> Result<ReduceScatter<Reducer>> {
    let shares = Shares::Each(natural(count, format_args!("recvcount"))?);
    let total = count.checked_mul(comm.size() as i64).ok_or_else(|| too_many("recvcount", count))?;
    // SAFETY: the caller vouches for the memory.
    Ok(ReduceScatter { reduction: unsafe { operands.check(process, comm, Some(total), Some(count))? }, shares })
}

pub unsafe fn reduce_scatter(
    process: &Process,
    comm: &Comm,
    operands: Operands,
    counts: impl Array<i64>,
) -> Result<ReduceScatter<Reducer>> {
    let (mut ends, mut total, mut own) = (SmallVec::new(), 0i64, 0);
    for (rank, count) in counts.items(comm.size())?.enumerate() {
        natural(count, format_args!("recvcounts[{rank}]"))?;
        total = total.checked_add(count).ok_or_else(|| too_many("recvcounts", count))?;
        ends.push(total as usize);
        if rank == comm.rank() {
            own = count;
        }
    }
    // SAFETY: the caller vouches for the memory.
    let reduction = unsafe { operands.check(process, comm, Some(total), Some(own))? };
    Ok(ReduceScatter { reduction, shares: Shares::EndingAt(ends) })
}

impl Operands {
    /// Each count is `None` if its buffer is not significant on this rank.
    #[inline(always)]
    unsafe fn check(
        self,
        process: &Process,
        comm: &Comm,
        sent: Option<i64>,
        received: Option<i64>,
    ) -> Result<Reduction<Reducer>> {
        let datatype = process.datatype(self.datatype)?;
        let count = sent.or(received).unwrap_or(0);
        datatype.check_committed()?;
        datatype.bytes(count)?;
        let reducer = process.op(self.op)?.reducer(&datatype, self.datatype)?;
        let checked = |address, count, prefix| {
            refuse_in_place(address, prefix)?;
            let blame = |error| in_argument(error, format_args!("the argument {prefix}buf"));
            datatype.check_buffer(address, count).map(|_| address).map_err(blame)
        };
        let output = received.map_or(Ok(ptr::null_mut()), |count| checked(self.receive, count, RECEIVE))?;
        let input = match (sent, received) {
            (None, _) => ptr::null_mut(),
            (Some(count), Some(_)) if is_in_place(comm, self.send) => checked(output, count, RECEIVE)?,
            (Some(_), Some(1..)) if self.send == output && datatype.map.size() > 0 => {
                return Err(aliased(output, SEND));
            }
            (Some(count), _) => checked(self.send, count, SEND)?,
        };
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe { Reduction::new(input, output, count as usize, datatype.map.clone(), reducer) })
    }
}

#[cold]
fn too_many(name: &str, count: i64) -> Error {
    Error::new(Class::Count, format!("With {count} in {name}, the shares of all ranks together exceed any memory."))
}
