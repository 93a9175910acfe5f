//! The collectives that move blocks of different lengths.

use smallvec::SmallVec;
use tutti_capi::arguments::Array;
use tutti_capi::collective;

use super::lengths::{self, Name};
use crate::datatype::{Input, Output, Unit};
use crate::{Comm, Datatype, Result};

/// # Collectives with uneven blocks
/// `counts` has the length of each rank's block. The blocks follow each other without gaps, and fill their slice.
impl Comm<'_> {
    /// Collects every rank's `send` in the `recv` of `root`. Only the root uses `recv` and `counts`.
    #[track_caller]
    pub fn gatherv<T: Datatype>(&self, send: &[T], recv: &mut [T], counts: &[usize], root: usize) -> Result<()> {
        let (call, unit) = ("MPI_Gatherv", self.unit()?);
        let blocks = Blocks::at_root(call, self, root, unit, ("recv", recv.len()), counts)?;
        gatherv(call, self, unit.input(send), (unit.output(recv), &blocks), root)
    }

    /// Deals the `send` of `root` out to every rank's `recv`. Only the root uses `send` and `counts`.
    #[track_caller]
    pub fn scatterv<T: Datatype>(&self, send: &[T], counts: &[usize], recv: &mut [T], root: usize) -> Result<()> {
        let (call, unit) = ("MPI_Scatterv", self.unit()?);
        let blocks = Blocks::at_root(call, self, root, unit, ("send", send.len()), counts)?;
        scatterv(call, self, (unit.input(send), &blocks), unit.output(recv), root)
    }

    /// Collects every rank's `send` in every rank's `recv`.
    ///
    /// ```
    /// tutti_mpi::testing::on_ranks(3, |world| {
    ///     let mine = vec![world.rank(); world.rank()];
    ///     let mut counts = vec![0; world.size()];
    ///     world.allgather(&[mine.len()], &mut counts)?;
    ///     let mut all = vec![0; counts.iter().sum()];
    ///     world.allgatherv(&mine, &mut all, &counts)?;
    ///     assert_eq!(all, [1, 2, 2]);
    ///     Ok(())
    /// });
    /// ```
    #[track_caller]
    pub fn allgatherv<T: Datatype>(&self, send: &[T], recv: &mut [T], counts: &[usize]) -> Result<()> {
        let (call, unit) = ("MPI_Allgatherv", self.unit()?);
        let blocks = Blocks::new(call, self, unit, ("recv", recv.len()), counts)?;
        allgatherv(call, self, unit.input(send), (unit.output(recv), &blocks))
    }

    /// Sends block `i` of `send` to rank `i`, and takes block `i` of `recv` from it.
    #[track_caller]
    pub fn alltoallv<T: Datatype>(
        &self,
        send: &[T],
        send_counts: &[usize],
        recv: &mut [T],
        recv_counts: &[usize],
    ) -> Result<()> {
        let (call, unit) = ("MPI_Alltoallv", self.unit()?);
        let outgoing = Blocks::new(call, self, unit, ("send", send.len()), send_counts)?;
        let incoming = Blocks::new(call, self, unit, ("recv", recv.len()), recv_counts)?;
        alltoallv(call, self, (unit.input(send), &outgoing), (unit.output(recv), &incoming))
    }
}

/// Has an entry for each rank, or none where the runtime reads none.
#[derive(Default)]
struct Blocks {
    counts: SmallVec<[i64; 16]>,
    starts: SmallVec<[i64; 16]>,
}

/// A slice's name and length.
type Slice = (&'static str, usize);

impl Blocks {
    #[track_caller]
    fn new<T: Datatype>(
        call: Name,
        comm: &Comm<'_>,
        unit: Unit<T>,
        (name, len): Slice,
        counts: &[usize],
    ) -> Result<Self> {
        if counts.len() != comm.size() {
            let ranks = comm.size();
            return Err(lengths::wrong(call, "counts", counts.len(), || format!("one for each of {ranks} ranks")));
        }
        let total: u128 = counts.iter().map(|&count| count as u128).sum();
        if total != len as u128 {
            return Err(lengths::wrong(call, name, len, || format!("the sum of its counts, {total}")));
        }
        let starts = counts.iter().scan(0, |end, count| Some(unit.count(std::mem::replace(end, *end + count))));
        Ok(Self { counts: counts.iter().map(|&count| unit.count(count)).collect(), starts: starts.collect() })
    }

    #[track_caller]
    fn at_root<T: Datatype>(
        call: Name,
        comm: &Comm<'_>,
        root: usize,
        unit: Unit<T>,
        slice: Slice,
        counts: &[usize],
    ) -> Result<Self> {
        if root == comm.rank() { Self::new(call, comm, unit, slice, counts) } else { Ok(Self::default()) }
    }

    /// The counts and the displacements.
    fn arrays(&self) -> [Array<i64>; 2] {
        [&self.counts, &self.starts].map(|items| {
            let start = if items.is_empty() { std::ptr::null() } else { items.as_ptr() };
            // SAFETY: it is null or has an item for each rank, and only a blocking call within this borrow reads it.
            unsafe { Array::new::<i64>(start.cast_mut(), "counts") }
        })
    }
}

#[track_caller]
fn gatherv(call: Name, comm: &Comm<'_>, send: Input<'_>, recv: (Output<'_>, &Blocks), root: usize) -> Result<()> {
    let (Input { address, count, datatype, .. }, to, [counts, starts]) = (send, recv.0.address, recv.1.arrays());
    let root = comm.call(call).int("root", root)?;
    comm.collective(comm.call(call), |process| {
        collective::gatherv(process, address, count, datatype, to, counts, starts, datatype, root, comm.handle)
    })
}

#[track_caller]
fn scatterv(call: Name, comm: &Comm<'_>, send: (Input<'_>, &Blocks), recv: Output<'_>, root: usize) -> Result<()> {
    let (from, [counts, starts], Output { address, count, datatype, .. }) = (send.0.address, send.1.arrays(), recv);
    let root = comm.call(call).int("root", root)?;
    comm.collective(comm.call(call), |process| {
        collective::scatterv(process, from, counts, starts, datatype, address, count, datatype, root, comm.handle)
    })
}

#[track_caller]
fn allgatherv(call: Name, comm: &Comm<'_>, send: Input<'_>, recv: (Output<'_>, &Blocks)) -> Result<()> {
    let (Input { address, count, datatype, .. }, to, [counts, starts]) = (send, recv.0.address, recv.1.arrays());
    comm.collective(comm.call(call), |process| {
        collective::allgatherv(process, address, count, datatype, to, counts, starts, datatype, comm.handle)
    })
}

#[track_caller]
fn alltoallv(call: Name, comm: &Comm<'_>, send: (Input<'_>, &Blocks), recv: (Output<'_>, &Blocks)) -> Result<()> {
    let (Input { address: from, datatype, .. }, [sent, sent_at]) = (send.0, send.1.arrays());
    let (to, [taken, taken_at]) = (recv.0.address, recv.1.arrays());
    comm.collective(comm.call(call), |process| {
        collective::alltoallv(process, from, sent, sent_at, datatype, to, taken, taken_at, datatype, comm.handle)
    })
}
