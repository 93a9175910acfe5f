//! Messages between two ranks.

use tutti_capi::p2p;
use tutti_core::error::Class;
use tutti_core::handle::{MessageHandle, RequestHandle};
use tutti_core::request::COMPLETED;
use tutti_core::status::Status as CoreStatus;

use crate::call::{Call, output};
use crate::datatype::{Input, Output};
use crate::request::{Loan, Pending};
use crate::status::written;
use crate::{Comm, Datatype, Request, Result, Scope, Status, short};

/// In place of a source, it matches a message from any rank.
pub const ANY_SOURCE: Option<usize> = None;
/// In place of a receive's tag, it matches any tag.
pub const ANY_TAG: Option<i32> = None;

/// # Messages
/// Tags are not negative. A receive's `source` is a rank or [`ANY_SOURCE`], and its `tag` a tag or [`ANY_TAG`].
impl Comm<'_> {
    /// Sends `data` to rank `dest`. Unless the message is small, that waits for its receive.
    #[inline]
    #[track_caller]
    pub fn send<T: Datatype>(&self, data: &[T], dest: usize, tag: i32) -> Result<()> {
        if short::send(self, data, dest, tag).is_some() {
            return Ok(());
        }
        send(self, self.unit()?.input(data), dest, tag)
    }

    /// Sends `data`, and returns only when its receive has started.
    #[track_caller]
    pub fn ssend<T: Datatype>(&self, data: &[T], dest: usize, tag: i32) -> Result<()> {
        ssend(self, self.unit()?.input(data), dest, tag)
    }

    /// Receives a message into the start of `buffer`. A longer one is an error, and is lost.
    ///
    /// ```
    /// use tutti_mpi::{ANY_SOURCE, ANY_TAG};
    ///
    /// tutti_mpi::testing::on_ranks(2, |world| {
    ///     if world.rank() == 1 {
    ///         world.send(&[1.5, 2.5], 0, 7)?;
    ///     } else {
    ///         let mut buffer = [0.0; 3];
    ///         let status = world.recv(&mut buffer, ANY_SOURCE, ANY_TAG)?;
    ///         assert_eq!((status.source(), status.tag(), status.count::<f64>()), (1, 7, Some(2)));
    ///         assert_eq!(buffer, [1.5, 2.5, 0.0]);
    ///     }
    ///     Ok(())
    /// });
    /// ```
    #[inline]
    #[track_caller]
    pub fn recv<T: Datatype>(
        &self,
        buffer: &mut [T],
        source: impl Into<Option<usize>>,
        tag: impl Into<Option<i32>>,
    ) -> Result<Status> {
        let (source, tag) = (source.into(), tag.into());
        match short::recv(self, buffer, source, tag) {
            Some(status) => Ok(status),
            None => recv(self, self.unit()?.output(buffer), source, tag),
        }
    }

    /// Receives a message of any length. No other thread can take it between the probe and the receive.
    #[doc(alias = "MPI_Mprobe", alias = "MPI_Mrecv")]
    #[track_caller]
    pub fn recv_vec<T: Datatype>(
        &self,
        source: impl Into<Option<usize>>,
        tag: impl Into<Option<i32>>,
    ) -> Result<(Vec<T>, Status)> {
        let unit = self.unit::<T>()?;
        let (message, status) = claim(self, source.into(), tag.into())?;
        let len = status.whole_elements::<T>();
        let mut values = Vec::with_capacity(len);
        let status = receive_claimed(self, message, unit.spare(&mut values, len))?;
        // SAFETY: the receive has written every field of that many elements, and any bytes make a valid `T`.
        unsafe { values.set_len(status.whole_elements::<T>().min(len)) };
        Ok((values, status))
    }

    /// Sends and receives at once, so that ranks which do so in a ring cannot deadlock.
    #[inline]
    #[track_caller]
    pub fn sendrecv<T: Datatype, U: Datatype>(
        &self,
        data: &[T],
        dest: usize,
        send_tag: i32,
        buffer: &mut [U],
        source: impl Into<Option<usize>>,
        recv_tag: impl Into<Option<i32>>,
    ) -> Result<Status> {
        let from = Wanted::new(self.call("MPI_Sendrecv"), source.into(), recv_tag.into())?;
        sendrecv(self, self.unit()?.input(data), dest, send_tag, self.unit()?.output(buffer), from)
    }

    /// Waits for a message, and describes it without receiving it.
    #[track_caller]
    pub fn probe(&self, source: impl Into<Option<usize>>, tag: impl Into<Option<i32>>) -> Result<Status> {
        probe(self, source.into(), tag.into())
    }

    /// Describes a message if one has arrived, without receiving it.
    #[track_caller]
    pub fn iprobe(&self, source: impl Into<Option<usize>>, tag: impl Into<Option<i32>>) -> Result<Option<Status>> {
        iprobe(self, source.into(), tag.into())
    }

    /// Starts a send. `data` stays borrowed until the [`scope`](crate::scope) ends.
    #[inline]
    #[track_caller]
    pub fn isend<'scope, T: Datatype>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        data: &'scope [T],
        dest: usize,
        tag: i32,
    ) -> Result<Request<'scope>> {
        let handle = match short::send(self, data, dest, tag) {
            Some(()) => COMPLETED,
            None => isend(self, self.unit()?.input(data), dest, tag)?,
        };
        Ok(Request::new(scope, Pending::cancellable(handle)))
    }

    /// Starts a receive. [`Request::wait`] gives the whole `buffer` back, and so does the end of the scope.
    #[inline]
    #[track_caller]
    pub fn irecv<'scope, T: Datatype>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        buffer: &'scope mut [T],
        source: impl Into<Option<usize>>,
        tag: impl Into<Option<i32>>,
    ) -> Result<Request<'scope, (&'scope mut [T], Status)>> {
        let (source, tag, (loan, buffer)) = (source.into(), tag.into(), Loan::new(self.unit()?, buffer));
        let handle = match short::irecv(self, buffer, source, tag) {
            Some(handle) => handle,
            None => irecv(self, buffer, source, tag)?,
        };
        Ok(loan.with_status(scope, Pending::cancellable(handle)))
    }
}

