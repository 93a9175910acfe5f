//! Sessions: independent uses of MPI within one process.

use std::rc::Rc;

use crate::errhandler::{ErrorOwner, Slot};
use crate::error::Result;
use crate::handle::{SessionHandle, Table, kind};
use crate::info::Info;
use crate::process::Process;
use crate::runtime::Runtime;

pub struct Session {
    pub handle: SessionHandle,
    pub errhandler: Slot,
    pub info: Info,
    pub runtime: Rc<Runtime>,
}

impl ErrorOwner for Session {
    fn errhandler(&self) -> &Slot {
        &self.errhandler
    }

    fn raw_handle(&self) -> u32 {
        self.handle.raw()
    }
}

pub type State = Table<kind::Session, Rc<Session>>;

impl Process {
    pub fn session(&self, handle: SessionHandle) -> Result<Rc<Session>> {
        self.sessions.get(handle)
    }
}
