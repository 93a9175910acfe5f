//! A UCX worker with its context, and the operations that it starts.

use std::ffi::c_uint;
use std::os::fd::{BorrowedFd, RawFd};
use std::{io, ptr, slice};

use tutti_sys::fault;
use tutti_sys::thread::without_signals;

use super::ffi::*;
use super::letter::{Head, Letter};
use super::loading::{self, hushed};
use super::signal::{Mailbox, Operation, Signal, on_arrival, on_broken, on_fetched, on_finished};

const HANDLER: c_uint = 0;

pub struct Worker {
    pub api: &'static Api,
    pub context: Handle,
    handle: Handle,
    events: RawFd,
    /// Operations whose end has not been read.
    unfinished: usize,
    mailbox: Box<Mailbox>,
}

// SAFETY: the worker is made in UCX's serialized mode, and its callbacks run only within calls to it.
unsafe impl Send for Worker {}

impl Worker {
    pub fn open(peers: usize) -> io::Result<Self> {
        let (api, none) = (loading::api()?, ptr::null_mut());
        let mut worker = Self { api, context: none, handle: none, events: -1, unfinished: 0, mailbox: Box::default() };
        // UCX starts a thread.
        without_signals(|| worker.set_up(peers)).map(|()| worker)
    }

    fn set_up(&mut self, peers: usize) -> io::Result<()> {
        let context = ContextParams {
            field_mask: UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
            features: UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64,
            estimated_num_eps: peers,
            ..Default::default()
        };
        let worker = WorkerParams {
            field_mask: UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_FLAGS,
            thread_mode: UCS_THREAD_MODE_SERIALIZED,
            flags: UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK,
            ..Default::default()
        };
        let handler = HandlerParams {
            field_mask: UCP_AM_HANDLER_PARAM_FIELD_ID
                | UCP_AM_HANDLER_PARAM_FIELD_FLAGS
                | UCP_AM_HANDLER_PARAM_FIELD_CB
                | UCP_AM_HANDLER_PARAM_FIELD_ARG,
            id: HANDLER,
            flags: UCP_AM_FLAG_WHOLE_MSG,
            cb: Some(on_arrival),
            arg: self.mailbox(),
        };
        let (api, (major, minor)) = (self.api, API_VERSION);
        // SAFETY: each call gets what the one before has made, and the mailbox outlives the worker.
        unsafe {
            fault::step("making a UCX context")?;
            let mut config = ptr::null_mut();
            api.check((api.ucp_config_read)(ptr::null(), ptr::null(), &mut config))?;
            // Ranks of the target's node use the CPU's atomics on the same words, and an adapter's may not see those.
            let mut status = (api.ucp_config_modify)(config, c"ATOMIC_MODE".as_ptr(), c"cpu".as_ptr());
            if status == UCS_OK && api.has_atomics() {
                // A configuration file must not make that untrue.
                status = (api.ucp_config_modify)(config, c"PROTO_ENABLE".as_ptr(), c"n".as_ptr());
            }
            if status == UCS_OK {
                status = (api.ucp_init_version)(major, minor, &context, config, &mut self.context);
            }
            (api.ucp_config_release)(config);
            api.check(status)?;
            fault::step("making a UCX worker")?;
            api.check((api.ucp_worker_create)(self.context, &worker, &mut self.handle))?;
            api.check((api.ucp_worker_set_am_recv_handler)(self.handle, &handler))?;
            api.check((api.ucp_worker_get_efd)(self.handle, &mut self.events))
        }
    }

    pub fn address(&self) -> io::Result<Vec<u8>> {
        let (mut address, mut len) = (ptr::null_mut(), 0);
        // SAFETY: the address is copied before it is given back.
        unsafe {
            self.api.check((self.api.ucp_worker_get_address)(self.handle, &mut address, &mut len))?;
            let copy = slice::from_raw_parts(address, len).to_vec();
            (self.api.ucp_worker_release_address)(self.handle, address);
            Ok(copy)
        }
    }

    /// # Safety
    /// `address` must be what another worker's `address` returned.
    pub unsafe fn connect(&mut self, address: &[u8]) -> io::Result<Handle> {
        fault::step("making a UCX endpoint")?;
        let params = EndpointParams {
            field_mask: UCP_EP_PARAM_FIELD_REMOTE_ADDRESS
                | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE
                | UCP_EP_PARAM_FIELD_ERR_HANDLER,
            address: address.as_ptr(),
            err_mode: UCP_ERR_HANDLING_MODE_PEER,
            err_handler: ErrorHandler(Some(on_broken), self.mailbox()),
            ..Default::default()
        };
        let mut endpoint = ptr::null_mut();
        // SAFETY: the caller vouches for the address, and the mailbox outlives the worker.
        let status = hushed(|| unsafe { (self.api.ucp_ep_create)(self.handle, &params, &mut endpoint) });
        self.api.check(status).map(|()| endpoint)
    }

    /// Finishes once the connection stands, and the earlier operations are done.
    ///
    /// # Safety
    /// The endpoint must be open.
    pub unsafe fn flush(&mut self, peer: u32, endpoint: Handle) {
        let flush = self.api.ucp_ep_flush_nbx;
        // SAFETY: the caller's promise.
        self.start(Operation::new(peer, None, Letter::default()), 0, |_, params| unsafe { flush(endpoint, params) });
    }

