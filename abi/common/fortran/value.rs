//! Handles, indices, sentinels and error codes.

use std::marker::PhantomData;
use std::ptr;

use tutti_capi::arguments::{Address, CValue};
use tutti_core::handle::{Handle, kind};
use tutti_core::process;

use crate::c;
use crate::f::{self, Kind};

/// A variable whose address means something.
#[derive(Clone, Copy)]
pub enum Sentinel {
    Bottom,
    InPlace,
    BufferAutomatic,
    StatusIgnore,
    StatusesIgnore,
    ErrcodesIgnore,
    Unweighted,
    WeightsEmpty,
    ArgvNull,
    ArgvsNull,
}

impl Sentinel {
    #[inline(always)]
    pub fn is_at<T>(self, address: *mut T) -> bool {
        f::addresses(self).into_iter().any(|sentinel| sentinel == address.cast())
    }
}

/// A handle as Fortran holds it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Integer<K>(i32, PhantomData<K>);

impl<K: Kind> CValue<Handle<K>> for Integer<K> {
    #[inline]
    fn load(self) -> Handle<K> {
        f::handle(self.0)
    }

    #[inline]
    fn store(handle: Handle<K>) -> Self {
        Self(f::integer(handle), PhantomData)
    }
}

/// A position in an array of requests, counted from 1.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Index(i32);

impl CValue<i32> for Index {
    fn load(self) -> i32 {
        self.0 - i32::from(self.0 > 0)
    }

    fn store(index: i32) -> Self {
        Self(index + i32::from(index >= 0))
    }
}

/// A C handle that goes back into the program's variable when dropped.
pub struct HandleSlot<K: Kind, C: CValue<Handle<K>>> {
    variable: *mut Integer<K>,
    /// An input that does not change may be a constant, which cannot be written.
    before: Option<Handle<K>>,
    value: C,
}

impl<K: Kind, C: CValue<Handle<K>>> HandleSlot<K, C> {
    pub unsafe fn input(variable: *mut Integer<K>) -> Self {
        let handle = value_of(variable).load();
        Self { variable, before: Some(handle), value: C::store(handle) }
    }

    pub unsafe fn output(variable: *mut Integer<K>) -> Self {
        Self { variable, before: None, value: C::store(Handle::NULL) }
    }

    pub fn pointer(&mut self) -> *mut C {
        &raw mut self.value
    }
}

impl<K: Kind, C: CValue<Handle<K>>> Drop for HandleSlot<K, C> {
    fn drop(&mut self) {
        let handle = self.value.load();
        if self.before != Some(handle) {
            // SAFETY: the constructor's caller vouched for the variable.
            unsafe { assign(self.variable, CValue::store(handle)) };
        }
    }
}

/// A common block or a packed type need not align its members.
#[inline]
pub unsafe fn value_of<T>(variable: *mut T) -> T {
    variable.read_unaligned()
}

#[inline]
pub unsafe fn assign<T>(variable: *mut T, value: T) {
    variable.write_unaligned(value);
}

#[inline]
pub unsafe fn c_handle<K: Kind, C: CValue<Handle<K>>>(variable: *mut Integer<K>) -> C {
    C::store(value_of(variable).load())
}

/// `ierror` is optional in `mpi_f08`.
#[inline]
pub unsafe fn finish(ierror: *mut c::ErrorCode, code: c::ErrorCode) {
    if !ierror.is_null() {
        assign(ierror, code);
    }
}

pub fn abi_code(code: i32) -> c::ErrorCode {
    <c::ErrorCode as CValue<i32>>::store(code)
}

#[inline]
pub fn c_address(address: *mut u8) -> c::Address {
    CValue::store(if Sentinel::InPlace.is_at(address) {
        Address::IN_PLACE
    } else if Sentinel::Bottom.is_at(address) {
        Address(ptr::null_mut())
    } else if Sentinel::BufferAutomatic.is_at(address) {
        Address::AUTOMATIC
    } else {
        Address(address)
    })
}

#[inline]
pub fn status_or_ignore(status: *mut c::Status) -> *mut c::Status {
    let is_ignored = Sentinel::StatusIgnore.is_at(status) || Sentinel::StatusesIgnore.is_at(status);
    if is_ignored { ptr::without_provenance_mut(f::C_STATUS_IGNORE) } else { status }
}

pub fn weights_or_sentinel(weights: *mut i32) -> *mut i32 {
    let [unweighted, empty] = f::c_weights();
    if Sentinel::Unweighted.is_at(weights) {
        unweighted
    } else if Sentinel::WeightsEmpty.is_at(weights) {
        empty
    } else {
        weights
    }
}

pub fn codes_or_ignore(codes: *mut c::ErrorCode) -> *mut c::ErrorCode {
    if Sentinel::ErrcodesIgnore.is_at(codes) { ptr::null_mut() } else { codes }
}

/// Other ranks' lists of arguments need not be terminated, so they must not be read.
pub unsafe fn is_root(root: *mut c::Rank, comm: *mut Integer<kind::Comm>) -> bool {
    let root: i32 = value_of(root).load();
    process::enter().comm(value_of(comm).load()).is_ok_and(|comm| Ok(comm.rank()) == usize::try_from(root))
}
