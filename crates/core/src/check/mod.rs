//! `mpiexec --check`: finds mistakes that otherwise corrupt data silently.
//!
//! A call that has something to check asks [`is_on`] once, and then leaves its usual path for a function of this module.

mod agreement;
pub mod collective;
mod ending;
mod fingerprint;
mod flight;
mod memory;
pub mod p2p;
pub mod plans;
mod report;
mod site;

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_params::Params;

pub(crate) use self::agreement::channel;
pub(crate) use self::ending::{end_receives, finalize, report_leaks};
pub(crate) use self::site::Site;
use crate::errhandler::Subject;
use crate::error::Result;
use crate::handle::RequestHandle;
use crate::process::Process;
use crate::request::Entry;

/// Changes only under the lock, while MPI is closed.
static IS_ON: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub(crate) struct State {
    reports_leaks: Cell<bool>,
    synchronises: Cell<bool>,
    flights: flight::Flights,
    memory: memory::Ledger,
    findings: report::Findings,
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// How much of a point-to-point message of `len` bytes is the program's.
#[inline(always)]
pub(crate) fn without_header(len: usize) -> usize {
    if is_on() { len.saturating_sub(fingerprint::HEADER) } else { len }
}

/// Whether standard sends wait for their receives.
pub(crate) fn synchronises(process: &Process) -> bool {
    is_on() && process.check.synchronises.get()
}

/// Keeps `work` off its caller's path.
#[cold]
#[inline(never)]
pub fn aside<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Follows the first open.
pub(crate) fn open(process: &Process, params: &Params) {
    IS_ON.store(params.check, Relaxed);
    process.check.reports_leaks.set(params.check_leaks);
    process.check.synchronises.set(params.check_buffering);
    if params.check {
        process.watch_calls();
    }
}

/// Ends the last close.
pub(crate) fn close(process: &Process) {
    IS_ON.store(false, Relaxed);
    process.check.memory.clear();
}

pub(crate) fn before(process: &Process, call: &'static str, subject: Subject) {
    site::enter(call);
    if let Subject::Comm(comm) = subject {
        collective::before(process, call, comm);
    }
}

/// The program has learnt that the request is complete, so its buffers are the program's again.
#[cold]
#[inline(never)]
pub(crate) fn completed(process: &Process, request: RequestHandle) {
    process.check.memory.give_back(process, request);
}

/// A wait or test has completed the request.
#[cold]
#[inline(never)]
pub(crate) fn concluded(process: &Process, request: RequestHandle, is_persistent: bool) {
    completed(process, request);
    if !is_persistent {
        freed(process, request);
    }
}

/// The handle is going.
#[cold]
#[inline(never)]
pub(crate) fn freed(process: &Process, request: RequestHandle) {
    process.check.memory.forget(request);
}

/// A persistent request has been started.
#[cold]
#[inline(never)]
pub(crate) fn started(process: &Process, request: RequestHandle) {
    process.check.memory.take(process, request);
}

impl Process {
    fn watch_request(&self, request: RequestHandle, site: Site, footprint: memory::Footprint) -> Result<()> {
        self.requests.with_mut(request, Entry::watch)?;
        self.check.memory.open(request, site, footprint);
        Ok(())
    }
}
