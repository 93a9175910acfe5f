//! Files that the ranks of a communicator open together.
//!
//! A view turns an access into a region of the file. One rank moves a region directly; ranks whose regions interleave
//! move them in two phases. Every collective call ends in an agreement, so that a failure on one rank is one on all.

mod access;
mod agreement;
mod collective;
mod control;
mod datarep;
mod hints;
mod job;
mod life;
mod mode;
mod nodes;
mod pattern;
mod payload;
mod shared;
mod system;
mod two_phase;
mod view;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tutti_engine::{Channel, Group};
use tutti_sys::file::Disk;
pub use tutti_sys::scatter::Direction;

pub use self::access::{Access, Place, Split};
pub use self::control::ViewArguments;
pub use self::datarep::{ConversionCallback, ExtentCallback};
use self::hints::Hints;
pub(crate) use self::life::{close, forget_settings};
use self::mode::Mode;
use self::nodes::Nodes;
use self::shared::Shared;
use self::view::View;
pub use crate::datatype::Data;
use crate::errhandler::{Errhandler, ErrorOwner, NullOwner, Owner, Slot};
use crate::error::Result;
use crate::handle::{FileHandle, Table, WindowHandle, kind};
use crate::info::Info;
use crate::process::Process;
use crate::session::Session;

pub struct State {
    pub(crate) table: Table<kind::File, Rc<File>>,
    /// `MPI_FILE_NULL`, whose handler new files inherit. It also gets the errors that are about no open file.
    null: Rc<NullOwner>,
    datareps: RefCell<Vec<Rc<datarep::Registered>>>,
}

pub struct File {
    handle: FileHandle,
    errhandler: Slot,
    pub session: Option<Rc<Session>>,
    channel: Rc<Channel>,
    nodes: Option<Nodes>,
    /// As the program gave it, without a prefix.
    name: PathBuf,
    /// Absolute, since the program may change its directory before it closes the file.
    to_delete: Option<PathBuf>,
    mode: Mode,
    /// `None` once it is closed. Accesses in flight keep their own reference.
    disk: RefCell<Option<Rc<Disk>>>,
    hints: Cell<Hints>,
    /// The hints about memory kinds, which are only reported back.
    memory_kinds: RefCell<Info>,
    view: RefCell<Rc<View>>,
    /// The individual pointer, in etypes.
    position: Cell<usize>,
    shared: Shared,
    is_atomic: Cell<bool>,
    /// The split collective that has begun, and the bytes that it has moved.
    split: Cell<Option<(Split, usize)>>,
}

impl Process {
    pub fn file(&self, handle: FileHandle) -> Result<Rc<File>> {
        self.files.table.get(handle)
    }
}

impl Default for State {
    fn default() -> Self {
        let null = NullOwner::new::<kind::File>(Slot::new(Errhandler::Return));
        Self { table: Table::default(), null, datareps: RefCell::default() }
    }
}

impl State {
    pub(crate) fn null(&self) -> Owner {
        self.null.clone()
    }

    /// Whether the window is a file's, and not the program's.
    pub(crate) fn owns(&self, window: WindowHandle) -> bool {
        let has_it = |file: &Rc<File>| file.shared.window_handle() == Some(window);
        self.table.handles().into_iter().any(|handle| self.table.with(handle, has_it).unwrap_or(false))
    }
}

impl File {
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn group(&self) -> &Group {
        self.channel.local()
    }

    pub fn access_mode(&self) -> i32 {
        self.mode.bits()
    }

    pub fn is_atomic(&self) -> bool {
        self.is_atomic.get()
    }

    fn view(&self) -> Rc<View> {
        self.view.borrow().clone()
    }

    fn disk(&self) -> Result<Rc<Disk>> {
        self.disk.borrow().clone().ok_or_else(|| self.handle.invalid())
    }

    /// Lets this node see what others have stored.
    fn refresh(&self, process: &Process) -> Result<()> {
        if self.nodes.is_some() {
            let disk = self.disk()?;
            let disk = &*disk;
            process.unlocked(|| disk.refresh());
        }
        Ok(())
    }

    /// Makes a slow system call. `action` goes on from "Cannot".
    fn on_disk<T>(&self, process: &Process, action: &str, call: impl FnOnce(&Disk) -> std::io::Result<T>) -> Result<T> {
        let disk = self.disk()?;
        system::call(process, action, &self.name, || call(&disk))
    }
}

impl ErrorOwner for File {
    fn errhandler(&self) -> &Slot {
        &self.errhandler
    }

    fn raw_handle(&self) -> u32 {
        self.handle.raw()
    }

    fn belongs_to(&self, session: Option<&Rc<Session>>) -> bool {
        self.session.as_ref().map(Rc::as_ptr) == session.map(Rc::as_ptr)
    }
}
