//! The operations of one scope that have not ended. Dropping it ends them.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;
use tutti_capi::request;
use tutti_core::errhandler::Subject;
use tutti_core::handle::RequestHandle;
use tutti_core::process::Process;
use tutti_core::request::COMPLETED;

use crate::call::{Call, CoreResult, Line};
use crate::{Result, status};

/// An operation that may still use its buffers.
#[derive(Clone, Copy)]
pub struct Pending {
    pub(super) handle: RequestHandle,
    is_cancellable: bool,
}

/// `None` for an operation that was complete at its start.
pub(super) type Row = Option<u32>;

pub(super) struct Ledger {
    entries: RefCell<SmallVec<[Entry; 8]>>,
    /// Vacant rows form a list, so that a scope around a long loop stays small.
    first_vacant: Cell<Row>,
    open: Cell<usize>,
    scope_line: Line,
}

#[derive(Clone, Copy)]
enum Entry {
    Open(Pending),
    Vacant { next: Row },
}

impl Pending {
    /// A send or a receive.
    #[inline(always)]
    pub fn cancellable(handle: RequestHandle) -> Self {
        Self { handle, is_cancellable: true }
    }

    /// A collective or an access to a window. Peers may be using its buffers, so it must run to its end.
    #[inline(always)]
    pub fn binding(handle: RequestHandle) -> Self {
        Self { handle, is_cancellable: false }
    }

    pub(super) fn cancel(self, process: &Process) -> CoreResult<()> {
        if self.is_cancellable { request::cancel(process, self.handle) } else { Ok(()) }
    }
}

impl Ledger {
    #[inline(always)]
    pub fn new(scope_line: Line) -> Self {
        Self { entries: RefCell::default(), first_vacant: Cell::new(None), open: Cell::new(0), scope_line }
    }

    #[inline]
    pub fn enter(&self, pending: Pending) -> Row {
        if pending.handle == COMPLETED {
            return None;
        }
        self.open.update(|open| open + 1);
        let mut entries = self.entries.borrow_mut();
        let Some(row) = self.first_vacant.get() else {
            entries.push(Entry::Open(pending));
            return Some(entries.len() as u32 - 1);
        };
        if let Entry::Vacant { next } = std::mem::replace(&mut entries[row as usize], Entry::Open(pending)) {
            self.first_vacant.set(next);
        }
        Some(row)
    }

    #[inline]
    pub fn strike(&self, row: Row) {
        if let Some(index) = row {
            self.entries.borrow_mut()[index as usize] = Entry::Vacant { next: self.first_vacant.replace(row) };
            self.open.update(|open| open - 1);
        }
    }

    /// Stops at the first failure, since the other operations may depend on what the program does about that.
    pub fn wait_all(&self) -> Result<()> {
        if self.open.get() == 0 {
            return Ok(());
        }
        self.call().run(|process| self.wait_each(process))
    }

    /// Leaves no operation running, whatever fails.
    #[cold]
    fn cancel_all(&self) {
        // The scope is passing on a panic or an earlier error, so these go untold.
        let _ = self.call().run(|process| {
            for entry in self.entries.borrow().iter() {
                if let Entry::Open(pending) = entry {
                    let _ = pending.cancel(process);
                }
            }
            while self.wait_each(process).is_err() {}
            Ok(())
        });
    }

    /// Only for the end of the scope: the rows are not used again.
    #[inline(always)]
    fn wait_each(&self, process: &Process) -> CoreResult<()> {
        for entry in self.entries.borrow_mut().iter_mut() {
            if let Entry::Open(Pending { mut handle, .. }) = std::mem::replace(entry, Entry::Vacant { next: None }) {
                self.open.update(|open| open - 1);
                request::wait(process, &mut handle, status::ignored())?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn call(&self) -> Call {
        Call::at(self.scope_line, "MPI_Waitall", Subject::None)
    }
}

impl Drop for Ledger {
    #[inline]
    fn drop(&mut self) {
        if self.open.get() > 0 {
            self.cancel_all();
        }
    }
}
