//! Roots, buffers and layouts as the program passes them, and their checks.

use std::{fmt, ptr};

use tutti_coll::{Blocks, Even, Root, Uneven};
use tutti_datatype::Buffer;

use crate::comm::Comm;
use crate::datatype::Data;
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;
use crate::p2p::PROC_NULL;
use crate::process::Process;

pub(super) const IN_PLACE: *mut u8 = ptr::without_provenance_mut(1);
const ROOT: i32 = -4;

/// An array of the program's. It is read only on ranks where it is significant, and elsewhere may be null.
pub trait Array<T> {
    fn name(&self) -> &'static str;
    fn items(&self, len: usize) -> Result<impl Iterator<Item = T>>;
}

/// The blocks of a `v` collective. Displacements count extents.
pub struct Listed<A> {
    pub address: *mut u8,
    pub counts: A,
    pub displacements: A,
    pub datatype: DatatypeHandle,
}

/// The blocks of a `w` collective. Displacements count bytes.
pub struct Typed<A, D> {
    pub address: *mut u8,
    pub counts: A,
    pub displacements: A,
    pub datatypes: D,
}

/// How a buffer is divided among ranks.
pub trait Layout {
    type Blocks: Blocks + 'static;

    fn address(&self) -> *mut u8;

    /// The count and the datatype of each block.
    fn contents(&self, ranks: usize) -> Result<Vec<(i64, DatatypeHandle)>>;

    /// `prefix` begins the names of the arguments: "send" or "recv".
    unsafe fn blocks(&self, process: &Process, prefix: &str, ranks: usize) -> Result<Self::Blocks>;
}

pub(super) const SEND: &str = "send";
pub(super) const RECEIVE: &str = "recv";

impl Data {
    /// The buffer, with errors that name the arguments after `prefix`.
    #[inline]
    pub(super) unsafe fn argument(self, process: &Process, prefix: &str) -> Result<Buffer> {
        refuse_in_place(self.address, prefix)?;
        // SAFETY: the caller vouches for the memory.
        unsafe { self.buffer(process) }.map_err(|error| blame(error, prefix))
    }
}

/// `count` elements for each rank.
impl Layout for Data {
    type Blocks = Even;

    fn address(&self) -> *mut u8 {
        self.address
    }

    fn contents(&self, ranks: usize) -> Result<Vec<(i64, DatatypeHandle)>> {
        Ok(vec![(self.count, self.datatype); ranks])
    }

    #[inline]
    unsafe fn blocks(&self, process: &Process, prefix: &str, ranks: usize) -> Result<Even> {
        refuse_in_place(self.address, prefix)?;
        let blocks = process.with_datatype(self.datatype, |datatype| {
            let count = datatype.check_buffer(self.address, self.count)?;
            datatype.bytes(self.count.saturating_mul(ranks as i64))?;
            // SAFETY: the caller vouches for the memory.
            Ok(unsafe { Even::new(self.address, count, datatype.map.clone()) })
        });
        blocks.map_err(|error| blame(error, prefix))
    }
}

impl<A: Array<i64>> Layout for Listed<A> {
    type Blocks = Uneven;

    fn address(&self) -> *mut u8 {
        self.address
    }

    fn contents(&self, ranks: usize) -> Result<Vec<(i64, DatatypeHandle)>> {
        Ok(self.counts.items(ranks)?.map(|count| (count, self.datatype)).collect())
    }

    unsafe fn blocks(&self, process: &Process, prefix: &str, ranks: usize) -> Result<Uneven> {
        let extent = process.datatype(self.datatype).map_err(|error| blame(error, prefix))?.map.extent() as i64;
        let offsets = self.displacements.items(ranks)?.map(|displacement| displacement.wrapping_mul(extent));
        // SAFETY: the caller vouches for the memory.
        unsafe { uneven(process, prefix, self.address, &self.counts, ranks, offsets.map(|at| (at, self.datatype))) }
    }
}

impl<A: Array<i64>, D: Array<DatatypeHandle>> Layout for Typed<A, D> {
    type Blocks = Uneven;

    fn address(&self) -> *mut u8 {
        self.address
    }

    fn contents(&self, ranks: usize) -> Result<Vec<(i64, DatatypeHandle)>> {
        Ok(self.counts.items(ranks)?.zip(self.datatypes.items(ranks)?).collect())
    }

    unsafe fn blocks(&self, process: &Process, prefix: &str, ranks: usize) -> Result<Uneven> {
        let places = self.displacements.items(ranks)?.zip(self.datatypes.items(ranks)?);
        // SAFETY: the caller vouches for the memory.
        unsafe { uneven(process, prefix, self.address, &self.counts, ranks, places) }
    }
}

