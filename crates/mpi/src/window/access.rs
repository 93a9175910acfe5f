//! Reading and writing the parts of other ranks.

use std::slice::{from_mut, from_ref};

use tutti_capi::window;
use tutti_core::handle::{OpHandle, RequestHandle, WindowHandle};
use tutti_core::process::Process;

use super::{Handle, Window};
use crate::call::{Call, CoreResult, output};
use crate::datatype::{Input, Output};
use crate::request::{Loan, Pending};
use crate::{Datatype, Integer, Number, Op, Request, Result, Scope, short};

/// # Accesses
/// Each names a target `rank`, and an `offset` in elements into its part. A call returns when it has done with its
/// slice. A write is sure to have reached the target only after the next fence, flush or unlock.
impl<T: Datatype> Window<'_, T> {
    /// Writes `data` to the target.
    #[inline]
    #[track_caller]
    pub fn put(&self, data: &[T], rank: usize, offset: usize) -> Result<()> {
        if short::put(self.handle.raw, data, rank, offset).is_some() {
            return Ok(());
        }
        put(&self.handle, self.unit.input(data), rank, offset)
    }

    /// Fills `buffer` from the target.
    #[inline]
    #[track_caller]
    pub fn get(&self, buffer: &mut [T], rank: usize, offset: usize) -> Result<()> {
        if short::get(self.handle.raw, buffer, rank, offset).is_some() {
            return Ok(());
        }
        get(&self.handle, self.unit.output(buffer), rank, offset)
    }

    /// Starts a [`put`](Window::put), so that several to other nodes can overlap.
    #[track_caller]
    pub fn rput<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        data: &'scope [T],
        rank: usize,
        offset: usize,
    ) -> Result<Request<'scope>> {
        Ok(Request::new(scope, Pending::binding(rput(&self.handle, self.unit.input(data), rank, offset)?)))
    }

    /// Starts a [`get`](Window::get), so that several from other nodes can overlap.
    #[track_caller]
    pub fn rget<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        buffer: &'scope mut [T],
        rank: usize,
        offset: usize,
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        let (loan, buffer) = Loan::new(self.unit, buffer);
        Ok(loan.alone(scope, Pending::binding(rget(&self.handle, buffer, rank, offset)?)))
    }
}

/// # Atomic accesses
/// These are atomic for each element with respect to each other, under shared locks too.
impl<T: Number> Window<'_, T> {
    /// Combines `data` into the target's elements.
    #[track_caller]
    pub fn accumulate(&self, data: &[T], op: Op<T>, rank: usize, offset: usize) -> Result<()> {
        accumulate(&self.handle, self.unit.input(data), op.handle(), rank, offset)
    }

    /// Combines `value` into one element, and gives what that was before.
    #[inline]
    #[track_caller]
    pub fn fetch_and_op(&self, value: T, op: Op<T>, rank: usize, offset: usize) -> Result<T> {
        if let Some(before) = short::fetch_and_op(self.handle.raw, value, op, rank, offset) {
            return Ok(before);
        }
        let mut before = value;
        let (value, result) = (self.unit.input(from_ref(&value)), self.unit.output(from_mut(&mut before)));
        fetch_and_op(&self.handle, (value, result), op.handle(), rank, offset)?;
        Ok(before)
    }

    /// Sets one element to `new` if it equals `expected`, and gives what it was before.
    #[track_caller]
    pub fn compare_and_swap(&self, expected: T, new: T, rank: usize, offset: usize) -> Result<T>
    where
        T: Integer,
    {
        let (mut before, values) = (expected, [&expected, &new].map(|value| self.unit.input(from_ref(value))));
        compare_and_swap(&self.handle, values, self.unit.output(from_mut(&mut before)), rank, offset)?;
        Ok(before)
    }
}

/// Where an access goes, as the runtime takes it.
#[derive(Clone, Copy)]
struct Target {
    win: WindowHandle,
    rank: i32,
    at: i64,
}

impl Target {
    #[inline(always)]
    fn new(call: Call, window: &Handle, rank: usize, offset: usize) -> Result<Self> {
        // An offset that turns negative is refused.
        Ok(Self { win: window.raw, rank: call.int("target rank", rank)?, at: offset as i64 })
    }

    /// An access to another node goes on using its buffers after it has `started`. This waits until it no longer does.
    #[inline(always)]
    fn finish(self, process: &Process, started: CoreResult<()>) -> CoreResult<()> {
        started.and_then(|()| process.window(self.win)?.complete_locally(self.rank))
    }

