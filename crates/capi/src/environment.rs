//! Versions, clocks, memory and other inquiries.

use tutti_core::dialect::Dialect;
use tutti_core::environment::{self, LIBRARY_VERSION, clock, fortran};

use crate::arguments::null_argument;
use crate::prelude::*;

pub fn get_version(_: &Process, version: Out<i32>, subversion: Out<i32>) -> Result<()> {
    let (major, minor) = Dialect::current().version;
    version.set(major)?;
    subversion.set(minor)
}

pub fn get_library_version(_: &Process, version: OutString, resultlen: Out<i32>) -> Result<()> {
    resultlen.set(version.write(LIBRARY_VERSION)?)
}

pub fn get_processor_name(_: &Process, name: OutString, resultlen: Out<i32>) -> Result<()> {
    resultlen.set(name.write(environment::processor_name())?)
}

pub fn get_hw_resource_info(process: &Process, hw_info: Out<InfoHandle>) -> Result<()> {
    hw_info.set(process.new_info(process.unlocked(environment::hardware_info))?)
}

#[inline]
pub fn wtime() -> f64 {
    clock::wtime()
}

pub fn wtick() -> f64 {
    clock::tick()
}

/// The standard gives this call no effect: it is there for profilers to intercept.
pub fn pcontrol(_: &Process, _level: i32) -> Result<()> {
    Ok(())
}

pub fn alloc_mem(process: &Process, size: i64, info: InfoHandle, baseptr: Out<Address>) -> Result<()> {
    baseptr.set(Address(process.allocations.allocate(size, &process.hints(info)?)?))
}

pub fn free_mem(process: &Process, base: Address) -> Result<()> {
    process.allocations.free(base.0)
}

pub fn abi_get_version(_: &Process, major: Out<i32>, minor: Out<i32>) -> Result<()> {
    let version = Dialect::current().abi_version;
    major.set(version.0)?;
    minor.set(version.1)
}

pub fn abi_get_info(process: &Process, info: Out<InfoHandle>) -> Result<()> {
    info.set(process.new_info(environment::abi_info())?)
}

pub fn abi_get_fortran_info(process: &Process, info: Out<InfoHandle>) -> Result<()> {
    info.set(process.new_info(fortran::info())?)
}

pub fn abi_set_fortran_info(process: &Process, info: InfoHandle) -> Result<()> {
    process.info(info)?;
    Err(fortran::already_set("MPI_Abi_get_fortran_info"))
}

/// # Safety
/// Both addresses are null or have room for `size` bytes.
pub unsafe fn abi_get_fortran_booleans(
    _: &Process,
    size: i32,
    truth: Address,
    falsity: Address,
    is_set: Out<bool>,
) -> Result<()> {
    for ((to, name), bytes) in
        [(truth, "logical_true"), (falsity, "logical_false")].into_iter().zip(fortran::booleans(size)?)
    {
        let to = std::ptr::NonNull::new(to.get()?).ok_or_else(|| null_argument(name))?;
        // SAFETY: there are `size` bytes, for which the caller vouches.
        unsafe { to.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
    is_set.set(true)
}

pub fn abi_set_fortran_booleans(_: &Process, size: i32, _truth: Address, _falsity: Address) -> Result<()> {
    fortran::booleans(size)?;
    Err(fortran::already_set("MPI_Abi_get_fortran_booleans"))
}
