//! Collective communication. Each collective is described once, and `forms!` makes its three handlers.

use tutti_core::check::{self, collective::Checked, plans};
use tutti_core::collective::{self, Blocking, CallName, Form, Listed, Nonblocking, Operands, Persistent, Typed};

use crate::arguments::data;
use crate::prelude::*;

/// Takes the names of the blocking, nonblocking and persistent handlers, the arguments that come before `comm`, and
/// the function of [`collective`] that checks them. Each name starts a line, where the generator looks for it.
macro_rules! forms {
    ($(
        pub fn $blocking:ident;
        pub fn $nonblocking:ident;
        pub fn $persistent:ident;
        ($($name:ident: $kind:ty),*) => $plan:ident($($argument:expr),*);
    )*) => {$(
        #[inline]
        pub fn $blocking(process: &Process, $($name: $kind,)* comm: CommHandle) -> Result<()> {
            launch!(Blocking, process, comm, $plan($($argument),*))
        }

        #[inline]
        pub fn $nonblocking(
            process: &Process, $($name: $kind,)* comm: CommHandle, request: Out<RequestHandle>,
        ) -> Result<()> {
            request.set(launch!(Nonblocking(&CallName(stringify!($nonblocking))), process, comm, $plan($($argument),*))?)
        }

        pub fn $persistent(
            process: &Process, $($name: $kind,)* comm: CommHandle, info: InfoHandle, request: Out<RequestHandle>,
        ) -> Result<()> {
            request.set(launch!(Persistent(info, &CallName(stringify!($persistent))), process, comm, $plan($($argument),*))?)
        }
    )*};
}

macro_rules! launch {
    ($form:expr, $process:ident, $handle:ident, $plan:ident($($argument:expr),*)) => {
        if check::is_on() {
            check::aside(move || {
                let comm = $process.comm($handle)?;
                // SAFETY: as below.
                let (plan, entry) = unsafe {
                    (collective::$plan($process, &comm $(, $argument)*)?, plans::$plan($process, &comm $(, $argument)*)?)
                };
                $form.check($process, comm.clone(), entry, || $form.launch($process, comm, plan))
            })
        } else {
            let comm = $process.comm($handle)?;
            // SAFETY: MPI requires the program's buffers to stay valid until the collective has completed.
            let plan = unsafe { collective::$plan($process, &comm $(, $argument)*)? };
            $form.launch($process, comm, plan)
        }
    };
}

forms! {
pub fn barrier;
pub fn ibarrier;
pub fn barrier_init;
    () => barrier();

pub fn bcast;
pub fn ibcast;
pub fn bcast_init;
    (buffer: Address, count: i64, datatype: DatatypeHandle, root: i32)
        => bcast(data(buffer, count, datatype), root);

pub fn gather;
pub fn igather;
pub fn gather_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcount: i64, recvtype: DatatypeHandle, root: i32)
        => gather(data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype), root);

pub fn gatherv;
pub fn igatherv;
pub fn gatherv_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcounts: Array<i64>, displs: Array<i64>, recvtype: DatatypeHandle, root: i32)
        => gather(data(sendbuf, sendcount, sendtype), listed(recvbuf, recvcounts, displs, recvtype), root);

pub fn scatter;
pub fn iscatter;
pub fn scatter_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcount: i64, recvtype: DatatypeHandle, root: i32)
        => scatter(data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype), root);

pub fn scatterv;
pub fn iscatterv;
pub fn scatterv_init;
    (sendbuf: Address, sendcounts: Array<i64>, displs: Array<i64>, sendtype: DatatypeHandle,
     recvbuf: Address, recvcount: i64, recvtype: DatatypeHandle, root: i32)
        => scatter(listed(sendbuf, sendcounts, displs, sendtype), data(recvbuf, recvcount, recvtype), root);

pub fn allgather;
pub fn iallgather;
pub fn allgather_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcount: i64, recvtype: DatatypeHandle)
        => allgather(data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));

pub fn allgatherv;
pub fn iallgatherv;
pub fn allgatherv_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcounts: Array<i64>, displs: Array<i64>, recvtype: DatatypeHandle)
        => allgather(data(sendbuf, sendcount, sendtype), listed(recvbuf, recvcounts, displs, recvtype));

pub fn alltoall;
pub fn ialltoall;
pub fn alltoall_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcount: i64, recvtype: DatatypeHandle)
        => alltoall(data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));

pub fn alltoallv;
pub fn ialltoallv;
pub fn alltoallv_init;
    (sendbuf: Address, sendcounts: Array<i64>, sdispls: Array<i64>, sendtype: DatatypeHandle,
     recvbuf: Address, recvcounts: Array<i64>, rdispls: Array<i64>, recvtype: DatatypeHandle)
        => alltoall(listed(sendbuf, sendcounts, sdispls, sendtype), listed(recvbuf, recvcounts, rdispls, recvtype));

