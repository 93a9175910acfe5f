//! The standard ABI's C types. Its integers and sentinels are the neutral ones, so only layouts need converting.

use std::marker::PhantomData;

pub use tutti_capi::arguments::Address;
use tutti_capi::arguments::{self, CStatus, CValue};
use tutti_core::handle::{Handle, Kind, kind};

pub use crate::common::callback::*;
use crate::common::own;
pub use crate::common::tools::*;

pub const ABI_VERSION: (i32, i32) = (own::MPI_ABI_VERSION, own::MPI_ABI_SUBVERSION);
pub const ALL_PVAR_HANDLES: usize = own::MPI_T_PVAR_ALL_HANDLES as usize;
/// `MPI_T_cb_safety`, from the weakest up.
pub const SAFETY_LEVELS: [i32; 4] = [0, 3, 15, 63];
pub const SOURCE_ORDERED: i32 = 1;

pub type AccessMode = i32;
pub type Assertions = i32;
pub type Color = i32;
pub type Combiner = i32;
pub type Comparison = i32;
pub type Distribution = i32;
pub type DistributionArgument = i32;
pub type ErrorCode = i32;
pub type Keyval = i32;
pub type LockType = i32;
pub type Order = i32;
pub type Rank = i32;
pub type SplitType = i32;
pub type Tag = i32;
pub type ThreadLevel = i32;
pub type Topology = i32;
pub type Typeclass = i32;
pub type ViewDisplacement = i64;
pub type Whence = i32;

pub type Comm = Opaque<kind::Comm>;
pub type Datatype = Opaque<kind::Datatype>;
pub type Errhandler = Opaque<kind::Errhandler>;
pub type File = Opaque<kind::File>;
pub type Group = Opaque<kind::Group>;
pub type Info = Opaque<kind::Info>;
pub type Message = Opaque<kind::Message>;
pub type Op = Opaque<kind::Op>;
pub type Request = Opaque<kind::Request>;
pub type Session = Opaque<kind::Session>;
pub type Window = Opaque<kind::Window>;

/// A handle, which C takes for a pointer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Opaque<K>(usize, PhantomData<K>);

impl<K: Kind> CValue<Handle<K>> for Opaque<K> {
    /// Garbage must not be cut down to a good handle, and `u32::MAX` is never one.
    #[inline(always)]
    fn load(self) -> Handle<K> {
        Handle::from_raw(self.0.try_into().unwrap_or(u32::MAX))
    }

    #[inline(always)]
    fn store(handle: Handle<K>) -> Self {
        Self(handle.raw() as usize, PhantomData)
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Status {
    source: Rank,
    tag: Tag,
    error: ErrorCode,
    cancelled: i32,
    len: usize,
    unused: [i32; 2],
}

const _: () = assert!(size_of::<Status>() == 32);

impl CValue<arguments::Status> for Status {
    #[inline(always)]
    fn load(self) -> arguments::Status {
        let Self { source, tag, error, len, .. } = self;
        arguments::Status { source, tag, error, len, cancelled: self.cancelled != 0 }
    }

    #[inline(always)]
    fn store(status: arguments::Status) -> Self {
        let arguments::Status { source, tag, error, len, cancelled } = status;
        Self { source, tag, error, cancelled: cancelled.into(), len, unused: [0; 2] }
    }
}

impl CStatus for Status {
    #[inline(always)]
    fn is_ignored(pointer: *mut Self) -> bool {
        pointer.is_null()
    }

    #[inline(always)]
    unsafe fn write_except_error(pointer: *mut Self, status: &arguments::Status) {
        // SAFETY: the caller vouches for the pointer.
        unsafe {
            (*pointer).source = status.source;
            (*pointer).tag = status.tag;
            (*pointer).cancelled = status.cancelled.into();
            (*pointer).len = status.len;
        }
    }

    #[inline(always)]
    unsafe fn write_error(pointer: *mut Self, code: i32) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { (*pointer).error = code };
    }
}

/// `None` for `MPI_UNWEIGHTED`, and null for `MPI_WEIGHTS_EMPTY`.
pub fn weights(pointer: *mut i32) -> Option<*mut i32> {
    match pointer.addr() as i64 {
        own::MPI_UNWEIGHTED => None,
        own::MPI_WEIGHTS_EMPTY => Some(std::ptr::null_mut()),
        _ => Some(pointer),
    }
}

/// Whether a copy callback is `MPI_COMM_DUP_FN` or its kin.
pub fn is_dup_fn(address: usize) -> bool {
    address == own::MPI_DUP_FN as usize
}
