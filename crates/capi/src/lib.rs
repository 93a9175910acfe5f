//! The handlers behind the C entry points: they convert arguments and decide nothing.
//!
//! Each ABI crate generates its entry points from `api/table/CHAPTER.txt`. An entry point takes the lock, converts each
//! argument by its kind, calls the handler, and raises its error. The handler is the function of module `CHAPTER` that
//! has the MPI function's name in lower case, and it serves the `_c` form too. A function is exported exactly when its
//! chapter's source has a line that starts with `pub fn NAME` or `pub unsafe fn NAME`, or `pub use OTHER as NAME;`.
//! `cargo xtask handlers CHAPTER` prints the signatures.
//!
//! ```text
//! use crate::prelude::*;
//!
//! pub fn group_size(process: &Process, group: GroupHandle, size: Out<i32>) -> Result<()> {
//!     size.set(process.group(group)?.members.len() as i32)
//! }
//!
//! pub fn group_free(process: &Process, group: &mut GroupHandle) -> Result<()> {
//!     process.free_group(*group)?;
//!     *group = GroupHandle::NULL;
//!     Ok(())
//! }
//! ```
//!
//! | In the table | In the handler |
//! |---|---|
//! | `int`, `rank`, `tag` and other coded integers | `i32`, with the standard ABI's constants |
//! | `count`, `displacement`, `extent`, `aint`, `offset`, `large` | `i64` |
//! | `logical` | `bool` |
//! | `comm`, `datatype` and other handles | `CommHandle`, `DatatypeHandle`, .. |
//! | `buffer` | [`Address`](arguments::Address) |
//! | `string`, `out string` | `&CStr`, [`OutString`](arguments::OutString) |
//! | `root_string` | `Option<&CStr>`, since only the root need pass one |
//! | `out T`, `inout T` | [`Out<T>`](arguments::Out), `&mut T` |
//! | `T[n]`, `inout T[n]` | `&[T]`, `&mut [T]`; `n` is checked and not passed |
//! | `T[]` | [`Array<T>`](arguments::Array), which is read only if the handler asks |
//! | `out T[n]`, `out T[]` | [`OutArray<T>`](arguments::OutArray); `n` is its capacity |
//! | `status`, `out status`, `out status[]` | `&Status`, [`OutStatus`](arguments::OutStatus), [`OutStatuses`](arguments::OutStatuses) |
//! | `weight[]` | `Option` of the array, `None` for `MPI_UNWEIGHTED` |
//! | `large_only T` | `Option<T>`, `None` in the plain form |
//! | `optional T` | `Option<T>`, `None` for a null pointer |
//! | `t_scope` and other constants of `MPI_T` | Enumerations of `tutti_core::tools` |
//! | callbacks | closures that hold `extra_state`; see [`arguments`] |
//!
//! A null pointer fails before the handler runs. Outputs reach the program when the handler returns, also with an error.
//! An output communicator that the handler has not set is null, since programs that try again look at it.
#![allow(clippy::too_many_arguments, reason = "the standard sets the signatures")]

pub mod arguments;

pub mod attribute;
pub mod bsend;
pub mod collective;
pub mod comm;
pub mod conversion;
pub mod datatype;
pub mod dynamic;
pub mod environment;
pub mod errhandler;
pub mod group;
pub mod info;
pub mod init;
pub mod interop;
pub mod io;
pub mod op;
pub mod p2p;
pub mod partitioned;
pub mod removed;
pub mod request;
pub mod session;
pub mod short;
pub mod status;
pub mod tools;
pub mod topology;
pub mod window;

/// The types in handlers' signatures.
pub mod prelude {
    pub use std::ffi::{CStr, CString, c_void};

    pub use tutti_core::attribute::{Copying, DeleteCallback};
    pub use tutti_core::errhandler::Callback as ErrorCallback;
    pub use tutti_core::error::{Class, Error, Result};
    pub use tutti_core::file::{ConversionCallback, ExtentCallback};
    pub use tutti_core::handle::{
        CommHandle, DatatypeHandle, ErrhandlerHandle, FileHandle, GroupHandle, Handle, InfoHandle, MessageHandle,
        OpHandle, RequestHandle, SessionHandle, WindowHandle, kind,
    };
    pub use tutti_core::process::Process;
    pub use tutti_core::status::StatusOut;

    pub use crate::arguments::{
        Address, Array, CancelCallback, FreeCallback, Out, OutArray, OutStatus, OutStatuses, OutString, QueryCallback,
        Status, UNDEFINED, UserFunction,
    };
}
