//! Reading and writing. MPI requires the program's buffer to stay valid until the access has completed.

use tutti_core::collective::CallName;
use tutti_core::file::Direction::{Read, Write};
use tutti_core::file::Place::{At, Individual, Shared};
use tutti_core::file::{Access, File, Split};

use crate::arguments::data;
use crate::prelude::*;

/// Defines handlers that differ only in their direction and place.
macro_rules! handlers {
    ($form:ident: $(pub fn $name:ident($($offset:ident)?) = $direction:ident, $place:expr $(, $extra:expr)?;)*) => {
        $($form!($name, ($($offset: i64,)?), $direction, $place $(, $extra)?);)*
    };
}

macro_rules! blocking {
    ($name:ident, ($($offset:tt)*), $direction:ident, $place:expr, $method:expr) => {
        pub fn $name(
            process: &Process, fh: FileHandle, $($offset)* buf: Address, count: i64, datatype: DatatypeHandle,
            status: OutStatus,
        ) -> Result<()> {
            let access = Access { direction: $direction, place: $place, data: data(buf, count, datatype) };
            let (file, method) = (process.file(fh)?, $method);
            // SAFETY: see the module.
            report(unsafe { method(&file, process, access) }, status)
        }
    };
}

macro_rules! nonblocking {
    ($name:ident, ($($offset:tt)*), $direction:ident, $place:expr, $method:expr) => {
        pub fn $name(
            process: &Process, fh: FileHandle, $($offset)* buf: Address, count: i64, datatype: DatatypeHandle,
            request: Out<RequestHandle>,
        ) -> Result<()> {
            let access = Access { direction: $direction, place: $place, data: data(buf, count, datatype) };
            let (file, method) = (process.file(fh)?, $method);
            // SAFETY: see the module.
            request.set(unsafe { method(&file, process, CallName(stringify!($name)), access)? })
        }
    };
}

macro_rules! begin {
    ($name:ident, ($($offset:tt)*), $direction:ident, $place:expr, $split:expr) => {
        pub fn $name(
            process: &Process, fh: FileHandle, $($offset)* buf: Address, count: i64, datatype: DatatypeHandle,
        ) -> Result<()> {
            let access = Access { direction: $direction, place: $place, data: data(buf, count, datatype) };
            let file = process.file(fh)?;
            // SAFETY: see the module.
            unsafe { file.begin_split(process, Split($split), access) }
        }
    };
}

macro_rules! ends {
    ($(pub fn $name:ident() = $split:literal;)*) => {$(
        pub fn $name(process: &Process, fh: FileHandle, _buf: Address, status: OutStatus) -> Result<()> {
            report(process.file(fh)?.end_split(Split($split)), status)
        }
    )*};
}

handlers! { blocking:
pub fn file_read() = Read, Individual, File::access;
pub fn file_read_at(offset) = Read, At(offset), File::access;
pub fn file_read_shared() = Read, Shared, File::access;
pub fn file_read_all() = Read, Individual, File::access_all;
pub fn file_read_at_all(offset) = Read, At(offset), File::access_all;
pub fn file_read_ordered() = Read, Shared, File::access_all;
pub fn file_write() = Write, Individual, File::access;
pub fn file_write_at(offset) = Write, At(offset), File::access;
pub fn file_write_shared() = Write, Shared, File::access;
pub fn file_write_all() = Write, Individual, File::access_all;
pub fn file_write_at_all(offset) = Write, At(offset), File::access_all;
pub fn file_write_ordered() = Write, Shared, File::access_all;
}

handlers! { nonblocking:
pub fn file_iread() = Read, Individual, File::start_access;
pub fn file_iread_at(offset) = Read, At(offset), File::start_access;
pub fn file_iread_shared() = Read, Shared, File::start_access;
pub fn file_iread_all() = Read, Individual, File::start_access_all;
pub fn file_iread_at_all(offset) = Read, At(offset), File::start_access_all;
pub fn file_iwrite() = Write, Individual, File::start_access;
pub fn file_iwrite_at(offset) = Write, At(offset), File::start_access;
pub fn file_iwrite_shared() = Write, Shared, File::start_access;
pub fn file_iwrite_all() = Write, Individual, File::start_access_all;
pub fn file_iwrite_at_all(offset) = Write, At(offset), File::start_access_all;
}

handlers! { begin:
pub fn file_read_all_begin() = Read, Individual, "read_all";
pub fn file_read_at_all_begin(offset) = Read, At(offset), "read_at_all";
pub fn file_read_ordered_begin() = Read, Shared, "read_ordered";
pub fn file_write_all_begin() = Write, Individual, "write_all";
pub fn file_write_at_all_begin(offset) = Write, At(offset), "write_at_all";
pub fn file_write_ordered_begin() = Write, Shared, "write_ordered";
}

ends! {
pub fn file_read_all_end() = "read_all";
pub fn file_read_at_all_end() = "read_at_all";
pub fn file_read_ordered_end() = "read_ordered";
pub fn file_write_all_end() = "write_all";
pub fn file_write_at_all_end() = "write_at_all";
pub fn file_write_ordered_end() = "write_ordered";
}

fn report(moved: Result<usize>, status: OutStatus) -> Result<()> {
    status.set(&Status { len: *moved.as_ref().unwrap_or(&0), ..Status::EMPTY });
    moved.map(drop)
}
