//! What needs no session.

use std::io::{self, Write};

use tutti_core::runtime::link;

/// Ends every rank of the job at once, and makes `code` the launcher's exit status. No destructor runs.
pub fn abort(code: i32) -> ! {
    // A closed output must not keep the job alive.
    let _ = io::stdout().flush();
    link::abort(code)
}

/// Seconds since a fixed moment, as `MPI_Wtime` gives them. Under `tutti sim` they are simulated.
#[inline]
pub fn wtime() -> f64 {
    tutti_sys::clock::wtime()
}

/// The name of this rank's host. Under `tutti sim` it is the simulated one, once a session has been opened.
pub fn processor_name() -> String {
    link::processor_name()
}
