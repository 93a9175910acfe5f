//! The few MPI calls that `tutti tune`, `tutti doctor` and `tutti sim calibrate` make, through the installed library of
//! the standard ABI, as a program would. Errors are fatal, so their codes are not looked at.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use tutti_sys::library::Library;

use crate::fault::{Fault, Result};
use crate::program::own_path;

type Handle = usize;
const WORLD: Handle = 0x101;
const BYTE: Handle = 0x247;
const DOUBLE: Handle = 0x214;
const SUM: Handle = 0x21;
const MAX: Handle = 0x23;
const MAX_PROCESSOR_NAME: usize = 256;
/// The largest among the ABIs.
const MAX_LIBRARY_VERSION_STRING: usize = 8192;

tutti_sys::functions! {
    #[allow(non_snake_case)]
    struct Functions {
        fn MPI_Init(count: *mut c_int, words: *mut u8) -> c_int;
        fn MPI_Get_library_version(text: *mut u8, length: &mut c_int) -> c_int;
        fn MPI_Finalize() -> c_int;
        fn MPI_Comm_rank(comm: Handle, rank: &mut c_int) -> c_int;
        fn MPI_Comm_size(comm: Handle, size: &mut c_int) -> c_int;
        fn MPI_Get_processor_name(name: *mut u8, length: &mut c_int) -> c_int;
        fn MPI_Send(data: *const u8, count: c_int, kind: Handle, to: c_int, tag: c_int, comm: Handle) -> c_int;
        fn MPI_Isend(data: *const u8, count: c_int, kind: Handle, to: c_int, tag: c_int, comm: Handle, request: &mut Handle) -> c_int;
        fn MPI_Recv(data: *mut u8, count: c_int, kind: Handle, from: c_int, tag: c_int, comm: Handle, status: *mut u8) -> c_int;
        fn MPI_Probe(from: c_int, tag: c_int, comm: Handle, status: *mut u8) -> c_int;
        fn MPI_Iprobe(from: c_int, tag: c_int, comm: Handle, found: &mut c_int, status: *mut u8) -> c_int;
        fn MPI_Test(request: &mut Handle, done: &mut c_int, status: *mut u8) -> c_int;
        fn MPI_Wait(request: &mut Handle, status: *mut u8) -> c_int;
        fn MPI_Wtime() -> f64;
        fn MPI_Barrier(comm: Handle) -> c_int;
        fn MPI_Bcast(data: *mut f64, count: c_int, kind: Handle, root: c_int, comm: Handle) -> c_int;
        fn MPI_Reduce(from: *const f64, to: *mut f64, count: c_int, kind: Handle, op: Handle, root: c_int, comm: Handle) -> c_int;
        fn MPI_Allreduce(from: *const f64, to: *mut f64, count: c_int, kind: Handle, op: Handle, comm: Handle) -> c_int;
        fn MPI_Reduce_scatter_block(from: *const f64, to: *mut f64, count: c_int, kind: Handle, op: Handle, comm: Handle) -> c_int;
        fn MPI_Scan(from: *const f64, to: *mut f64, count: c_int, kind: Handle, op: Handle, comm: Handle) -> c_int;
        fn MPI_Gather(from: *const f64, sent: c_int, of: Handle, to: *mut f64, count: c_int, kind: Handle, root: c_int, comm: Handle) -> c_int;
        fn MPI_Scatter(from: *const f64, sent: c_int, of: Handle, to: *mut f64, count: c_int, kind: Handle, root: c_int, comm: Handle) -> c_int;
        fn MPI_Allgather(from: *const f64, sent: c_int, of: Handle, to: *mut f64, count: c_int, kind: Handle, comm: Handle) -> c_int;
        fn MPI_Alltoall(from: *const f64, sent: c_int, of: Handle, to: *mut f64, count: c_int, kind: Handle, comm: Handle) -> c_int;
        fn MPI_Sendrecv(from: *const f64, sent: c_int, of: Handle, next: c_int, sent_tag: c_int, to: *mut f64, count: c_int, kind: Handle, previous: c_int, tag: c_int, comm: Handle, status: *mut u8) -> c_int;
    }
}

