//! Packing into and out of a program's own buffer.

use tutti_mpi::datatype::pack::{Packed, Representation};

use crate::prelude::*;

#[allow(clippy::too_many_arguments)]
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

#[allow(clippy::too_many_arguments)]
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
