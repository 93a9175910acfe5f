//! The call that a thread of a Rust program is in. The runtime is linked into such a program, so its stack shows no
//! exported name, and no border between the two.

use std::cell::Cell;
use std::panic::Location;

thread_local! {
    static LATEST: Cell<Option<Caller>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub struct Caller {
    /// Such as `MPI_Send`.
    pub call: &'static str,
    pub line: &'static Location<'static>,
}

impl Caller {
    /// Reports name it until this thread's next call.
    #[inline(always)]
    pub fn announce(self) {
        LATEST.set(Some(self));
    }

    /// `None` in a program of another language.
    pub(crate) fn latest() -> Option<Self> {
        LATEST.get()
    }
}