/// MPI from `MPI_Init` to `MPI_Finalize`. Messages pass between ranks 0 and 1.
pub struct Mpi {
    functions: Functions,
    pub rank: c_int,
    pub size: c_int,
}

/// A call in which all ranks take part.
#[derive(Clone, Copy)]
pub enum Pattern {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    ReduceScatter,
    Scan,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    /// Each rank sends to the next, round a ring.
    Shift,
    /// A message within each pair of ranks, whose direction the root's parity gives.
    Pass,
}

/// A send that has started.
pub struct Sending<'a> {
    mpi: &'a Mpi,
    request: Handle,
}

/// What a library of any ABI calls itself.
pub fn library_version(library: &Path) -> io::Result<String> {
    let mut text = [0; MAX_LIBRARY_VERSION_STRING];
    // SAFETY: the call is the same in every ABI and needs no MPI_Init, and the buffer has the length that it asks for.
    unsafe { (load(library)?.MPI_Get_library_version)(text.as_mut_ptr(), &mut 0) };
    Ok(CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into())
}

fn load(library: &Path) -> io::Result<Functions> {
    Functions::find(Library::open(&CString::new(library.as_os_str().as_bytes())?)?)
}

impl Mpi {
    pub fn init() -> Result<Self> {
        let library = own_path()?.with_file_name("../lib/libmpi_abi.so.1");
        Self::init_from(&library).map_err(|error| Fault::cannot("load Tutti's library", &error))
    }

    fn init_from(library: &Path) -> io::Result<Self> {
        let functions = load(library)?;
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the declarations above are those of the standard ABI, and MPI_Init takes nulls.
        unsafe {
            (functions.MPI_Init)(null_mut(), null_mut());
            (functions.MPI_Comm_rank)(WORLD, &mut rank);
            (functions.MPI_Comm_size)(WORLD, &mut size);
        }
        Ok(Self { functions, rank, size })
    }

    pub fn finalize(self) {
        // SAFETY: no send is in progress, as it would borrow `self`.
        unsafe { (self.functions.MPI_Finalize)() };
    }

    pub fn host_name(&self) -> String {
        let (mut name, mut length) = ([0; MAX_PROCESSOR_NAME], 0);
        // SAFETY: the buffer has the length that MPI asks for.
        unsafe { (self.functions.MPI_Get_processor_name)(name.as_mut_ptr(), &mut length) };
        String::from_utf8_lossy(&name[..length as usize]).into()
    }

    pub fn send(&self, data: &[u8], tag: c_int) {
        // SAFETY: the count is that of the slice.
        unsafe { (self.functions.MPI_Send)(data.as_ptr(), data.len() as c_int, BYTE, self.peer(), tag, WORLD) };
    }

    pub fn receive(&self, data: &mut [u8], tag: c_int) {
        let count = data.len() as c_int;
        // SAFETY: the count is that of the slice, and a null status is MPI_STATUS_IGNORE.
        unsafe { (self.functions.MPI_Recv)(data.as_mut_ptr(), count, BYTE, self.peer(), tag, WORLD, null_mut()) };
    }

