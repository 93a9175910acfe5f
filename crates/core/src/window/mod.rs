//! One-sided communication.
//!
//! The members of a window on one node map one piece of shared memory, its board, which holds all synchronisation state
//! and the data of allocated windows. The origin carries out each operation in full before the call returns, so a target
//! never has to call MPI, and the memory model is the unified one.
//!
//! A window that spans nodes has a board on each. It reaches other nodes through the engine's remote memory, which also
//! carries all its synchronisation.

mod accumulate;
mod active;
mod agreement;
mod atomic;
mod board;
mod create;
mod epoch;
mod exposed;
mod far;
pub mod handover;
mod hints;
mod latch;
mod offer;
mod pace;
mod passive;
mod placement;
mod reach;
mod regions;
mod seating;
mod service;
mod short;
mod transfer;
mod wait;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use tutti_engine::remote::{Completion, LockKind};
use tutti_engine::{Engine, Group, Peer};

use self::atomic::Recipe;
use self::board::Board;
pub use self::epoch::Assertions;
use self::epoch::{Access, Epochs};
use self::far::Far;
pub use self::offer::Memory;
use self::reach::Reach;
use self::service::{Enrolment, Service};
pub use self::transfer::Remote;
use crate::attribute::Attributes;
pub use crate::datatype::Data as Local;
use crate::errhandler::{ErrorOwner, Slot};
use crate::error::{Class, Error, Result, fallible_step};
use crate::handle::{Table, WindowHandle, kind};
use crate::info::Info;
use crate::process::Process;
use crate::session::Session;

#[derive(Default)]
pub struct State {
    pub(crate) table: Table<kind::Window, Rc<Window>>,
    service: RefCell<Weak<Service>>,
}

pub struct Window {
    pub handle: WindowHandle,
    pub errhandler: Slot,
    pub attributes: Attributes,
    pub group: Group,
    pub session: Option<Rc<Session>>,
    name: RefCell<Vec<u8>>,
    hints: RefCell<Info>,
    flavor: Flavor,
    rank: usize,
    engine: &'static Engine,
    board: Arc<Board>,
    targets: Box<[Target]>,
    /// The ranks that share the board, by their seats on it.
    neighbours: Box<[usize]>,
    far: Option<Box<Far>>,
    epochs: Epochs,
    last_recipe: Cell<Option<Recipe>>,
    has_unfenced_stores: Cell<bool>,
    /// What calls may still cost before the next round of progress.
    allowance: Cell<u32>,
    enrolment: RefCell<Option<Rc<Enrolment>>>,
    /// Attached regions of no bytes, which only `MPI_Win_detach` cares about.
    empty_regions: RefCell<Vec<usize>>,
}

/// How a window was made, with the standard ABI's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
enum Flavor {
    Create = 311,
    Allocate = 312,
    Dynamic = 313,
    Shared = 314,
}

/// One member's part of a window, as this process sees it.
struct Target {
    part: Part,
    reach: Reach,
    access: Cell<Access>,
    rank: usize,
    /// Its place on its node's board. Within one node, that is its rank.
    seat: usize,
    peer: Peer,
}

/// The memory that one member exposes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub address: usize,
    pub size: usize,
    pub displacement_unit: usize,
}

impl Process {
    #[inline]
    pub fn window(&self, handle: WindowHandle) -> Result<Rc<Window>> {
        self.windows.table.get(handle)
    }

    pub fn window_name(&self, handle: WindowHandle) -> Result<Vec<u8>> {
        if handle.is_null() { Ok(b"MPI_WIN_NULL".to_vec()) } else { Ok(self.window(handle)?.name.borrow().clone()) }
    }

    /// Collective: no member's memory goes away while another may still use it.
    pub fn free_window(&self, handle: WindowHandle) -> Result<()> {
        let window = self.window(handle)?;
        window.require_no_epoch()?;
        window.attributes.clear(self, handle)?;
        let met = window.complete_and_meet().and(fallible_step("freeing a window"));
        window.retire(self);
        met.map_err(|error| error.raised_on(window))
    }
}

/// Closes the windows that `session`, or the world model, has left open.
pub fn close(process: &Process, session: Option<&Rc<Session>>) -> Result<()> {
    let mut outcome = Ok(());
    for handle in process.windows.table.handles() {
        // A delete callback may have freed it.
        let Ok(window) = process.window(handle) else { continue };
        if window.belongs_to(session) {
            outcome = outcome.and(window.attributes.discard(process, handle));
            window.discard(process);
        }
    }
    outcome
}

impl Window {
    /// Where this process's own part starts.
    pub fn base(&self) -> usize {
        self.targets[self.rank].part.address
    }

    pub fn set_name(&self, name: &[u8]) {
        self.name.replace(crate::name::kept(name));
    }

    /// The part of `rank` if loads and stores reach it, and otherwise an empty one. `None` asks for the first part
    /// that is not empty.
    pub fn shared_part(&self, rank: Option<i32>) -> Result<Part> {
        if self.flavor == Flavor::Dynamic {
            return Err(Error::new(Class::RmaFlavor, "A window from MPI_Win_create_dynamic has no shared memory."));
        }
        let visible = |target: &Target| {
            let is_visible =
                target.part.size > 0 && (matches!(target.reach, Reach::Mapped) || target.rank == self.rank);
            if is_visible { target.part } else { Part { address: 0, size: 0, ..target.part } }
        };
        match rank {
            Some(rank) => self.target(rank).map(visible),
            None => Ok(visible(self.targets.iter().find(|target| target.part.size > 0).unwrap_or(&self.targets[0]))),
        }
    }

    #[inline]
    fn target(&self, rank: i32) -> Result<&Target> {
        self.targets.get(rank as usize).ok_or_else(|| self.no_such_rank(rank))
    }

    #[cold]
    fn no_such_rank(&self, rank: i32) -> Error {
        let last = self.targets.len() - 1;
        Error::new(Class::Rank, format!("The target rank is {rank}; the window has ranks 0 to {last}."))
    }

    /// Frees the window without waiting for the other members.
    pub fn discard(&self, process: &Process) {
        // First, so that no operation is left to wait for.
        self.retire(process);
        let _ = self.release_all();
    }

    /// Requests may keep the object alive, but the program's memory must be left alone from now on.
    fn retire(&self, process: &Process) {
        self.enrolment.take();
        self.far.iter().for_each(|far| far.withdraw());
        drop(process.windows.table.remove(self.handle));
    }
}

impl ErrorOwner for Window {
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
