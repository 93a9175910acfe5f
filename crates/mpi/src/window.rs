//! One-sided communication.

use std::rc::Rc;

use crate::attribute::Attributes;
use crate::errhandler::{ErrorOwner, Slot};
use crate::error::Result;
use crate::handle::{Table, WindowHandle, kind};
use crate::process::Process;
use crate::session::Session;

#[derive(Default)]
pub struct State {
    table: Table<kind::Window, Rc<Window>>,
}

pub struct Window {
    pub handle: WindowHandle,
    pub errhandler: Slot,
    pub attributes: Attributes,
    session: Option<Rc<Session>>,
}

impl Process {
    #[inline]
    pub fn window(&self, handle: WindowHandle) -> Result<Rc<Window>> {
        self.windows.table.get(handle)
    }
}

impl ErrorOwner for Window {
    fn errhandler(&self) -> &Slot {
        &self.errhandler
    }

    fn raw_handle(&self) -> u32 {
        self.handle.raw()
    }
}

/// Closes the windows that `session`, or the world model, has left open.
pub fn close(process: &Process, session: Option<&Rc<Session>>) -> Result<()> {
    for handle in process.windows.table.handles() {
        if process.window(handle)?.session.as_ref().map(Rc::as_ptr) == session.map(Rc::as_ptr) {
            process.windows.table.remove(handle)?;
        }
    }
    Ok(())
}