/// `places` gives each block's offset in bytes and its datatype, which is not looked at if the count is zero.
unsafe fn uneven(
    process: &Process,
    prefix: &str,
    address: *mut u8,
    counts: &impl Array<i64>,
    ranks: usize,
    places: impl Iterator<Item = (i64, DatatypeHandle)>,
) -> Result<Uneven> {
    refuse_in_place(address, prefix)?;
    let mut blocks = Uneven::with_capacity(ranks);
    for (index, (count, (offset, datatype))) in counts.items(ranks)?.zip(places).enumerate() {
        blocks.push(match natural(count, format_args!("{}[{index}]", counts.name()))? {
            0 => Buffer::empty(),
            // SAFETY: the caller vouches for the memory.
            _ => unsafe { process.buffer(address.wrapping_offset(offset as isize), count, datatype) }
                .map_err(|error| in_argument(error, format_args!("block {index} of {prefix}buf")))?,
        });
    }
    Ok(blocks)
}

#[inline]
pub(crate) fn resolve_root(comm: &Comm, root: i32) -> Result<Root> {
    match root {
        _ if (root as usize) < comm.remote_size() => Ok(Root::Rank(root as usize)),
        ROOT if comm.is_inter() => Ok(Root::Here),
        PROC_NULL if comm.is_inter() => Ok(Root::Bystander),
        _ => Err(bad_root(comm, root)),
    }
}

#[inline]
pub(crate) fn is_root(comm: &Comm, root: Root) -> bool {
    root == if comm.is_inter() { Root::Here } else { Root::Rank(comm.rank()) }
}

/// On an intercommunicator nothing is in place, so there the sentinel goes on to be refused.
#[inline]
pub(crate) fn is_in_place(comm: &Comm, address: *mut u8) -> bool {
    address == IN_PLACE && !comm.is_inter()
}

#[inline]
pub(super) fn refuse_in_place(address: *mut u8, prefix: &str) -> Result<()> {
    #[cold]
    fn refusal(prefix: &str) -> Error {
        let cause = format!("The argument {prefix}buf is MPI_IN_PLACE, which it cannot be on this rank of this call.");
        Error::new(Class::Buffer, cause)
    }
    if address == IN_PLACE { Err(refusal(prefix)) } else { Ok(()) }
}

/// Fails if this rank's block would be sent from where it is received. `prefix` names the side that can be in place.
#[inline]
pub(super) fn check_apart(own: &Buffer, block: &Buffer, prefix: &str) -> Result<()> {
    let start = |buffer: &Buffer| {
        let mut first = buffer.contiguous();
        if first.is_none() {
            buffer.for_each_run_in(0, 1, |address, _| first = Some(address));
        }
        first.filter(|_| !buffer.is_empty())
    };
    match start(own) {
        Some(address) if start(block) == Some(address) => Err(aliased(address, prefix)),
        _ => Ok(()),
    }
}

#[inline]
pub(super) fn natural(count: i64, name: fmt::Arguments<'_>) -> Result<usize> {
    usize::try_from(count)
        .map_err(|_| Error::new(Class::Count, format!("The argument {name} is {count}; it must not be negative.")))
}

#[cold]
pub(super) fn aliased(address: *mut u8, prefix: &str) -> Error {
    let cause = format!("The arguments sendbuf and recvbuf both have data at {address:p}.");
    Error::new(Class::Buffer, format!("{cause}\nTo use one buffer for both, pass MPI_IN_PLACE as {prefix}buf."))
}

/// Tells which of a call's two buffers, counts or datatypes an error is about.
#[cold]
fn blame(error: Error, prefix: &str) -> Error {
    let rest = match error.class() {
        Class::Count => "count",
        Class::Type => "type",
        _ => "buf",
    };
    in_argument(error, format_args!("the argument {prefix}{rest}"))
}

#[cold]
pub(super) fn in_argument(error: Error, argument: fmt::Arguments<'_>) -> Error {
    Error::from_code(error.code(), format!("{}\nThis concerns {argument}.", error.cause()))
}

#[cold]
fn bad_root(comm: &Comm, root: i32) -> Error {
    let last = comm.remote_size() - 1;
    let allowed = match comm.is_inter() {
        true => format!("MPI_ROOT, MPI_PROC_NULL or a rank of the remote group of {comm}"),
        false => format!("a rank of {comm}"),
    };
    Error::new(Class::Root, format!("The argument root is {root}; it must be {allowed}, from 0 to {last}."))
}
