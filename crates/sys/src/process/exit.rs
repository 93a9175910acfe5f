//! How this process ends.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Once;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

/// Its second argument is null.
type ExitHandler = extern "C" fn(status: c_int, *mut c_void);

unsafe extern "C" {
    fn on_exit(handler: ExitHandler, argument: *mut c_void) -> c_int;
}

/// Has `exit` call `handler`, ahead of the handlers that were given earlier and of all libraries' destructors.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler takes no arguments. The call fails only for lack of memory.
    unsafe { libc::atexit(handler) };
}

/// The same for a handler that wants the status.
pub fn at_exit_with_status(handler: ExitHandler) {
    // SAFETY: the libraries that contain the handlers are never unloaded.
    unsafe { on_exit(handler, ptr::null_mut()) };
}

/// Turns a later `exit(0)` of this process, but not of a child that it forks, into `exit(1)`.
pub fn fail_at_exit() {
    static REGISTERED: Once = Once::new();
    static OWNER: AtomicI32 = AtomicI32::new(0);

    extern "C" fn overrule(status: c_int, _: *mut c_void) {
        if status as u8 == 0 && OWNER.load(SeqCst) == super::id() {
            // SAFETY: glibc lets a handler exit again, and then runs the remaining handlers.
            unsafe { libc::exit(1) }
        }
    }
    REGISTERED.call_once(|| {
        OWNER.store(super::id(), SeqCst);
        at_exit_with_status(overrule);
    });
}

/// Ends the process without running `atexit` handlers or destructors.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: the call takes no pointers.
    unsafe { libc::_exit(status) }
}

/// Has the kernel kill this process after `seconds`, whatever it does by then. A signal handler may call it.
pub fn die_within(seconds: u64) {
    // SAFETY: the structures are plain data that outlive the calls. Unlike their wrappers, these never allocate.
    unsafe {
        let (mut event, mut time): (libc::sigevent, libc::itimerspec) = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGKILL);
        time.it_value.tv_sec = seconds as libc::time_t;
        let mut timer: c_int = 0;
        if libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer) == 0 {
            libc::syscall(libc::SYS_timer_settime, timer, 0, &time, ptr::null_mut::<libc::itimerspec>());
        }
    }
}
