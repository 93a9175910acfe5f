//! What several tests use.

use std::env;
use std::fmt::Debug;

use tutti_mpi::{Comm, Datatype, ErrorKind, Result};

/// More elements than any message that is sent before its receive is posted.
pub const LARGE: usize = 100_000;

/// Has padding wherever the compiler puts its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Datatype)]
pub struct Padded {
    pub small: u8,
    pub large: f64,
    pub pair: [i16; 2],
}

impl Padded {
    pub fn of(number: usize) -> Self {
        Self { small: number as u8, large: number as f64 / 2.0, pair: [number as i16, -1] }
    }
}

/// The ranks before and after this one in a ring.
pub fn neighbours(comm: &Comm) -> (usize, usize) {
    ((comm.rank() + comm.size() - 1) % comm.size(), (comm.rank() + 1) % comm.size())
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{:?}: {error}", error.kind());
}

fn is_rank() -> bool {
    env::var_os("TUTTITEST_CALL").is_some()
}

/// Sets a parameter for this test's ranks, and leaves the other tests alone.
pub fn set_for_ranks(variable: &str, value: &str) {
    if is_rank() {
        // SAFETY: a rank runs one test, and the harness's thread only waits for it.
        unsafe { env::set_var(variable, value) };
    }
}