    /// Makes the endpoint's operations fail.
    ///
    /// # Safety
    /// The endpoint must be open, and is not afterwards.
    pub unsafe fn disconnect(&mut self, peer: u32, endpoint: Handle) {
        let close = self.api.ucp_ep_close_nbx;
        // SAFETY: the caller's promise.
        self.start(Operation::new(peer, None, Letter::default()), UCP_EP_CLOSE_FLAG_FORCE, |_, params| unsafe {
            close(endpoint, params)
        });
    }

    /// Sends the operation's letter, or else its head and, by rendezvous, `borrowed`.
    ///
    /// # Safety
    /// The endpoint must be open, and `borrowed` readable until the operation has finished.
    pub unsafe fn send(&mut self, endpoint: Handle, operation: Operation, borrowed: Option<(*const u8, usize)>) {
        let send = self.api.ucp_am_send_nbx;
        let flags = if borrowed.is_some() { UCP_AM_SEND_FLAG_RNDV } else { UCP_AM_SEND_FLAG_EAGER };
        self.start(operation, flags, |Letter { head, bytes }, params| {
            let (data, len) = borrowed.unwrap_or((bytes.as_ptr(), bytes.len()));
            // SAFETY: the letter stays with the operation, and the caller vouches for the rest.
            unsafe { send(endpoint, HANDLER, ptr::from_ref(head).cast(), size_of::<Head>(), data, len, params) }
        });
    }

    /// # Safety
    /// The descriptor must be unused, and `place` writable for its length until the operation has finished.
    pub unsafe fn fetch(&mut self, operation: Operation, descriptor: Handle, place: *mut u8, len: usize) {
        let (receive, worker) = (self.api.ucp_am_recv_data_nbx, self.handle);
        self.start(Operation { is_fetch: true, ..operation }, 0, |_, params| {
            params.cb = on_fetched as *const ();
            // SAFETY: the caller's promise.
            unsafe { receive(worker, descriptor, place, len, params) }
        });
    }

    /// The peer's send completes as if its data had been taken.
    ///
    /// # Safety
    /// The descriptor must be unused.
    pub unsafe fn decline(&mut self, descriptor: Handle) {
        // SAFETY: the caller's promise.
        hushed(|| unsafe { (self.api.ucp_am_data_release)(self.handle, descriptor) });
    }

    /// Whatever `call` returns, one [`Signal::Finished`] follows.
    fn start(
        &mut self,
        operation: Operation,
        flags: u32,
        call: impl FnOnce(&mut Letter, &mut RequestParams) -> Started,
    ) {
        if let Err((operation, status)) = self.try_start(operation, flags, call) {
            self.unfinished += 1;
            self.mailbox.borrow_mut().push_back(Signal::Finished { operation, request: ptr::null_mut(), status });
        }
    }

    /// The same, unless `call` fails at once.
    pub fn try_start(
        &mut self,
        operation: Operation,
        flags: u32,
        call: impl FnOnce(&mut Letter, &mut RequestParams) -> Started,
    ) -> Result<(), (Box<Operation>, Status)> {
        let operation = Box::into_raw(Box::new(Operation { mailbox: &*self.mailbox, ..operation }));
        let mut params = RequestParams {
            op_attr_mask: UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS,
            flags,
            cb: on_finished as *const (),
            user_data: operation.cast(),
            ..Default::default()
        };
        // SAFETY: the operation is UCX's until the callback, which UCX makes only if it returns a request.
        unsafe {
            match Status::try_from(hushed(|| call(&mut (*operation).letter, &mut params)) as isize) {
                Ok(UCS_OK) => on_finished(ptr::null_mut(), UCS_OK, operation.cast()),
                Ok(status @ UCS_ERR_LAST..UCS_OK) => return Err((Box::from_raw(operation), status)),
                _ => {}
            }
        }
        self.unfinished += 1;
        Ok(())
    }

    /// Returns whether anything has happened.
    pub fn progress(&mut self) -> bool {
        // SAFETY: the worker is open.
        hushed(|| unsafe { (self.api.ucp_worker_progress)(self.handle) }) != 0
    }

    pub fn next_signal(&mut self) -> Option<Signal> {
        let signal = self.mailbox.borrow_mut().pop_front()?;
        if let Signal::Finished { request, .. } = signal {
            self.unfinished -= 1;
            if !request.is_null() {
                // SAFETY: the request is complete, and this is the only signal that has it.
                unsafe { (self.api.ucp_request_free)(request) };
            }
        }
        Some(signal)
    }

    pub fn is_idle(&self) -> bool {
        self.unfinished == 0
    }

    /// A descriptor that becomes readable at the next event, or `None` if one is waiting already.
    pub fn arm(&mut self) -> Option<BorrowedFd<'_>> {
        // SAFETY: the worker is open, and owns the descriptor.
        unsafe {
            let is_busy = hushed(|| (self.api.ucp_worker_arm)(self.handle)) == UCS_ERR_BUSY;
            (!is_busy).then(|| BorrowedFd::borrow_raw(self.events))
        }
    }

    fn mailbox(&self) -> Handle {
        ptr::from_ref(&*self.mailbox).cast_mut().cast()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // SAFETY: each is null or open, and the worker goes before its context.
        hushed(|| unsafe {
            if !self.handle.is_null() {
                (self.api.ucp_worker_destroy)(self.handle);
            }
            if !self.context.is_null() {
                (self.api.ucp_cleanup)(self.context);
            }
        });
    }
}
