//! Open MPI's C types. `MPI_BOTTOM` and `MPI_IN_PLACE` are the neutral ones.

mod handle;
mod integer;
mod status;

pub use tutti_capi::arguments::Address;
use tutti_core::handle::kind;

pub use self::handle::{Fint, Opaque};
pub use self::integer::{ErrorCode, Keyval, SplitType};
pub use self::status::{Status, mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_};
pub use crate::coded::*;
pub use crate::common::callback::*;
use crate::common::own;
pub use crate::common::tools::*;
pub use crate::key_functions::is_dup_fn;

/// What `MPI_Abi_get_version` says of any ABI but the standard one.
pub const ABI_VERSION: (i32, i32) = (-1, -1);
pub const ALL_PVAR_HANDLES: usize = own::MPI_T_PVAR_ALL_HANDLES as usize;
/// Open MPI 4 and 5 have no events. These count from zero, like its other enumerations.
pub const SAFETY_LEVELS: [i32; 4] = [0, 1, 2, 3];
pub const SOURCE_ORDERED: i32 = 0;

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

/// `None` for `MPI_UNWEIGHTED`, and null for `MPI_WEIGHTS_EMPTY`.
pub fn weights(pointer: *mut i32) -> Option<*mut i32> {
    match pointer.addr() as i64 {
        own::MPI_UNWEIGHTED => None,
        own::MPI_WEIGHTS_EMPTY => Some(std::ptr::null_mut()),
        _ => Some(pointer),
    }
}
