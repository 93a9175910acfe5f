//! The collectives that combine data.

use tutti_capi::arguments::Address;
use tutti_capi::collective;
use tutti_core::handle::OpHandle;

use super::lengths;
use super::user_op::UserOp;
use crate::datatype::{Input, Output};
use crate::{Comm, Datatype, Number, Op, Result, short};

/// # Reductions
/// Element `i` of `recv` combines element `i` of the ranks' `send`, so the two slices must be equally long.
impl Comm<'_> {
    /// Combines all ranks' `send` in the `recv` of `root`. The other ranks may pass an empty `recv`.
    #[inline]
    #[track_caller]
    pub fn reduce<T: Number>(&self, send: &[T], recv: &mut [T], op: Op<T>, root: usize) -> Result<()> {
        if root == self.rank() {
            lengths::equal("MPI_Reduce", send.len(), recv.len())?;
        }
        if short::reduce(self, send, recv, op, root).is_some() {
            return Ok(());
        }
        let unit = self.unit()?;
        reduce(self, unit.input(send), unit.output(recv), op.handle(), root)
    }

    /// Combines all ranks' `send` in every rank's `recv`.
    #[inline]
    #[track_caller]
    pub fn allreduce<T: Number>(&self, send: &[T], recv: &mut [T], op: Op<T>) -> Result<()> {
        lengths::equal("MPI_Allreduce", send.len(), recv.len())?;
        if short::allreduce(self, Some(send), recv, op).is_some() {
            return Ok(());
        }
        let unit = self.unit()?;
        allreduce(self, unit.input(send).address, unit.output(recv), op.handle())
    }

    /// Replaces every rank's `buffer` with the combination of all.
    #[doc(alias = "MPI_IN_PLACE")]
    #[inline]
    #[track_caller]
    pub fn allreduce_in_place<T: Number>(&self, buffer: &mut [T], op: Op<T>) -> Result<()> {
        if short::allreduce(self, None, buffer, op).is_some() {
            return Ok(());
        }
        allreduce(self, Address::IN_PLACE, self.unit()?.output(buffer), op.handle())
    }

    /// Gives each rank the combination of the ranks up to and including itself.
    #[track_caller]
    pub fn scan<T: Number>(&self, send: &[T], recv: &mut [T], op: Op<T>) -> Result<()> {
        lengths::equal("MPI_Scan", send.len(), recv.len())?;
        let unit = self.unit()?;
        scan(self, unit.input(send), unit.output(recv), op.handle())
    }

    /// Gives each rank the combination of the ranks before it. Rank 0's `recv` stays as it is.
    #[track_caller]
    pub fn exscan<T: Number>(&self, send: &[T], recv: &mut [T], op: Op<T>) -> Result<()> {
        lengths::equal("MPI_Exscan", send.len(), recv.len())?;
        let unit = self.unit()?;
        exscan(self, unit.input(send), unit.output(recv), op.handle())
    }

    /// [`reduce`](Comm::reduce) with a closure, as in [`allreduce_with`](Comm::allreduce_with).
    #[track_caller]
    pub fn reduce_with<T: Datatype>(
        &self,
        send: &[T],
        recv: &mut [T],
        root: usize,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Result<()> {
        if root == self.rank() {
            lengths::equal("MPI_Reduce", send.len(), recv.len())?;
        }
        let (unit, op) = (self.session().types.whole()?, UserOp::new(&combine)?);
        reduce(self, unit.input(send), unit.output(recv), op.handle, root)
    }

    /// [`allreduce`](Comm::allreduce) of any datatype, with a closure for the operation.
    ///
    /// `combine` must be associative, but need not be commutative: its first argument comes from the lower ranks. If
    /// it panics, the panic goes on when the collective has ended, and other ranks may get a wrong result.
    ///
    /// ```
    /// #[derive(Clone, Copy, tutti_mpi::Datatype)]
    /// struct Best {
    ///     cost: f64,
    ///     rank: usize,
    /// }
    ///
    /// tutti_mpi::testing::on_ranks(3, |world| {
    ///     let mine = [Best { cost: [4.0, 2.5, 3.0][world.rank()], rank: world.rank() }];
    ///     let mut best = mine;
    ///     world.allreduce_with(&mine, &mut best, |a, b| if b.cost < a.cost { b } else { a })?;
    ///     assert_eq!(best[0].rank, 1);
    ///     Ok(())
    /// });
    /// ```
    #[doc(alias = "MPI_Op_create", alias = "MPI_MINLOC", alias = "MPI_MAXLOC")]
    #[track_caller]
    pub fn allreduce_with<T: Datatype>(
        &self,
        send: &[T],
        recv: &mut [T],
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Result<()> {
        lengths::equal("MPI_Allreduce", send.len(), recv.len())?;
        let (unit, op) = (self.session().types.whole()?, UserOp::new(&combine)?);
        allreduce(self, unit.input(send).address, unit.output(recv), op.handle)
    }

    /// [`scan`](Comm::scan) with a closure, as in [`allreduce_with`](Comm::allreduce_with).
    #[track_caller]
    pub fn scan_with<T: Datatype>(&self, send: &[T], recv: &mut [T], combine: impl Fn(T, T) -> T + Sync) -> Result<()> {
        lengths::equal("MPI_Scan", send.len(), recv.len())?;
        let (unit, op) = (self.session().types.whole()?, UserOp::new(&combine)?);
        scan(self, unit.input(send), unit.output(recv), op.handle)
    }
}

#[track_caller]
fn reduce(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, op: OpHandle, root: usize) -> Result<()> {
    let call = comm.call("MPI_Reduce");
    let (root, Input { address, count, datatype, .. }) = (call.int("root", root)?, send);
    comm.collective(call, |process| {
        collective::reduce(process, address, recv.address, count, datatype, op, root, comm.handle)
    })
}

#[track_caller]
fn allreduce(comm: &Comm<'_>, from: Address, recv: Output<'_>, op: OpHandle) -> Result<()> {
    comm.collective(comm.call("MPI_Allreduce"), |process| {
        collective::allreduce(process, from, recv.address, recv.count, recv.datatype, op, comm.handle)
    })
}

#[track_caller]
fn scan(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, op: OpHandle) -> Result<()> {
    comm.collective(comm.call("MPI_Scan"), move |process| {
        collective::scan(process, send.address, recv.address, send.count, send.datatype, op, comm.handle)
    })
}

#[track_caller]
fn exscan(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, op: OpHandle) -> Result<()> {
    // The standard leaves rank 0's buffer undefined, so the runtime does not get it.
    let to = if comm.rank() == 0 { Address(std::ptr::null_mut()) } else { recv.address };
    comm.collective(comm.call("MPI_Exscan"), move |process| {
        collective::exscan(process, send.address, to, send.count, send.datatype, op, comm.handle)
    })
}
