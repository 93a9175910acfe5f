//! Overruling the status with which a program means to exit.

use std::ffi::{c_int, c_void};
use std::sync::Once;

unsafe extern "C" {
    fn on_exit(handler: unsafe extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Turns a later `exit(0)` of this process, but not of a child that it forks, into `exit(1)`.
pub fn fail_at_exit() {
    static REGISTERED: Once = Once::new();
    let owner = std::ptr::without_provenance_mut(std::process::id() as usize);
    // SAFETY: the libraries that contain the handler are never unloaded.
    REGISTERED.call_once(|| _ = unsafe { on_exit(overrule, owner) });
}

unsafe extern "C" fn overrule(status: c_int, owner: *mut c_void) {
    if status as u8 == 0 && owner.addr() == std::process::id() as usize {
        // SAFETY: glibc lets a handler exit again, and then runs the remaining handlers.
        unsafe { libc::exit(1) }
    }
}
