//! Packing into and out of a program's own buffer.

use tutti_core::datatype::pack::{Packed, Representation};

use crate::prelude::*;

pub fn pack(
    process: &Process,
    inbuf: Address,
    incount: i64,
    datatype: DatatypeHandle,
    outbuf: Address,
    outsize: i64,
    position: &mut i64,
    comm: CommHandle,
) -> Result<()> {
    let packed = Packed::new(outbuf.get()?, outsize, position, native(process, comm)?);
    // SAFETY: the standard requires both buffers to be valid.
    unsafe { packed.pack(inbuf.0, incount, &*process.datatype(datatype)?) }
}

pub fn unpack(
    process: &Process,
    inbuf: Address,
    insize: i64,
    position: &mut i64,
    outbuf: Address,
    outcount: i64,
    datatype: DatatypeHandle,
    comm: CommHandle,
) -> Result<()> {
    let packed = Packed::new(inbuf.get()?, insize, position, native(process, comm)?);
    // SAFETY: the standard requires both buffers to be valid.
    unsafe { packed.unpack(outbuf.0, outcount, &*process.datatype(datatype)?) }
}

pub fn pack_size(
    process: &Process,
    incount: i64,
    datatype: DatatypeHandle,
    comm: CommHandle,
    size: Out<i64>,
) -> Result<()> {
    size.set(process.datatype(datatype)?.packed_size(incount, native(process, comm)?)? as i64)
}

pub fn pack_external(
    process: &Process,
    datarep: &CStr,
    inbuf: Address,
    incount: i64,
    datatype: DatatypeHandle,
    outbuf: Address,
    outsize: i64,
    position: &mut i64,
) -> Result<()> {
    let packed = Packed::new(outbuf.get()?, outsize, position, Representation::external(datarep.to_bytes())?);
    // SAFETY: the standard requires both buffers to be valid.
    unsafe { packed.pack(inbuf.0, incount, &*process.datatype(datatype)?) }
}

pub fn unpack_external(
    process: &Process,
    datarep: &CStr,
    inbuf: Address,
    insize: i64,
    position: &mut i64,
    outbuf: Address,
    outcount: i64,
    datatype: DatatypeHandle,
) -> Result<()> {
    let packed = Packed::new(inbuf.get()?, insize, position, Representation::external(datarep.to_bytes())?);
    // SAFETY: the standard requires both buffers to be valid.
    unsafe { packed.unpack(outbuf.0, outcount, &*process.datatype(datatype)?) }
}

pub fn pack_external_size(
    process: &Process,
    datarep: &CStr,
    incount: i64,
    datatype: DatatypeHandle,
    size: Out<i64>,
) -> Result<()> {
    size.set(process.datatype(datatype)?.packed_size(incount, Representation::external(datarep.to_bytes())?)? as i64)
}

/// All ranks have one representation, so the communicator only has to be valid.
fn native(process: &Process, comm: CommHandle) -> Result<Representation> {
    process.comm(comm).map(|_| Representation::Native)
}
