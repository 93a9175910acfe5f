//! The calls that MPI 3.0 removed, which old programs still make. Their addresses are INTEGERs.

use tutti_core::handle::kind;

pub use super::entry_points::{
    comm_create_errhandler as errhandler_create, comm_get_errhandler as errhandler_get,
    comm_set_errhandler as errhandler_set,
};
use super::entry_points::{
    get_address, type_create_hindexed, type_create_hvector, type_create_struct, type_get_extent,
};
use super::value::{Integer, assign, value_of};
use crate::c;

type Int = *mut i32;
type Type = *mut Integer<kind::Datatype>;
type Code = *mut c::ErrorCode;

/// Only the low half fits, which still gives the right differences.
pub unsafe extern "C-unwind" fn address(location: *mut u8, address: Int, ierror: Code) {
    let mut whole = 0;
    get_address(location, &mut whole, ierror);
    assign(address, whole as i32);
}

pub unsafe extern "C-unwind" fn type_extent(datatype: Type, extent: Int, ierror: Code) {
    assign(extent, bounds(datatype, ierror).1 as i32);
}

pub unsafe extern "C-unwind" fn type_lb(datatype: Type, displacement: Int, ierror: Code) {
    assign(displacement, bounds(datatype, ierror).0 as i32);
}

pub unsafe extern "C-unwind" fn type_ub(datatype: Type, displacement: Int, ierror: Code) {
    let (lower_bound, extent) = bounds(datatype, ierror);
    assign(displacement, (lower_bound + extent) as i32);
}

pub unsafe extern "C-unwind" fn type_hvector(count: Int, len: Int, stride: Int, old: Type, new: Type, ierror: Code) {
    type_create_hvector(count, len, &mut value_of(stride).into(), old, new, ierror);
}

pub unsafe extern "C-unwind" fn type_hindexed(count: Int, lens: Int, starts: Int, old: Type, new: Type, ierror: Code) {
    type_create_hindexed(count, lens, widened(starts, count).as_mut_ptr(), old, new, ierror);
}

pub unsafe extern "C-unwind" fn type_struct(count: Int, lens: Int, starts: Int, types: Type, new: Type, ierror: Code) {
    type_create_struct(count, lens, widened(starts, count).as_mut_ptr(), types, new, ierror);
}

unsafe fn bounds(datatype: Type, ierror: Code) -> (i64, i64) {
    let (mut lower_bound, mut extent) = (0, 0);
    type_get_extent(datatype, &mut lower_bound, &mut extent, ierror);
    (lower_bound, extent)
}

unsafe fn widened(array: Int, count: Int) -> Vec<i64> {
    (0..value_of(count).max(0) as usize).map(|index| value_of(array.add(index)).into()).collect()
}
