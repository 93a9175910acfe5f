//! What Tutti's libraries call in place of libc's clock and sleep, which are virtual in a simulated rank.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use libc::{clockid_t, timespec};

static READ: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// # Safety
/// As for libc's.
pub unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    let known = READ.load(Relaxed);
    let read = if known.is_null() { find() } else { known };
    // SAFETY: both functions that `find` looks for have this type.
    unsafe {
        std::mem::transmute::<*mut c_void, unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int>(read)(clock, time)
    }
}

#[cold]
fn find() -> *mut c_void {
    // SAFETY: the names are C strings, and libc has the second. The first's absence is not left for `dlerror`.
    let read = unsafe {
        let past_preloaded = libc::dlsym(libc::RTLD_DEFAULT, c"tutti_real_clock_gettime".as_ptr());
        if past_preloaded.is_null() {
            libc::dlsym(libc::RTLD_DEFAULT, c"clock_gettime".as_ptr())
        } else {
            past_preloaded
        }
    };
    READ.store(read, Relaxed);
    read
}

/// # Safety
/// As for libc's.
pub unsafe extern "C" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> c_int {
    // SAFETY: the caller's promise.
    let result = unsafe { libc::syscall(libc::SYS_clock_nanosleep, clock, flags, time, left) };
    if result == 0 { 0 } else { std::io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL) }
}
