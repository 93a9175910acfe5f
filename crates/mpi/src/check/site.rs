//! Where in the program a call was made.

use std::cell::Cell;
use std::fmt;

thread_local! {
    static CALL: Cell<&'static str> = const { Cell::new("") };
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub call: &'static str,
}

pub(super) fn enter(call: &'static str) {
    CALL.set(call);
}

impl Site {
    /// Of the call that this thread has entered last, which after a callback may be one that the callback has made.
    #[cold]
    #[inline(never)]
    pub fn here() -> Self {
        Self { call: CALL.get() }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.call)
    }
}
