//! What the ranks of a file share: the shared pointer, and the lock of atomic mode. Both live in one window.

use std::cell::Cell;
use std::rc::Rc;

use tutti_datatype::{Basic, Operation};
use tutti_engine::Awaited;

use super::Direction;
use crate::comm::Comm;
use crate::error::Result;
use crate::handle::WindowHandle;
use crate::info::Info;
use crate::process::Process;
use crate::window::{Assertions, Completion, LockKind, Memory, Remote, Window};
use crate::{datatype, op};

/// An epoch on this rank's part is open for as long as the file is.
const POINTER_RANK: Option<i32> = Some(0);
/// The window's lock on this rank's part stands for the whole file.
const LOCK_RANK: Option<i32> = Some(1);

pub(super) struct Shared {
    /// A file of one rank needs none.
    window: Option<Rc<Window>>,
    pointer_if_alone: Cell<usize>,
    /// A process can take a window's lock only once, so its threads take turns first.
    is_taken: Cell<bool>,
}

impl Shared {
    /// Collective over `comm`.
    pub fn new(process: &Process, comm: &Comm) -> Result<Self> {
        let memory = Memory::Allocated { size: if comm.rank() == 0 { 8 } else { 0 }, displacement_unit: 1 };
        let window = (comm.size() > 1).then(|| process.create_window(comm, memory, &Info::default())).transpose()?;
        if let Some(window) = &window {
            window.lock(LockKind::Shared, POINTER_RANK, Assertions { no_check: true, ..Assertions::default() })?;
        }
        Ok(Self { window, pointer_if_alone: Cell::new(0), is_taken: Cell::new(false) })
    }

    /// Local.
    pub fn discard(&self, process: &Process) {
        self.window.iter().for_each(|window| window.discard(process));
    }

    pub fn window_handle(&self) -> Option<WindowHandle> {
        self.window.as_ref().map(|window| window.handle)
    }

    /// Gives the pointer's old value.
    pub fn advance(&self, process: &Process, etypes: usize) -> Result<usize> {
        match &self.window {
            Some(window) => update(process, window, Operation::Sum, etypes),
            None => Ok(self.pointer_if_alone.replace(self.pointer_if_alone.get().wrapping_add(etypes))),
        }
    }

    /// Gives the pointer's old value.
    pub fn replace(&self, process: &Process, position: usize) -> Result<usize> {
        match &self.window {
            Some(window) => update(process, window, Operation::Replace, position),
            None => Ok(self.pointer_if_alone.replace(position)),
        }
    }

    /// Runs `access` while no other rank or thread writes. Never call this from a task: it might run inside this wait.
    pub fn atomically<T>(
        &self,
        process: &Process,
        direction: Direction,
        access: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let engine = process.engine();
        while self.is_taken.replace(true) {
            engine.wait_on(|| Awaited::Outside("another thread's access to a file"), || !self.is_taken.get())?;
        }
        let kind = if direction == Direction::Read { LockKind::Shared } else { LockKind::Exclusive };
        let result = match &self.window {
            Some(window) => window.lock(kind, LOCK_RANK, Assertions::default()).and_then(|()| {
                let result = access();
                window.unlock(LOCK_RANK).and(result)
            }),
            None => access(),
        };
        self.is_taken.set(false);
        engine.wake(engine.me());
        result
    }
}

fn update(process: &Process, window: &Window, operation: Operation, mut operand: usize) -> Result<usize> {
    let remote = Remote { rank: POINTER_RANK, displacement: 0, count: 1, datatype: datatype::handle_of(Basic::Uint64) };
    let mut before = 0usize;
    // SAFETY: both addresses hold one element until the flush has completed the operation.
    unsafe {
        let addresses = ((&raw mut operand).cast(), (&raw mut before).cast());
        window.fetch_and_op(process, addresses, remote, op::handle_of(operation))?;
    }
    window.flush(POINTER_RANK, Completion::Local)?;
    Ok(before)
}