    /// An access may have begun and then got no request, which leaves no scope to wait for it.
    fn track(self, process: &Process, started: CoreResult<RequestHandle>) -> CoreResult<RequestHandle> {
        started.inspect_err(|_| _ = self.finish(process, Ok(())))
    }
}

#[track_caller]
fn put(window: &Handle, data: Input<'_>, rank: usize, offset: usize) -> Result<()> {
    let (call, Input { address, count, datatype, .. }) = (window.call("MPI_Put"), data);
    let target @ Target { win, rank, at } = Target::new(call, window, rank, offset)?;
    call.run(|process| {
        // SAFETY: the slice is borrowed until the access is finished.
        let started = unsafe { window::put(process, address, count, datatype, rank, at, count, datatype, win) };
        target.finish(process, started)
    })
}

#[track_caller]
fn get(window: &Handle, buffer: Output<'_>, rank: usize, offset: usize) -> Result<()> {
    let (call, Output { address, count, datatype, .. }) = (window.call("MPI_Get"), buffer);
    let target @ Target { win, rank, at } = Target::new(call, window, rank, offset)?;
    call.run(|process| {
        // SAFETY: the slice is borrowed until the access is finished.
        let started = unsafe { window::get(process, address, count, datatype, rank, at, count, datatype, win) };
        target.finish(process, started)
    })
}

#[track_caller]
fn rput(window: &Handle, data: Input<'_>, rank: usize, offset: usize) -> Result<RequestHandle> {
    let (call, Input { address, count, datatype, .. }) = (window.call("MPI_Rput"), data);
    let target @ Target { win, rank, at } = Target::new(call, window, rank, offset)?;
    call.run(|process| {
        // SAFETY: the slice is borrowed for the scope, which waits for the request.
        let started = output(|new| unsafe {
            window::rput(process, address, count, datatype, rank, at, count, datatype, win, new)
        });
        target.track(process, started)
    })
}

#[track_caller]
fn rget(window: &Handle, buffer: Output<'_>, rank: usize, offset: usize) -> Result<RequestHandle> {
    let (call, Output { address, count, datatype, .. }) = (window.call("MPI_Rget"), buffer);
    let target @ Target { win, rank, at } = Target::new(call, window, rank, offset)?;
    call.run(|process| {
        // SAFETY: the slice is borrowed for the scope, which waits for the request.
        let started = output(|new| unsafe {
            window::rget(process, address, count, datatype, rank, at, count, datatype, win, new)
        });
        target.track(process, started)
    })
}

#[track_caller]
fn accumulate(window: &Handle, data: Input<'_>, op: OpHandle, rank: usize, offset: usize) -> Result<()> {
    let (call, Input { address, count, datatype, .. }) = (window.call("MPI_Accumulate"), data);
    let target @ Target { win, rank, at } = Target::new(call, window, rank, offset)?;
    call.run(|process| {
        // SAFETY: the slice is borrowed until the access is finished.
        let started =
            unsafe { window::accumulate(process, address, count, datatype, rank, at, count, datatype, op, win) };
        target.finish(process, started)
    })
}

#[track_caller]
fn fetch_and_op(window: &Handle, one: (Input<'_>, Output<'_>), op: OpHandle, rank: usize, offset: usize) -> Result<()> {
    let (call, Input { address, datatype, .. }, result) = (window.call("MPI_Fetch_and_op"), one.0, one.1.address);
    let target @ Target { win, rank, at } = Target::new(call, window, rank, offset)?;
    call.run(|process| {
        // SAFETY: both values are borrowed until the access is finished.
        let started = unsafe { window::fetch_and_op(process, address, result, datatype, rank, at, op, win) };
        target.finish(process, started)
    })
}

#[track_caller]
fn compare_and_swap(
    window: &Handle,
    values: [Input<'_>; 2],
    old: Output<'_>,
    rank: usize,
    offset: usize,
) -> Result<()> {
    let (call, [expected, new]) = (window.call("MPI_Compare_and_swap"), values.map(|value| value.address));
    let target @ Target { win, rank, at } = Target::new(call, window, rank, offset)?;
    call.run(|process| {
        // SAFETY: all three values are borrowed until the access is finished.
        let started =
            unsafe { window::compare_and_swap(process, new, expected, old.address, old.datatype, rank, at, win) };
        target.finish(process, started)
    })
}
