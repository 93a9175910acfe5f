//! The one static that holds what spans runtimes, and the lock that guards it.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Deref;

use tutti_engine::Engine;
use tutti_sys::lock::{BiasedLock, Guard};

use crate::environment::Allocations;
use crate::error::Result;
use crate::error::codes::Codes;
use crate::profile::Profile;
use crate::runtime::{self, link};
use crate::{attribute, comm, datatype, errhandler, file, group, info, op, p2p, request, session, window};

/// Whoever has a reference to this holds the lock.
pub struct Process {
    pub comms: comm::State,
    pub groups: group::State,
    pub types: datatype::State,
    pub ops: op::State,
    pub p2p: p2p::State,
    pub requests: request::State,
    pub windows: window::State,
    pub files: file::State,
    pub sessions: session::State,
    pub infos: info::State,
    pub errhandlers: errhandler::State,
    pub keyvals: attribute::Keyvals,
    pub codes: Codes,
    pub tools: crate::tools::State,
    pub allocations: Allocations,
    pub(crate) comm_attributes: attribute::CommAttributes,
    pub(crate) freed_receives: request::FreedReceives,
    pub(crate) leaving_sends: request::LeavingSends,
    pub(crate) profile: Profile,
    pub(crate) check: crate::check::State,
    pub(crate) dynamic: crate::dynamic::State,
    pub(crate) team_lister: Cell<Option<crate::diagnosis::teams::TeamLister>>,
    pub(crate) lifecycle: runtime::State,
    pub(crate) engine: Cell<Option<&'static Engine>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unbuilt,
    Closed,
    Open,
    /// Open, and every call passes through [`crate::watch`].
    Watched,
}

struct Global {
    lock: BiasedLock,
    phase: Cell<Phase>,
    process: UnsafeCell<MaybeUninit<Process>>,
}

// SAFETY: `phase` and `process` are touched only by the holder of `lock`.
unsafe impl Sync for Global {}

static GLOBAL: Global = Global {
    lock: BiasedLock::new(),
    phase: Cell::new(Phase::Unbuilt),
    process: UnsafeCell::new(MaybeUninit::uninit()),
};

/// Holds the lock.
pub struct Entered {
    _guard: Guard<'static>,
}

/// Takes the lock, which is not reentrant.
#[inline(always)]
pub fn enter() -> Entered {
    let entered = Entered { _guard: GLOBAL.lock.lock() };
    if GLOBAL.phase.get() == Phase::Unbuilt {
        build();
    }
    entered
}

/// Runs `work` if MPI is open, no tool watches, and no other thread has ever entered. It must keep the lock.
#[inline(always)]
pub fn enter_alone<R>(work: impl FnOnce(&Process) -> Option<R>) -> Option<R> {
    let _guard = GLOBAL.lock.lock_as_favourite()?;
    if GLOBAL.phase.get() != Phase::Open || crate::check::is_on() {
        return None;
    }
    // SAFETY: the lock is held, and an open process has been built.
    work(unsafe { entered() })
}

/// `Process` has no `Default`, because [`Process::forever`] relies on there being no other.
#[cold]
#[inline(never)]
fn build() {
    let process = Process {
        comms: Default::default(),
        groups: Default::default(),
        types: Default::default(),
        ops: Default::default(),
        p2p: Default::default(),
        requests: Default::default(),
        windows: Default::default(),
        files: Default::default(),
        sessions: Default::default(),
        infos: Default::default(),
        errhandlers: Default::default(),
        keyvals: Default::default(),
        codes: Default::default(),
        tools: Default::default(),
        allocations: Default::default(),
        comm_attributes: Default::default(),
        freed_receives: Default::default(),
        leaving_sends: Default::default(),
        profile: Default::default(),
        check: Default::default(),
        dynamic: Default::default(),
        team_lister: Default::default(),
        lifecycle: Default::default(),
        engine: Default::default(),
    };
    // SAFETY: the lock is held, and no reference exists before the first `enter` returns.
    unsafe { (*GLOBAL.process.get()).write(process) };
    GLOBAL.phase.set(Phase::Closed);
}

impl Entered {
    /// For tasks to keep: they are polled under the lock.
    #[inline(always)]
    pub fn process(&self) -> &'static Process {
        // SAFETY: `enter` has built it, and it is never moved or dropped.
        unsafe { (*GLOBAL.process.get()).assume_init_ref() }
    }
}

impl Deref for Entered {
    type Target = Process;

    #[inline(always)]
    fn deref(&self) -> &Process {
        self.process()
    }
}

impl Process {
    /// This same process, for a task to keep.
    #[inline(always)]
    pub fn forever(&self) -> &'static Process {
        // SAFETY: the only `Process` is the one in `GLOBAL`, which is never moved or dropped.
        unsafe { &*std::ptr::from_ref(self) }
    }

    pub(crate) fn set_open(&self, open: bool) {
        GLOBAL.phase.set(if open { Phase::Open } else { Phase::Closed });
    }

    /// Sends every call through [`crate::watch`] until [`Process::attach_tools`] finds no tool. MPI must be open.
    pub fn watch_calls(&self) {
        debug_assert!(GLOBAL.phase.get() != Phase::Closed);
        GLOBAL.phase.set(Phase::Watched);
    }

    #[inline(always)]
    pub fn is_open_and_unwatched(&self) -> bool {
        GLOBAL.phase.get() == Phase::Open
    }

    pub(crate) fn is_open(&self) -> bool {
        matches!(GLOBAL.phase.get(), Phase::Open | Phase::Watched)
    }

    /// Fails unless `MPI_Init` or a session has opened MPI.
    pub(crate) fn check_open(&self, call: &str) -> Result<()> {
        if self.is_open() { Ok(()) } else { refuse(call) }
    }

    /// Runs a user's callback or a slow system call. `work` must not use MPI objects, not even to clone an `Rc`.
    #[inline]
    pub fn unlocked<R>(&self, work: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves that the lock is held.
        unsafe { GLOBAL.lock.unlocked(work) }
    }
}

#[cold]
#[inline(never)]
fn refuse(call: &str) -> Result<()> {
    // Workers forked by a rank commonly ask which rank they belong to.
    let is_local_query = matches!(call, "MPI_Comm_rank" | "MPI_Comm_size" | "MPI_Get_processor_name");
    if is_local_query && link::is_forked() { Ok(()) } else { Err(runtime::not_open()) }
}

/// # Safety
/// This thread has entered, and holds the lock.
pub(crate) unsafe fn entered() -> &'static Process {
    // SAFETY: `enter` has built it, and it is never moved or dropped.
    unsafe { (*GLOBAL.process.get()).assume_init_ref() }
}

pub fn lock() -> &'static BiasedLock {
    &GLOBAL.lock
}

/// Closes MPI in a forked child, and frees the lock from threads that did not come along.
///
/// # Safety
/// No other thread exists.
pub(crate) unsafe fn disown() {
    // SAFETY: the lock consists of atomics, so it may change behind a shared reference, and nothing races with this.
    unsafe { (&raw const GLOBAL.lock).cast_mut().write(BiasedLock::new()) };
    GLOBAL.phase.set(Phase::Closed);
}