pub fn alltoallw;
pub fn ialltoallw;
pub fn alltoallw_init;
    (sendbuf: Address, sendcounts: Array<i64>, sdispls: Array<i64>, sendtypes: Array<DatatypeHandle>,
     recvbuf: Address, recvcounts: Array<i64>, rdispls: Array<i64>, recvtypes: Array<DatatypeHandle>)
        => alltoall(typed(sendbuf, sendcounts, sdispls, sendtypes), typed(recvbuf, recvcounts, rdispls, recvtypes));

pub fn neighbor_allgather;
pub fn ineighbor_allgather;
pub fn neighbor_allgather_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcount: i64, recvtype: DatatypeHandle)
        => neighbour_allgather(data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));

pub fn neighbor_allgatherv;
pub fn ineighbor_allgatherv;
pub fn neighbor_allgatherv_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcounts: Array<i64>, displs: Array<i64>, recvtype: DatatypeHandle)
        => neighbour_allgather(data(sendbuf, sendcount, sendtype), listed(recvbuf, recvcounts, displs, recvtype));

pub fn neighbor_alltoall;
pub fn ineighbor_alltoall;
pub fn neighbor_alltoall_init;
    (sendbuf: Address, sendcount: i64, sendtype: DatatypeHandle,
     recvbuf: Address, recvcount: i64, recvtype: DatatypeHandle)
        => neighbour_alltoall(data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype));

pub fn neighbor_alltoallv;
pub fn ineighbor_alltoallv;
pub fn neighbor_alltoallv_init;
    (sendbuf: Address, sendcounts: Array<i64>, sdispls: Array<i64>, sendtype: DatatypeHandle,
     recvbuf: Address, recvcounts: Array<i64>, rdispls: Array<i64>, recvtype: DatatypeHandle)
        => neighbour_alltoall(
            listed(sendbuf, sendcounts, sdispls, sendtype), listed(recvbuf, recvcounts, rdispls, recvtype)
        );

pub fn neighbor_alltoallw;
pub fn ineighbor_alltoallw;
pub fn neighbor_alltoallw_init;
    (sendbuf: Address, sendcounts: Array<i64>, sdispls: Array<i64>, sendtypes: Array<DatatypeHandle>,
     recvbuf: Address, recvcounts: Array<i64>, rdispls: Array<i64>, recvtypes: Array<DatatypeHandle>)
        => neighbour_alltoall(
            typed(sendbuf, sendcounts, sdispls, sendtypes), typed(recvbuf, recvcounts, rdispls, recvtypes)
        );

pub fn reduce;
pub fn ireduce;
pub fn reduce_init;
    (sendbuf: Address, recvbuf: Address, count: i64, datatype: DatatypeHandle, op: OpHandle, root: i32)
        => reduce(operands(sendbuf, recvbuf, datatype, op), count, root);

pub fn allreduce;
pub fn iallreduce;
pub fn allreduce_init;
    (sendbuf: Address, recvbuf: Address, count: i64, datatype: DatatypeHandle, op: OpHandle)
        => allreduce(operands(sendbuf, recvbuf, datatype, op), count);

pub fn reduce_scatter;
pub fn ireduce_scatter;
pub fn reduce_scatter_init;
    (sendbuf: Address, recvbuf: Address, recvcounts: Array<i64>, datatype: DatatypeHandle, op: OpHandle)
        => reduce_scatter(operands(sendbuf, recvbuf, datatype, op), recvcounts);

pub fn reduce_scatter_block;
pub fn ireduce_scatter_block;
pub fn reduce_scatter_block_init;
    (sendbuf: Address, recvbuf: Address, recvcount: i64, datatype: DatatypeHandle, op: OpHandle)
        => reduce_scatter_block(operands(sendbuf, recvbuf, datatype, op), recvcount);

pub fn scan;
pub fn iscan;
pub fn scan_init;
    (sendbuf: Address, recvbuf: Address, count: i64, datatype: DatatypeHandle, op: OpHandle)
        => scan(operands(sendbuf, recvbuf, datatype, op), count, false);

pub fn exscan;
pub fn iexscan;
pub fn exscan_init;
    (sendbuf: Address, recvbuf: Address, count: i64, datatype: DatatypeHandle, op: OpHandle)
        => scan(operands(sendbuf, recvbuf, datatype, op), count, true);
}

impl<T> collective::Array<T> for Array<T> {
    fn name(&self) -> &'static str {
        Array::name(self)
    }

    #[inline]
    fn items(&self, len: usize) -> Result<impl Iterator<Item = T>> {
        self.iter(len)
    }
}

fn listed<A>(address: Address, counts: A, displacements: A, datatype: DatatypeHandle) -> Listed<A> {
    Listed { address: address.0, counts, displacements, datatype }
}

fn typed<A, D>(address: Address, counts: A, displacements: A, datatypes: D) -> Typed<A, D> {
    Typed { address: address.0, counts, displacements, datatypes }
}

#[inline]
pub(crate) fn operands(send: Address, receive: Address, datatype: DatatypeHandle, op: OpHandle) -> Operands {
    Operands { send: send.0, receive: receive.0, datatype, op }
}
