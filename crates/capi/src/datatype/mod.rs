//! Datatypes and packing.

mod construct;
mod pack;
mod query;

pub use self::construct::*;
pub use self::pack::*;
pub use self::query::*;
use crate::prelude::*;

pub fn type_commit(process: &Process, datatype: &mut DatatypeHandle) -> Result<()> {
    process.commit_datatype(*datatype)
}

pub fn type_dup(process: &Process, oldtype: DatatypeHandle, newtype: Out<DatatypeHandle>) -> Result<()> {
    newtype.set(process.dup_datatype(oldtype)?)
}

pub fn type_free(process: &Process, datatype: &mut DatatypeHandle) -> Result<()> {
    process.free_datatype(*datatype)?;
    *datatype = DatatypeHandle::NULL;
    Ok(())
}

pub fn type_set_name(process: &Process, datatype: DatatypeHandle, type_name: &CStr) -> Result<()> {
    process.set_datatype_name(datatype, type_name.to_bytes())
}

pub fn type_get_name(
    process: &Process,
    datatype: DatatypeHandle,
    type_name: OutString,
    resultlen: Out<i32>,
) -> Result<()> {
    resultlen.set(type_name.write(process.datatype_name(datatype)?)?)
}

pub fn get_address(_: &Process, location: Address, address: Out<i64>) -> Result<()> {
    address.set(location.0.expose_provenance() as i64)
}

pub fn aint_add(base: i64, disp: i64) -> i64 {
    base.wrapping_add(disp)
}

pub fn aint_diff(addr1: i64, addr2: i64) -> i64 {
    addr1.wrapping_sub(addr2)
}
