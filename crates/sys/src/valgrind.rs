//! Whether valgrind is watching this process.

use std::os::unix::ffi::OsStrExt;

/// Memcheck does not see what other processes write into this one, and would call such data uninitialised.
pub fn is_checking_memory() -> bool {
    const LIBRARY: &[u8] = b"/vgpreload_memcheck-";
    std::env::var_os("LD_PRELOAD").is_some_and(|list| list.as_bytes().windows(LIBRARY.len()).any(|at| at == LIBRARY))
}
