//! Reduction operations.

use crate::prelude::*;

pub fn op_create(process: &Process, user_fn: UserFunction, commute: bool, op: Out<OpHandle>) -> Result<()> {
    op.set(process.create_op(user_fn.call, user_fn.max_count, commute)?)
}

pub fn op_free(process: &Process, op: &mut OpHandle) -> Result<()> {
    process.free_op(*op)?;
    *op = OpHandle::NULL;
    Ok(())
}

pub fn op_commutative(process: &Process, op: OpHandle, commute: Out<bool>) -> Result<()> {
    commute.set(process.op(op)?.is_commutative())
}

pub fn reduce_local(
    process: &Process,
    inbuf: Address,
    inoutbuf: Address,
    count: i64,
    datatype: DatatypeHandle,
    op: OpHandle,
) -> Result<()> {
    // SAFETY: the standard requires both buffers to hold `count` elements.
    unsafe { process.reduce_local(inbuf.get()?, inoutbuf.get()?, count, datatype, op) }
}
