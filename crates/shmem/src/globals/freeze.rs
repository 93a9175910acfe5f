//! Holding up the program's other threads if they write to a variable while it moves.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::time::Duration;
use std::{mem, ptr, thread};

const PAUSE: Duration = Duration::from_micros(100);

static START: AtomicUsize = AtomicUsize::new(0);
static END: AtomicUsize = AtomicUsize::new(0);
static IS_FROZEN: AtomicBool = AtomicBool::new(false);
static PREVIOUS: AtomicPtr<libc::sigaction> = AtomicPtr::new(ptr::null_mut());

/// Runs `replace` with the pages read-only. A thread that writes to them waits in a signal handler, and tries again.
///
/// # Safety
/// `replace` does not write to the pages, and leaves them with their contents.
pub(super) unsafe fn while_frozen<R>(pages: &Range<usize>, protection: c_int, replace: impl FnOnce() -> R) -> R {
    if tutti_sys::thread::program_threads() == Some(1) {
        return replace();
    }
    START.store(pages.start, SeqCst);
    END.store(pages.end, SeqCst);
    IS_FROZEN.store(true, SeqCst);
    // SAFETY: the handler touches only statics, and the pages get their protection back.
    unsafe {
        install_handler();
        libc::mprotect(pages.start as _, pages.len(), protection & !libc::PROT_WRITE);
        let result = replace();
        libc::mprotect(pages.start as _, pages.len(), protection);
        IS_FROZEN.store(false, SeqCst);
        result
    }
}

/// It stays, since a thread that has faulted may get its signal at any later time.
unsafe fn install_handler() {
    // SAFETY: zeros are a valid action, and the previous one is kept for good.
    unsafe {
        let (mut ours, mut previous) = (mem::zeroed::<libc::sigaction>(), mem::zeroed::<libc::sigaction>());
        ours.sa_sigaction = on_fault as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, ptr::null(), &mut previous);
        if previous.sa_sigaction != ours.sa_sigaction {
            PREVIOUS.store(Box::into_raw(Box::new(previous)), SeqCst);
            libc::sigaction(libc::SIGSEGV, &ours, ptr::null_mut());
        }
    }
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid description, and the previous action is never freed.
    unsafe {
        let is_fault = (*info).si_code > 0;
        if is_fault && (START.load(SeqCst)..END.load(SeqCst)).contains(&(*info).si_addr().addr()) && may_retry() {
            return;
        }
        let previous = &*PREVIOUS.load(SeqCst);
        let is_plain = matches!(previous.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN);
        if is_plain || previous.sa_flags & libc::SA_RESETHAND != 0 {
            // A fault repeats itself.
            libc::sigaction(signal, previous, ptr::null_mut());
            if !is_fault {
                libc::raise(signal);
            }
        } else if previous.sa_flags & libc::SA_SIGINFO != 0 {
            type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            mem::transmute::<usize, Handler>(previous.sa_sigaction)(signal, info, context);
        } else {
            mem::transmute::<usize, unsafe extern "C" fn(c_int)>(previous.sa_sigaction)(signal);
        }
    }
}

/// Waits for the thaw. Faults that keep coming after it have another cause, such as the program's own `mprotect`.
fn may_retry() -> bool {
    const MOST_LATE_FAULTS: usize = 4096;
    static LATE_FAULTS: AtomicUsize = AtomicUsize::new(0);
    let is_late = !IS_FROZEN.load(SeqCst);
    // SAFETY: `errno` is this thread's.
    let errno = unsafe { *libc::__errno_location() };
    while IS_FROZEN.load(SeqCst) {
        thread::sleep(PAUSE);
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    !is_late || LATE_FAULTS.fetch_add(1, SeqCst) < MOST_LATE_FAULTS
}
