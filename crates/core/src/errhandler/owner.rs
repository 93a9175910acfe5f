//! The objects that errors are raised on.

use std::rc::Rc;

use super::Slot;
use crate::error::Result;
use crate::handle::{Handle, Kind, kind};
use crate::process::Process;
use crate::session::Session;

/// A communicator, window, file or session.
pub trait ErrorOwner {
    fn errhandler(&self) -> &Slot;
    /// What a user's handler is given. The object may have been freed since.
    fn raw_handle(&self) -> u32;
    /// Whether its requests end with `session` or, for `None`, with the world model.
    fn belongs_to(&self, _session: Option<&Rc<Session>>) -> bool {
        false
    }
}

pub type Owner = Rc<dyn ErrorOwner>;

/// Has a handler but no object, as when the call that was to make the object has failed.
pub(crate) struct NullOwner {
    errhandler: Slot,
    null: u32,
}

impl NullOwner {
    pub fn new<K: Kind>(errhandler: Slot) -> Rc<Self> {
        Rc::new(Self { errhandler, null: K::INFO.null })
    }
}

impl ErrorOwner for NullOwner {
    fn errhandler(&self) -> &Slot {
        &self.errhandler
    }

    fn raw_handle(&self) -> u32 {
        self.null
    }
}

/// A kind of object that has an error handler.
pub trait Handled: Kind {
    /// As in `MPI_Win_call_errhandler`.
    const PREFIX: &str;

    fn owner(process: &Process, object: Handle<Self>) -> Result<Owner>;
}

macro_rules! handled {
    ($($kind:ident: $prefix:literal, $find:ident;)*) => {$(
        impl Handled for kind::$kind {
            const PREFIX: &str = $prefix;

            fn owner(process: &Process, object: Handle<Self>) -> Result<Owner> {
                Ok(process.$find(object)?)
            }
        }
    )*};
}

handled! {
    Comm: "Comm", comm;
    Window: "Win", window;
    Session: "Session", session;
}

impl Handled for kind::File {
    const PREFIX: &str = "File";

    fn owner(process: &Process, file: Handle<Self>) -> Result<Owner> {
        Ok(if file.is_null() { process.files.null() } else { process.file(file)? })
    }
}
