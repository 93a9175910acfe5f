//! Partitioned communication.
//!
//! Both sides count the requests that they have made for each rank and tag, which gives a pair its own context with no
//! handshake. Each run of ready partitions travels as two messages: a [`Label`], then the data.

mod receive;
mod send;

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tutti_datatype::{Buffer, Datatype};
use tutti_engine::{Envelope, Peer};

use crate::comm::Comm;
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, RequestHandle};
use crate::process::Process;
use crate::request::{COMPLETED, Operation, Stage};

const PARTITIONED: u64 = u64::from_be_bytes(*b"partitio");

/// A program's buffer, cut into equal partitions.
pub struct Partitions {
    address: *mut u8,
    datatype: Datatype,
    whole: Buffer,
    count: usize,
    /// The packed size of one partition.
    bytes_each: usize,
}

/// How many requests a communicator has had for each direction, rank and tag.
#[derive(Default)]
pub(crate) struct Pairings(RefCell<BTreeMap<(Side, i32, i32), u64>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Send,
    Receive,
}

/// The other request of a pair.
#[derive(Clone, Copy)]
struct Partner {
    peer: Peer,
    envelope: Envelope,
}

/// Says which of the sender's partitions the next message holds.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Label {
    first: usize,
    count: usize,
    partitions: usize,
    bytes_each: usize,
}

impl Process {
    /// # Safety
    /// The memory must stay valid while a request that is made from the result is active.
    pub unsafe fn partitions(
        &self,
        address: *mut u8,
        partitions: i32,
        count: i64,
        datatype: DatatypeHandle,
    ) -> Result<Partitions> {
        if partitions < 0 {
            return Err(Error::new(Class::Arg, format!("partitions is {partitions}; it must not be negative.")));
        }
        let datatype = self.datatype(datatype)?;
        let bytes_each = datatype.bytes(count)?;
        let elements = count.checked_mul(partitions.into()).ok_or_else(|| {
            Error::new(Class::Count, format!("{partitions} partitions of {count} elements exceed any buffer."))
        })?;
        // SAFETY: the caller vouches for the memory.
        let whole = unsafe { datatype.buffer(address, elements) }?;
        Ok(Partitions { address, datatype: datatype.map.clone(), whole, count: partitions as usize, bytes_each })
    }

    /// The operation behind `handle`, which must have come from `call`.
    fn partitioned<T: Operation>(&self, handle: RequestHandle, call: &str) -> Result<(Rc<T>, Stage)> {
        if handle == COMPLETED {
            return Err(Error::new(Class::Request, format!("The request does not come from {call}.")));
        }
        self.requests.with(handle, |entry| {
            let operation = entry.operation().and_then(|operation| (operation as Rc<dyn Any>).downcast().ok());
            Ok((operation.ok_or_else(|| entry.refusal(&format!("does not come from {call}")))?, entry.stage()))
        })?
    }
}

impl Partitions {
    fn index(&self, partition: i32) -> Result<usize> {
        usize::try_from(partition).ok().filter(|&index| index < self.count).ok_or_else(|| {
            let cause = format!("The partition is {partition}; the request has {}, counted from 0.", self.count);
            Error::new(Class::Arg, cause)
        })
    }

    /// The packed bytes `offset..offset + len`, unless they cut through an element of a scattered type.
    fn part(&self, offset: usize, len: usize) -> Option<Buffer> {
        assert!(offset + len <= self.whole.len());
        if let Some(first) = self.whole.contiguous() {
            // SAFETY: the range lies within `whole`.
            return Some(unsafe { Buffer::bytes(first.wrapping_add(offset), len) });
        }
        let size = self.datatype.size();
        (offset.is_multiple_of(size) && len.is_multiple_of(size)).then(|| {
            let address = self.address.wrapping_offset(((offset / size) as isize).wrapping_mul(self.datatype.extent()));
            // SAFETY: these elements are among those of `whole`.
            unsafe { Buffer::new(address, len / size, &self.datatype) }
        })
    }

    /// One `value` for each partition.
    fn table<T: Clone>(&self, value: T) -> Result<RefCell<Vec<T>>> {
        let mut table = Vec::new();
        table.try_reserve_exact(self.count).map_err(|_| {
            Error::new(Class::NoMem, format!("There is no memory to keep track of {} partitions.", self.count))
        })?;
        table.resize(self.count, value);
        Ok(RefCell::new(table))
    }
}

impl Partner {
    /// `envelope` is that of an ordinary message between the two.
    fn next(comm: &Comm, side: Side, rank: i32, peer: Peer, envelope: Envelope) -> Self {
        let mut counts = comm.pairings.0.borrow_mut();
        let count = counts.entry((side, rank, envelope.tag)).or_default();
        *count += 1;
        Self { peer, envelope: Envelope { context: envelope.context.derive(PARTITIONED).derive(*count), ..envelope } }
    }
}

impl Label {
    /// # Safety
    /// The label must neither move nor be used until the transfer has ended.
    unsafe fn buffer(&mut self) -> Buffer {
        // SAFETY: the caller's promise, and any bytes are a label.
        unsafe { Buffer::bytes(std::ptr::from_mut(self).cast(), size_of::<Self>()) }
    }
}
