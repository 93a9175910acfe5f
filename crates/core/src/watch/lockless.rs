//! Where tools see OpenSHMEM's calls, which run without the lock. Nothing here may be used while it is held.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_engine::{Meter, Peer, Traffic};

use crate::errhandler::Subject;
use crate::process;

static IS_ON: AtomicBool = AtomicBool::new(false);

thread_local! {
    static LATEST_CALL: Cell<*const c_char> = const { Cell::new(c"an MPI call".as_ptr()) };
}

/// Whether a profile is being recorded, or the job is simulated. That is settled by the first open.
#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub(crate) fn turn_on() {
    IS_ON.store(true, Relaxed);
}

/// Is timed until it is dropped. A call that may be the first to open the runtime needs one also without [`is_on`].
pub struct Call(());

impl Call {
    #[cold]
    pub fn enter(name: &'static str) -> Self {
        let process = process::enter();
        super::enter(&process, name, Subject::None);
        Self(())
    }
}

impl Drop for Call {
    #[cold]
    fn drop(&mut self) {
        super::leave(&process::enter(), "");
    }
}

/// A put, get or atomic starts.
#[cold]
pub fn count_access(pe: u32, bytes: usize) {
    process::enter().profile.count_message(Traffic::OneSided, Peer(pe), bytes);
}

/// Names the call that this thread's next waits belong to. Its entry point may have left the stack by a tail call.
///
/// # Safety
/// `name` is a C string that lives as long as the process.
#[inline(always)]
pub unsafe fn name_waits(name: *const c_char) {
    LATEST_CALL.set(name);
}

pub(crate) fn name_of_waits() -> String {
    // SAFETY: the promise made to `name_waits`.
    unsafe { CStr::from_ptr(LATEST_CALL.get()) }.to_string_lossy().into_owned()
}
