//! Partitioned communication. No hint changes what it does.

use crate::prelude::*;

pub fn psend_init(
    process: &Process,
    buf: Address,
    partitions: i32,
    count: i64,
    datatype: DatatypeHandle,
    dest: i32,
    tag: i32,
    comm: CommHandle,
    info: InfoHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    process.hints(info)?;
    // SAFETY: the standard makes the program keep the buffer while the request is active.
    let data = unsafe { process.partitions(buf.get()?, partitions, count, datatype) }?;
    request.set(process.plan_partitioned_send(data, dest, tag, comm)?)
}

pub fn precv_init(
    process: &Process,
    buf: Address,
    partitions: i32,
    count: i64,
    datatype: DatatypeHandle,
    source: i32,
    tag: i32,
    comm: CommHandle,
    info: InfoHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    process.hints(info)?;
    // SAFETY: the standard makes the program keep the buffer while the request is active.
    let data = unsafe { process.partitions(buf.get()?, partitions, count, datatype) }?;
    request.set(process.plan_partitioned_receive(data, source, tag, comm)?)
}

pub fn pready(process: &Process, partition: i32, request: RequestHandle) -> Result<()> {
    process.ready_range(request, partition, partition)
}

pub fn pready_range(process: &Process, partition_low: i32, partition_high: i32, request: RequestHandle) -> Result<()> {
    process.ready_range(request, partition_low, partition_high)
}

pub fn pready_list(process: &Process, array_of_partitions: &[i32], request: RequestHandle) -> Result<()> {
    process.ready_list(request, array_of_partitions)
}

pub fn parrived(process: &Process, request: RequestHandle, partition: i32, flag: Out<bool>) -> Result<()> {
    flag.set(process.has_arrived(request, partition)?)
}