    /// Starts a send, does something meanwhile, and waits for the send.
    pub fn while_sending<T>(&self, data: &[u8], tag: c_int, meanwhile: impl FnOnce(&mut Sending<'_>) -> T) -> T {
        let (mut sending, count) = (Sending { mpi: self, request: 0 }, data.len() as c_int);
        // SAFETY: the data stays borrowed until `sending` is dropped, which waits.
        unsafe {
            (self.functions.MPI_Isend)(data.as_ptr(), count, BYTE, self.peer(), tag, WORLD, &mut sending.request)
        };
        meanwhile(&mut sending)
    }

    pub fn probe(&self, tag: c_int) {
        // SAFETY: a null status is MPI_STATUS_IGNORE.
        unsafe { (self.functions.MPI_Probe)(self.peer(), tag, WORLD, null_mut()) };
    }

    pub fn iprobe(&self, tag: c_int) {
        // SAFETY: a null status is MPI_STATUS_IGNORE.
        unsafe { (self.functions.MPI_Iprobe)(self.peer(), tag, WORLD, &mut 0, null_mut()) };
    }

    pub fn time(&self) -> f64 {
        // SAFETY: it takes nothing.
        unsafe { (self.functions.MPI_Wtime)() }
    }

    /// `count` is what the C call takes, and a broadcast uses only `from`.
    pub fn perform(&self, pattern: Pattern, from: &mut [f64], to: &mut [f64], count: usize, root: c_int) {
        assert!(pattern.span(count, self.size as usize) <= from.len().min(to.len()));
        let (mpi, from, to, count) = (&self.functions, from.as_mut_ptr(), to.as_mut_ptr(), count as c_int);
        // SAFETY: both buffers hold the most that the call touches, and a null status is MPI_STATUS_IGNORE.
        unsafe {
            match pattern {
                Pattern::Barrier => (mpi.MPI_Barrier)(WORLD),
                Pattern::Bcast => (mpi.MPI_Bcast)(from, count, DOUBLE, root, WORLD),
                Pattern::Reduce => (mpi.MPI_Reduce)(from, to, count, DOUBLE, SUM, root, WORLD),
                Pattern::Allreduce => (mpi.MPI_Allreduce)(from, to, count, DOUBLE, SUM, WORLD),
                Pattern::ReduceScatter => (mpi.MPI_Reduce_scatter_block)(from, to, count, DOUBLE, SUM, WORLD),
                Pattern::Scan => (mpi.MPI_Scan)(from, to, count, DOUBLE, SUM, WORLD),
                Pattern::Gather => (mpi.MPI_Gather)(from, count, DOUBLE, to, count, DOUBLE, root, WORLD),
                Pattern::Scatter => (mpi.MPI_Scatter)(from, count, DOUBLE, to, count, DOUBLE, root, WORLD),
                Pattern::Allgather => (mpi.MPI_Allgather)(from, count, DOUBLE, to, count, DOUBLE, WORLD),
                Pattern::Alltoall => (mpi.MPI_Alltoall)(from, count, DOUBLE, to, count, DOUBLE, WORLD),
                Pattern::Pass if self.rank ^ 1 == self.size => 0,
                Pattern::Pass if self.rank % 2 == root % 2 => {
                    (mpi.MPI_Send)(from.cast(), count, DOUBLE, self.rank ^ 1, 0, WORLD)
                }
                Pattern::Pass => (mpi.MPI_Recv)(to.cast(), count, DOUBLE, self.rank ^ 1, 0, WORLD, null_mut()),
                Pattern::Shift => {
                    let [next, last] = [1, self.size - 1].map(|step| (self.rank + step) % self.size);
                    (mpi.MPI_Sendrecv)(from, count, DOUBLE, next, 0, to, count, DOUBLE, last, 0, WORLD, null_mut())
                }
            }
        };
    }

    /// The largest `own` of all ranks.
    pub fn largest(&self, own: f64) -> f64 {
        let mut largest = own;
        // SAFETY: each pointer is to one double.
        unsafe { (self.functions.MPI_Allreduce)(&own, &mut largest, 1, DOUBLE, MAX, WORLD) };
        largest
    }

    fn peer(&self) -> c_int {
        1 - self.rank
    }
}

impl Pattern {
    /// How many elements the longer buffer needs.
    pub fn span(self, count: usize, ranks: usize) -> usize {
        match self {
            Self::ReduceScatter | Self::Gather | Self::Scatter | Self::Allgather | Self::Alltoall => count * ranks,
            _ => count,
        }
    }
}

impl Sending<'_> {
    pub fn is_done(&mut self) -> bool {
        let mut done = 0;
        // SAFETY: the request is MPI_Isend's, or null once it is done.
        unsafe { (self.mpi.functions.MPI_Test)(&mut self.request, &mut done, null_mut()) };
        done != 0
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        // SAFETY: as in `is_done`.
        unsafe { (self.mpi.functions.MPI_Wait)(&mut self.request, null_mut()) };
    }
}
