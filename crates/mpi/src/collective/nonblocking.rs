//! Collectives that run while the program goes on.

use tutti_capi::collective;
use tutti_core::handle::{OpHandle, RequestHandle};

use super::lengths;
use crate::call::{Call, output};
use crate::datatype::{Input, Output};
use crate::request::{Loan, Pending};
use crate::{Comm, Datatype, Number, Op, Request, Result, Scope, short};

/// # Nonblocking collectives
/// Each starts its blocking namesake within a [`scope`](crate::scope), and cannot be cancelled. All ranks must use the
/// nonblocking form. [`Request::wait`] gives back the slice that was written.
impl Comm<'_> {
    /// Starts a [`barrier`](Comm::barrier).
    #[track_caller]
    pub fn ibarrier<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Result<Request<'scope>> {
        let call = self.call("MPI_Ibarrier");
        let handle = call.run(|process| output(|new| collective::ibarrier(process, self.handle, new)))?;
        Ok(Request::new(scope, Pending::binding(handle)))
    }

    /// Starts a [`bcast`](Comm::bcast).
    #[track_caller]
    pub fn ibcast<'scope, T: Datatype>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        buffer: &'scope mut [T],
        root: usize,
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        let (loan, buffer) = Loan::new(self.unit()?, buffer);
        Ok(loan.alone(scope, Pending::binding(ibcast(self, buffer, root)?)))
    }

    /// Starts an [`allreduce`](Comm::allreduce).
    ///
    /// ```
    /// use tutti_mpi::Op;
    ///
    /// tutti_mpi::testing::on_ranks(3, |world| {
    ///     let (mine, mut sum) = ([world.rank()], [0]);
    ///     tutti_mpi::scope(|scope| {
    ///         let request = world.iallreduce(scope, &mine, &mut sum, Op::SUM)?;
    ///         // Other work goes here.
    ///         assert_eq!(request.wait()?, [3]);
    ///         Ok(())
    ///     })?;
    ///     Ok(())
    /// });
    /// ```
    #[inline]
    #[track_caller]
    pub fn iallreduce<'scope, T: Number>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        send: &'scope [T],
        recv: &'scope mut [T],
        op: Op<T>,
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        lengths::equal("MPI_Iallreduce", send.len(), recv.len())?;
        let unit = self.unit()?;
        let (loan, recv) = Loan::new(unit, recv);
        let handle = match short::iallreduce(self, unit.input(send), recv, op) {
            Some(handle) => handle,
            None => iallreduce(self, unit.input(send), recv, op.handle())?,
        };
        Ok(loan.alone(scope, Pending::binding(handle)))
    }

    /// Starts an [`allgather`](Comm::allgather).
    #[track_caller]
    pub fn iallgather<'scope, T: Datatype>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        send: &'scope [T],
        recv: &'scope mut [T],
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        let (call, unit) = (self.call("MPI_Iallgather"), self.unit()?);
        lengths::blocks("MPI_Iallgather", self, "recv", recv.len(), send.len())?;
        let (loan, recv) = Loan::new(unit, recv);
        Ok(loan.alone(scope, Pending::binding(iallgather(call, self, unit.input(send), recv)?)))
    }

    /// Starts an [`alltoall`](Comm::alltoall).
    #[track_caller]
    pub fn ialltoall<'scope, T: Datatype>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        send: &'scope [T],
        recv: &'scope mut [T],
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        let (call, unit) = (self.call("MPI_Ialltoall"), self.unit()?);
        let block = unit.count(lengths::trade("MPI_Ialltoall", self, send.len(), recv.len())?);
        let (loan, recv) = Loan::new(unit, recv);
        Ok(loan.alone(scope, Pending::binding(ialltoall(call, self, unit.input(send), recv, block)?)))
    }
}

#[track_caller]
fn ibcast(comm: &Comm<'_>, buffer: Output<'_>, root: usize) -> Result<RequestHandle> {
    let call = comm.call("MPI_Ibcast");
    let (root, Output { address, count, datatype, .. }) = (call.int("root", root)?, buffer);
    call.run(|process| output(|new| collective::ibcast(process, address, count, datatype, root, comm.handle, new)))
}

#[track_caller]
fn iallreduce(comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, op: OpHandle) -> Result<RequestHandle> {
    let (call, Input { address, count, datatype, .. }, to) = (comm.call("MPI_Iallreduce"), send, recv.address);
    call.run(|process| {
        output(|new| collective::iallreduce(process, address, to, count, datatype, op, comm.handle, new))
    })
}

fn iallgather(call: Call, comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>) -> Result<RequestHandle> {
    let (Input { address, count, datatype, .. }, to) = (send, recv.address);
    call.run(|process| {
        output(|new| collective::iallgather(process, address, count, datatype, to, count, datatype, comm.handle, new))
    })
}

fn ialltoall(call: Call, comm: &Comm<'_>, send: Input<'_>, recv: Output<'_>, block: i64) -> Result<RequestHandle> {
    let (Input { address, datatype, .. }, to) = (send, recv.address);
    call.run(|process| {
        output(|new| collective::ialltoall(process, address, block, datatype, to, block, datatype, comm.handle, new))
    })
}