/// The source and tag of a receive, with the runtime's wildcards.
#[derive(Clone, Copy)]
struct Wanted {
    source: i32,
    tag: i32,
}

impl Wanted {
    #[inline(always)]
    fn new(call: Call, source: Option<usize>, tag: Option<i32>) -> Result<Self> {
        if let Some(tag @ ..0) = tag {
            return Err(call.refusal(Class::Tag, format!("The tag is {tag}; it must be ANY_TAG or not negative.")));
        }
        let any = CoreStatus::EMPTY;
        let source = source.map_or(Ok(any.source), |source| call.int("source", source))?;
        Ok(Self { source, tag: tag.unwrap_or(any.tag) })
    }
}

#[track_caller]
fn send(comm: &Comm<'_>, data: Input<'_>, dest: usize, tag: i32) -> Result<()> {
    let call = comm.call("MPI_Send");
    let dest = call.int("destination", dest)?;
    call.run(|process| p2p::send(process, data.address, data.count, data.datatype, dest, tag, comm.handle))
}

#[track_caller]
fn ssend(comm: &Comm<'_>, data: Input<'_>, dest: usize, tag: i32) -> Result<()> {
    let call = comm.call("MPI_Ssend");
    let dest = call.int("destination", dest)?;
    call.run(|process| p2p::ssend(process, data.address, data.count, data.datatype, dest, tag, comm.handle))
}

#[track_caller]
fn isend(comm: &Comm<'_>, data: Input<'_>, dest: usize, tag: i32) -> Result<RequestHandle> {
    let call = comm.call("MPI_Isend");
    let (dest, Input { address, count, datatype, .. }) = (call.int("destination", dest)?, data);
    call.run(|process| output(|new| p2p::isend(process, address, count, datatype, dest, tag, comm.handle, new)))
}

#[track_caller]
fn recv(comm: &Comm<'_>, buffer: Output<'_>, source: Option<usize>, tag: Option<i32>) -> Result<Status> {
    let call = comm.call("MPI_Recv");
    let (Wanted { source, tag }, Output { address, count, datatype, .. }) = (Wanted::new(call, source, tag)?, buffer);
    call.run(|process| written(|status| p2p::recv(process, address, count, datatype, source, tag, comm.handle, status)))
        .map(Status::of)
}

#[track_caller]
fn irecv(comm: &Comm<'_>, buffer: Output<'_>, source: Option<usize>, tag: Option<i32>) -> Result<RequestHandle> {
    let call = comm.call("MPI_Irecv");
    let (Wanted { source, tag }, Output { address, count, datatype, .. }) = (Wanted::new(call, source, tag)?, buffer);
    call.run(|process| output(|new| p2p::irecv(process, address, count, datatype, source, tag, comm.handle, new)))
}

#[track_caller]
fn sendrecv(comm: &Comm<'_>, data: Input<'_>, dest: usize, tag: i32, room: Output<'_>, from: Wanted) -> Result<Status> {
    let call = comm.call("MPI_Sendrecv");
    let (dest, Input { address, count, datatype, .. }) = (call.int("destination", dest)?, data);
    #[rustfmt::skip]
    let status = call.run(move |process| written(|status| p2p::sendrecv(
        process, address, count, datatype, dest, tag,
        room.address, room.count, room.datatype, from.source, from.tag, comm.handle, status,
    )));
    status.map(Status::of)
}

#[track_caller]
fn probe(comm: &Comm<'_>, source: Option<usize>, tag: Option<i32>) -> Result<Status> {
    let call = comm.call("MPI_Probe");
    let Wanted { source, tag } = Wanted::new(call, source, tag)?;
    call.run(|process| written(|status| p2p::probe(process, source, tag, comm.handle, status))).map(Status::of)
}

#[track_caller]
fn iprobe(comm: &Comm<'_>, source: Option<usize>, tag: Option<i32>) -> Result<Option<Status>> {
    let call = comm.call("MPI_Iprobe");
    let Wanted { source, tag } = Wanted::new(call, source, tag)?;
    Ok(call.run(|process| process.probe(source, tag, comm.handle, false))?.map(Status::of))
}

#[track_caller]
fn claim(comm: &Comm<'_>, source: Option<usize>, tag: Option<i32>) -> Result<(MessageHandle, Status)> {
    let call = comm.call("MPI_Mprobe");
    let Wanted { source, tag } = Wanted::new(call, source, tag)?;
    let claimed = call.run(|process| process.claim(source, tag, comm.handle, true))?;
    let (message, status) = claimed.expect("a blocking probe finds a message");
    Ok((message, Status::of(status)))
}

#[track_caller]
fn receive_claimed(comm: &Comm<'_>, mut message: MessageHandle, buffer: Output<'_>) -> Result<Status> {
    let (call, Output { address, count, datatype, .. }) = (comm.call("MPI_Mrecv"), buffer);
    call.run(|process| written(|status| p2p::mrecv(process, address, count, datatype, &mut message, status)))
        .map(Status::of)
}
