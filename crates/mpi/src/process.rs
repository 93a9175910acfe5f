//! The one static that holds what spans runtimes, and the lock that guards it.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::rc::Rc;

use tutti_sys::lock::{BiasedLock, Guard};

use crate::error::codes::Codes;
use crate::error::{Class, Error, Result};
use crate::runtime::Runtime;
use crate::{attribute, comm, datatype, errhandler, group, info, op, p2p, request, session, window};

/// Whoever has a reference to this holds the lock.
#[derive(Default)]
pub struct Process {
    pub comms: comm::State,
    pub groups: group::State,
    pub types: datatype::State,
    pub ops: op::State,
    pub p2p: p2p::State,
    pub requests: request::State,
    pub windows: window::State,
    pub sessions: session::State,
    pub infos: info::State,
    pub errhandlers: errhandler::State,
    pub keyvals: attribute::Keyvals,
    pub codes: Codes,
    pub(crate) runtime: RefCell<Option<Rc<Runtime>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unbuilt,
    Closed,
    Open,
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

#[cold]
#[inline(never)]
fn build() {
    // SAFETY: the lock is held, and no reference exists before the first `enter` returns.
    unsafe { (*GLOBAL.process.get()).write(Process::default()) };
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

    /// Fails unless `MPI_Init` or a session has opened MPI.
    #[inline(always)]
    pub fn check_open(&self, call: &str) -> Result<()> {
        if GLOBAL.phase.get() == Phase::Open { Ok(()) } else { self.refuse(call) }
    }

    #[cold]
    #[inline(never)]
    fn refuse(&self, _call: &str) -> Result<()> {
        Err(not_open())
    }

    pub fn runtime(&self) -> Result<Rc<Runtime>> {
        self.runtime.borrow().clone().ok_or_else(not_open)
    }

    /// Runs a user's callback or a slow system call. `work` must not use MPI objects, not even to clone an `Rc`.
    #[inline]
    pub fn unlocked<R>(&self, work: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves that the lock is held.
        unsafe { GLOBAL.lock.unlocked(work) }
    }

    /// This process's rank in its job, if it has met its launcher.
    pub fn world_rank(&self) -> Option<u32> {
        None
    }

    /// Ends the job.
    pub fn abort(&self, code: i32) -> ! {
        std::process::exit(code)
    }
}

fn not_open() -> Error {
    Error::new(Class::Other, "MPI is not initialized. Call MPI_Init or MPI_Session_init first.")
}
