//! Threads of the library's own, which the program must not notice.

use std::io;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{Builder, JoinHandle};

use crate::process::Status;

/// Each counts itself while it works, so this is never too high.
static OWN_THREADS: AtomicUsize = AtomicUsize::new(0);

/// How many threads the process has besides the library's own. It may count too many, but never too few.
pub fn program_threads() -> Option<usize> {
    let Status { state, threads, .. } = Status::own()?;
    // A first thread that has ended stays listed.
    threads.checked_sub(OWN_THREADS.load(SeqCst) + usize::from(state == 'Z'))
}

/// Leaves one thread out of that count for good, such as a test harness's, which only waits.
pub fn discount_bystander() {
    OWN_THREADS.fetch_add(1, SeqCst);
}

/// Starts a thread to which no signal is delivered, so that the program's handlers run on the program's threads.
pub fn spawn_without_signals(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    crate::fault::step("starting a thread")?;
    without_signals(|| {
        Builder::new().name(name.to_owned()).spawn(|| {
            OWN_THREADS.fetch_add(1, SeqCst);
            work();
            OWN_THREADS.fetch_sub(1, SeqCst);
        })
    })
}

/// Runs `work` with every signal blocked, which the threads that it starts inherit.
pub fn without_signals<R>(work: impl FnOnce() -> R) -> R {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = work();
    // SAFETY: `before` was written above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
}
