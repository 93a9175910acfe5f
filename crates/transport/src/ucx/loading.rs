//! Loading UCX, or a library that needs it, without letting it take over the process.

use std::env;
use std::ffi::CStr;
use std::io;

use tutti_sys::library::Library;
use tutti_sys::thread::without_signals;

/// UCX reads these once, as it is loaded. Left alone it takes five signals, and logs to the program's output.
const TAMING: [(&str, &str); 3] = [("UCX_ERROR_SIGNALS", ""), ("UCX_DEBUG_SIGNO", "0"), ("UCX_LOG_FILE", "stderr")];

/// What the user has set stays in force, and the environment is left as it was.
pub fn load_tamely(name: &CStr) -> io::Result<Library> {
    let unset: Vec<_> = TAMING.into_iter().filter(|(variable, _)| env::var_os(variable).is_none()).collect();
    // SAFETY: this races only with a C thread that reads the environment at this moment. UCX offers no other way,
    // and every MPI's initialization does the same.
    unset.iter().for_each(|(variable, value)| unsafe { env::set_var(variable, value) });
    let library = without_signals(|| Library::open(name));
    // SAFETY: as above.
    unset.iter().for_each(|(variable, _)| unsafe { env::remove_var(variable) });
    library
}
