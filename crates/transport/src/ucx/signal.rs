//! UCX's callbacks. They only leave signals, which are read after UCX has returned.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::{ptr, slice};

use super::ffi::{ArrivalParams, Handle, Status, UCP_AM_RECV_ATTR_FLAG_RNDV, UCS_INPROGRESS, UCS_OK};
use super::letter::{Head, Letter};

pub type Mailbox = RefCell<VecDeque<Signal>>;

pub enum Signal {
    Letter(Letter),
    /// The peer has data ready. It must be passed to `fetch` or `decline`.
    Rendezvous {
        head: Head,
        descriptor: Handle,
        len: usize,
    },
    Finished {
        operation: Box<Operation>,
        request: Handle,
        status: Status,
    },
    Broken {
        endpoint: Handle,
        status: Status,
    },
}

/// What must stay in place while UCX works.
pub struct Operation {
    pub peer: u32,
    /// Names the memory that it borrows, if its end is to be reported.
    pub token: Option<u64>,
    pub is_fetch: bool,
    /// Where the first bytes of the letter's words go in the end.
    pub result: Option<(*mut u8, usize)>,
    pub letter: Letter,
    pub mailbox: *const Mailbox,
}

impl Operation {
    pub fn new(peer: u32, token: Option<u64>, letter: Letter) -> Self {
        Self { peer, token, is_fetch: false, result: None, letter, mailbox: ptr::null() }
    }
}

unsafe fn leave(mailbox: *const c_void, signal: Signal) {
    // SAFETY: UCX passes back the worker's mailbox, which is not borrowed while UCX is being called.
    unsafe { &*mailbox.cast::<Mailbox>() }.borrow_mut().push_back(signal);
}

pub unsafe extern "C" fn on_arrival(
    mailbox: Handle,
    head: *const c_void,
    head_len: usize,
    data: Handle,
    len: usize,
    params: *const ArrivalParams,
) -> Status {
    if head_len != size_of::<Head>() {
        return UCS_OK;
    }
    // SAFETY: UCX vouches for the pointers and lengths, and any bytes are a valid head.
    unsafe {
        let head = head.cast::<Head>().read_unaligned();
        if (*params).recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV != 0 {
            leave(mailbox, Signal::Rendezvous { head, descriptor: data, len });
            return UCS_INPROGRESS;
        }
        let bytes = if len == 0 { Vec::new() } else { slice::from_raw_parts(data.cast(), len).to_vec() };
        leave(mailbox, Signal::Letter(Letter { head, bytes }));
    }
    UCS_OK
}

pub unsafe extern "C" fn on_finished(request: Handle, status: Status, operation: Handle) {
    // SAFETY: this is the box that the worker has given away, and it comes back once.
    unsafe {
        let operation = Box::from_raw(operation.cast::<Operation>());
        leave(operation.mailbox.cast(), Signal::Finished { operation, request, status });
    }
}

pub unsafe extern "C" fn on_fetched(request: Handle, status: Status, _len: usize, operation: Handle) {
    // SAFETY: the same as there.
    unsafe { on_finished(request, status, operation) }
}

pub unsafe extern "C" fn on_broken(mailbox: Handle, endpoint: Handle, status: Status) {
    // SAFETY: the same as there.
    unsafe { leave(mailbox, Signal::Broken { endpoint, status }) }
}
