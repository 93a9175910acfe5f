//! The collectives that move blocks of equal length.

use tutti_capi::collective;

use super::lengths;
use crate::datatype::{Input, Output};
use crate::{Comm, Datatype, Result, short};

/// # Collectives that move data
/// A slice with a block for each rank has them in the order of the ranks. Where only the root uses a slice, the other
/// ranks may pass an empty one.
impl Comm<'_> {
    /// Returns when all ranks have called it.
    #[inline]
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        if short::barrier(self).is_some() {
            return Ok(());
        }
        barrier(self)
    }

    /// Copies the `buffer` of `root` into that of every other rank.
    #[doc(alias = "broadcast")]
    #[inline]
    #[track_caller]
    pub fn bcast<T: Datatype>(&self, buffer: &mut [T], root: usize) -> Result<()> {
        if short::bcast(self, buffer, root).is_some() {
            return Ok(());
        }
        bcast(self, self.unit()?.output(buffer), root)
    }

    /// Collects every rank's `send` in the `recv` of `root`, which must be `size()` times as long.
    ///
    /// ```
    /// tutti_mpi::testing::on_ranks(3, |world| {
    ///     let mut all = vec![0; if world.rank() == 0 { world.size() } else { 0 }];
    ///     world.gather(&[10 * world.rank()], &mut all, 0)?;
    ///     assert!(world.rank() != 0 || all == [0, 10, 20]);
    ///     Ok(())
    /// });
    /// ```
    #[track_caller]
    pub fn gather<T: Datatype>(&self, send: &[T], recv: &mut [T], root: usize) -> Result<()> {
        if root == self.rank() {
            lengths::blocks("MPI_Gather", self, "recv", recv.len(), send.len())?;
        }
        let unit = self.unit()?;
        gather(self, unit.input(send), unit.output(recv), root)
    }

    /// Deals the `send` of `root` out to every rank's `recv`. It must be `size()` times as long as those.
    #[track_caller]
    pub fn scatter<T: Datatype>(&self, send: &[T], recv: &mut [T], root: usize) -> Result<()> {
        if root == self.rank() {
            lengths::blocks("MPI_Scatter", self, "send", send.len(), recv.len())?;
        }
        let unit = self.unit()?;
        scatter(self, unit.input(send), unit.output(recv), root)
    }

    /// Collects every rank's `send` in every rank's `recv`, which must be `size()` times as long.
    #[inline]
    #[track_caller]
    pub fn allgather<T: Datatype>(&self, send: &[T], recv: &mut [T]) -> Result<()> {
        lengths::blocks("MPI_Allgather", self, "recv", recv.len(), send.len())?;
        if short::allgather(self, send, recv).is_some() {
            return Ok(());
        }
        let unit = self.unit()?;
        allgather(self, unit.input(send), unit.output(recv))
    }

    /// Sends block `i` of `send` to rank `i`, and takes block `i` of `recv` from it. Both have `size()` equal blocks.
    #[inline]
    #[track_caller]
    pub fn alltoall<T: Datatype>(&self, send: &[T], recv: &mut [T]) -> Result<()> {
        let block = lengths::trade("MPI_Alltoall", self, send.len(), recv.len())?;
        if short::alltoall(self, send, recv, block).is_some() {
            return Ok(());
        }
        let unit = self.unit()?;
        alltoall(self, unit.input(send), unit.output(recv), unit.count(block))
    }
}

#[track_caller]
fn barrier(comm: &Comm<'_>) -> Result<()> {
    comm.collective(comm.call("MPI_Barrier"), |process| collective::barrier(process, comm.handle))
}

#[track_caller]
fn bcast(comm: &Comm<'_>, buffer: Output<'_>, root: usize) -> Result<()> {
    let call = comm.call("MPI_Bcast");
    let (root, Output { address, count, datatype, .. }) = (call.int("root", root)?, buffer);
    comm.collective(call, |process| collective::bcast(process, address, count, datatype, root, comm.handle))
}

#[track_caller]
fn gather(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, root: usize) -> Result<()> {
    let call = comm.call("MPI_Gather");
    let (root, Input { address, count, datatype, .. }) = (call.int("root", root)?, send);
    comm.collective(call, move |process| {
        collective::gather(process, address, count, datatype, recv.address, count, datatype, root, comm.handle)
    })
}

#[track_caller]
fn scatter(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, root: usize) -> Result<()> {
    let call = comm.call("MPI_Scatter");
    let (root, Output { address, count, datatype, .. }) = (call.int("root", root)?, recv);
    comm.collective(call, move |process| {
        collective::scatter(process, send.address, count, datatype, address, count, datatype, root, comm.handle)
    })
}

#[track_caller]
fn allgather(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>) -> Result<()> {
    let Input { address, count, datatype, .. } = send;
    comm.collective(comm.call("MPI_Allgather"), |process| {
        collective::allgather(process, address, count, datatype, recv.address, count, datatype, comm.handle)
    })
}

#[track_caller]
fn alltoall(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, block: i64) -> Result<()> {
    comm.collective(comm.call("MPI_Alltoall"), |process| {
        collective::alltoall(
            process,
            send.address,
            block,
            send.datatype,
            recv.address,
            block,
            recv.datatype,
            comm.handle,
        )
    })
}
