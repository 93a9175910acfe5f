//! Calls that MPI 3.0 removed.

use crate::datatype::{type_create_hindexed, type_create_hvector, type_create_struct};
use crate::prelude::*;

pub use crate::datatype::get_address as address;
pub use crate::errhandler::comm_create_errhandler as errhandler_create;
pub use crate::errhandler::get as errhandler_get;
pub use crate::errhandler::set as errhandler_set;

type Old = DatatypeHandle;
type New<'a> = Out<'a, DatatypeHandle>;

pub fn type_extent(process: &Process, datatype: DatatypeHandle, extent: Out<i64>) -> Result<()> {
    process.with_datatype(datatype, |datatype| extent.set(datatype.map.extent() as i64))
}

pub fn type_lb(process: &Process, datatype: DatatypeHandle, bound: Out<i64>) -> Result<()> {
    process.with_datatype(datatype, |datatype| bound.set(datatype.map.lower_bound() as i64))
}

pub fn type_ub(process: &Process, datatype: DatatypeHandle, bound: Out<i64>) -> Result<()> {
    process.with_datatype(datatype, |datatype| bound.set((datatype.map.lower_bound() + datatype.map.extent()) as i64))
}

pub fn type_hvector(process: &Process, count: i32, len: i32, stride: i64, old: Old, new: New) -> Result<()> {
    type_create_hvector(process, false, count.into(), len.into(), stride, old, new)
}

pub fn type_hindexed(process: &Process, lengths: &[i32], starts: &[i64], old: Old, new: New) -> Result<()> {
    type_create_hindexed(process, false, &widened(lengths), starts, old, new)
}

pub fn type_struct(process: &Process, lengths: &[i32], starts: &[i64], types: &[Old], new: New) -> Result<()> {
    type_create_struct(process, false, &widened(lengths), starts, types, new)
}

fn widened(lengths: &[i32]) -> Vec<i64> {
    lengths.iter().copied().map(i64::from).collect()
}
