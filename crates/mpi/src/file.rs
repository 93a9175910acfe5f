//! Files that the ranks of a communicator open together.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::panic::Location;
use std::path::Path;

use tutti_capi::arguments::{Address, OutStatus};
use tutti_capi::io;
use tutti_core::errhandler::Subject;
use tutti_core::handle::{DatatypeHandle, FileHandle, InfoHandle};
use tutti_core::process::Process;

use crate::call::{Call, CoreResult, Line};
use crate::datatype::Memory;
use crate::status::written;
use crate::turn::Turn;
use crate::{Comm, Datatype, Result, Session, Status};

/// A file that all ranks of a communicator have open.
///
/// Offsets count bytes. Values are stored in this machine's byte order, and structs field by field without padding.
/// A collective method fails on all ranks if it fails on one. Dropping the file closes it without waiting for the rest.
///
/// ```
/// use tutti_mpi::{File, FileMode};
///
/// tutti_mpi::testing::on_ranks(2, |world| {
///     let mut id = [std::process::id()];
///     world.bcast(&mut id, 0)?;
///     let path = std::env::temp_dir().join(format!("ranks-{}", id[0]));
///
///     let file = File::open(world, &path, FileMode::CreateNew)?;
///     file.write_at_all(&[world.rank() as u32; 2], 8 * world.rank() as u64)?;
///     file.sync()?;
///     let mut all = [9u32; 5];
///     assert_eq!(file.read_at(&mut all, 0)?, 4);
///     assert_eq!(all, [0, 0, 1, 1, 9]);
///     file.close()?;
///     if world.rank() == 0 {
///         std::fs::remove_file(path)?;
///     }
///     Ok(())
/// });
/// ```
pub struct File<'session> {
    /// Null once it is closed.
    handle: FileHandle,
    turn: Turn,
    session: &'session Session,
    opened_at: Line,
}

/// How a [`File`] is opened. All modes but the first allow both reading and writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileMode {
    /// The file must exist, and is only read.
    Read,
    /// The file is made if it is missing, and otherwise keeps its contents.
    ReadWrite,
    /// The file is made if it is missing, and otherwise emptied.
    Truncate,
    /// The file is made, and must not exist.
    CreateNew,
}

/// The handler of a blocking access at an offset.
type Access = fn(&Process, FileHandle, i64, Address, i64, DatatypeHandle, OutStatus) -> CoreResult<()>;

impl<'session> File<'session> {
    /// Collective: all ranks must name the same file and mode. As in C, a prefix such as `nfs:` is no part of the path.
    #[track_caller]
    pub fn open(comm: &Comm<'session>, path: impl AsRef<Path>, mode: FileMode) -> Result<Self> {
        Self::open_path(comm, path.as_ref(), mode)
    }

    /// Fills `buffer`, and gives how many elements that took: fewer than it holds only at the end of the file.
    #[track_caller]
    pub fn read_at<T: Datatype>(&self, buffer: &mut [T], offset: u64) -> Result<usize> {
        let buffer = self.session.types.unit()?.output(buffer).erased();
        Ok(self.alone("MPI_File_read_at", io::file_read_at, buffer, offset)?.whole_elements::<T>())
    }

    /// Writes all of `data`. Ranks on other nodes are sure to see it only after a [`sync`](File::sync).
    #[track_caller]
    pub fn write_at<T: Datatype>(&self, data: &[T], offset: u64) -> Result<()> {
        let data = self.session.types.unit()?.input(data).erased();
        self.alone("MPI_File_write_at", io::file_write_at, data, offset).map(drop)
    }

    /// [`read_at`](File::read_at) as a collective. Each rank has its own length and offset.
    #[track_caller]
    pub fn read_at_all<T: Datatype>(&self, buffer: &mut [T], offset: u64) -> Result<usize> {
        let buffer = self.session.types.unit()?.output(buffer).erased();
        Ok(self.together("MPI_File_read_at_all", io::file_read_at_all, buffer, offset)?.whole_elements::<T>())
    }

