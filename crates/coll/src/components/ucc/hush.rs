//! Keeps one harmless complaint of UCC's out of the program's output.
//!
//! A context that ends flushes its connections, and logs an error for each peer that has been quicker. Nothing is lost,
//! since the members of every team have met after their last request.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

const COMPLAINT: &[u8] = b"error during ucp ep close";
const STOP: c_int = 0;
const CONTINUE: c_int = 1;

/// `ucs_log_func_t` without its last parameter, the `va_list`.
type Handler = unsafe extern "C" fn(*const c_char, c_uint, *const c_char, c_int, *const c_void, *const c_char) -> c_int;

pub fn while_closing(close: impl FnOnce()) {
    // Recent versions of UCC have a copy of UCX's log, and older ones use the original.
    let Some((push, pop)) = log_of(c"libucc.so.1", "ucc").or_else(|| log_of(c"libucs.so.0", "ucs")) else {
        return close();
    };
    // SAFETY: the handler takes the log's arguments, and is the latest when it is popped.
    unsafe {
        push(filter);
        close();
        pop();
    }
}

fn log_of(library: &CStr, prefix: &str) -> Option<(unsafe extern "C" fn(Handler), unsafe extern "C" fn())> {
    let library = tutti_transport::ucx::load_tamely(library).ok()?;
    let (push, pop) = (format!("{prefix}_log_push_handler"), format!("{prefix}_log_pop_handler"));
    // SAFETY: these are the functions' types in `log_def.h`.
    unsafe { library.function(&push).ok().zip(library.function(&pop).ok()) }
}

unsafe extern "C" fn filter(
    _file: *const c_char,
    _line: c_uint,
    _function: *const c_char,
    _level: c_int,
    _component: *const c_void,
    format: *const c_char,
) -> c_int {
    // SAFETY: UCX passes the format of the message.
    if unsafe { CStr::from_ptr(format) }.to_bytes().starts_with(COMPLAINT) { STOP } else { CONTINUE }
}
