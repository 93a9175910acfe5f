//! MPICH's C types.

#[path = "../../../common/coded.rs"]
mod coded;
mod handle;
mod status;

use std::ptr;

use tutti_capi::arguments::{self, CValue};
use tutti_core::comm::SplitType::Neighborhood;
use tutti_core::handle::kind;

pub use self::coded::*;
pub use self::handle::{File, Fint, Int, Numbered};
pub use self::status::Status;
pub use crate::common::callback::*;
use crate::common::own;
pub use crate::common::tools::*;
use crate::data;

/// What the standard has a library say that does not have the standard ABI.
pub const ABI_VERSION: (i32, i32) = (-1, -1);
pub const ALL_PVAR_HANDLES: usize = 1;
pub const SAFETY_LEVELS: [i32; 4] = [
    own::MPI_T_CB_REQUIRE_NONE,
    own::MPI_T_CB_REQUIRE_MPI_RESTRICTED,
    own::MPI_T_CB_REQUIRE_THREAD_SAFE,
    own::MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
];
pub const SOURCE_ORDERED: i32 = own::MPI_T_SOURCE_ORDERED;

pub type Comm = Int<kind::Comm>;
pub type Datatype = Int<kind::Datatype>;
pub type Errhandler = Int<kind::Errhandler>;
pub type Group = Int<kind::Group>;
pub type Info = Int<kind::Info>;
pub type Message = Int<kind::Message>;
pub type Op = Int<kind::Op>;
pub type Request = Int<kind::Request>;
pub type Session = Int<kind::Session>;
pub type Window = Int<kind::Window>;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Address(pub *mut u8);

impl CValue<arguments::Address> for Address {
    #[inline(always)]
    fn load(self) -> arguments::Address {
        let number = self.0.addr() as i64;
        if !(own::MPI_BUFFER_AUTOMATIC..=2).contains(&number) {
            return arguments::Address(self.0);
        }
        std::hint::cold_path();
        match number {
            own::MPI_IN_PLACE => arguments::Address::IN_PLACE,
            own::MPI_BUFFER_AUTOMATIC => arguments::Address::AUTOMATIC,
            own::MPI_BOTTOM => arguments::Address(self.0),
            // Here 1 and 2 are no sentinels, and Rust passes them for empty slices. Another unusable address serves.
            _ => arguments::Address(ptr::without_provenance_mut(3)),
        }
    }

    fn store(address: arguments::Address) -> Self {
        match address {
            arguments::Address::IN_PLACE => Self(ptr::without_provenance_mut(own::MPI_IN_PLACE as usize)),
            arguments::Address::AUTOMATIC => Self(ptr::without_provenance_mut(own::MPI_BUFFER_AUTOMATIC as usize)),
            _ => Self(address.0),
        }
    }
}

/// The standard's types, and one of MPICH's own.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct SplitType(pub coded::SplitType);

impl CValue<i32> for SplitType {
    fn load(self) -> i32 {
        if self.0.0 == own::MPIX_COMM_TYPE_NEIGHBORHOOD { Neighborhood as i32 } else { self.0.load() }
    }

    fn store(_: i32) -> Self {
        unreachable!("no MPI function returns a split type")
    }
}

/// `None` for `MPI_UNWEIGHTED`, and null for `MPI_WEIGHTS_EMPTY`.
pub fn weights(pointer: *mut i32) -> Option<*mut i32> {
    match pointer.addr() {
        address if address == data::MPI_UNWEIGHTED => None,
        address if address == data::MPI_WEIGHTS_EMPTY => Some(ptr::null_mut()),
        _ => Some(pointer),
    }
}

/// Whether a copy callback is `MPI_COMM_DUP_FN` or its kin.
pub fn is_dup_fn(address: usize) -> bool {
    address == data::MPIR_Dup_fn as *const () as usize
}