    /// [`write_at`](File::write_at) as a collective. Each rank has its own length and offset.
    #[track_caller]
    pub fn write_at_all<T: Datatype>(&self, data: &[T], offset: u64) -> Result<()> {
        let data = self.session.types.unit()?.input(data).erased();
        self.together("MPI_File_write_at_all", io::file_write_at_all, data, offset).map(drop)
    }

    /// The file's length in bytes.
    #[track_caller]
    pub fn size(&self) -> Result<u64> {
        self.call("MPI_File_get_size").run(|process| Ok(process.file(self.handle)?.size(process)? as u64))
    }

    /// Cuts or extends the file. Collective, with the same `bytes` on all ranks.
    #[track_caller]
    pub fn set_size(&self, bytes: u64) -> Result<()> {
        self.collective("MPI_File_set_size", |process| io::file_set_size(process, self.handle, bytes as i64))
    }

    /// Stores all ranks' writes on the device, and lets each rank see them. Collective.
    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        self.collective("MPI_File_sync", |process| io::file_sync(process, self.handle))
    }

    /// Returns when all ranks have closed the file, and tells of a failure. Collective.
    #[track_caller]
    pub fn close(mut self) -> Result<()> {
        self.call("MPI_File_close").run(|process| io::file_close(process, &mut self.handle))
    }

    #[track_caller]
    fn open_path(comm: &Comm<'session>, path: &Path, mode: FileMode) -> Result<Self> {
        let handle = comm.collective(comm.call("MPI_File_open"), |process| {
            process.open_file(comm.handle, path.as_os_str().as_bytes(), mode.bits(), InfoHandle::NULL)
        })?;
        let file = Self { handle, turn: Turn::default(), session: comm.session(), opened_at: Location::caller() };
        if mode == FileMode::Truncate {
            file.set_size(0)?;
        }
        Ok(file)
    }

    #[track_caller]
    fn alone(&self, name: &'static str, access: Access, memory: Memory<()>, offset: u64) -> Result<Status> {
        self.call(name).run(|process| self.access(process, access, memory, offset))
    }

    #[track_caller]
    fn together(&self, name: &'static str, access: Access, memory: Memory<()>, offset: u64) -> Result<Status> {
        self.collective(name, |process| self.access(process, access, memory, offset))
    }

    /// An offset that turns negative is refused.
    fn access(&self, process: &Process, access: Access, memory: Memory<()>, offset: u64) -> CoreResult<Status> {
        let Memory { address, count, datatype, .. } = memory;
        written(|status| access(process, self.handle, offset as i64, address, count, datatype, status)).map(Status::of)
    }

    #[track_caller]
    fn collective<R>(&self, name: &'static str, handler: impl FnOnce(&Process) -> CoreResult<R>) -> Result<R> {
        self.call(name).run(|process| self.turn.take(process, handler))
    }

    #[track_caller]
    fn call(&self, name: &'static str) -> Call {
        Call::new(name, Subject::File(self.handle))
    }
}

impl Drop for File<'_> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            let call = Call::at(self.opened_at, "MPI_File_close", Subject::File(self.handle));
            // Who wants to know calls `close`.
            let _ = call.run(|process| process.discard_file(self.handle));
        }
    }
}

impl fmt::Debug for File<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("File").finish_non_exhaustive()
    }
}

impl FileMode {
    /// With the standard ABI's values.
    fn bits(self) -> i32 {
        const CREATE: i32 = 2;
        const EXCLUSIVE: i32 = 8;
        const READ_ONLY: i32 = 16;
        const READ_WRITE: i32 = 32;
        match self {
            Self::Read => READ_ONLY,
            Self::ReadWrite | Self::Truncate => READ_WRITE | CREATE,
            Self::CreateNew => READ_WRITE | CREATE | EXCLUSIVE,
        }
    }
}
