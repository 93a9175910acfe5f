//! What lives from `shmem_init` to the last `shmem_finalize`.

use std::cell::RefCell;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use tutti_core::process::{self, Process};
use tutti_engine::{Context, Doorbell};

use crate::far::Exposed;
use crate::globals::Image;
use crate::heap::Heap;
use crate::life::{Members, Segment};
use crate::place::Place;

/// A multiple of every page size.
pub(crate) const SCRATCH_BYTES: usize = 64 << 10;

static CURRENT: AtomicPtr<World> = AtomicPtr::new(ptr::null_mut());

/// Any thread may read it without the lock.
pub(crate) struct World {
    pub me: u32,
    pub size: u32,
    /// Fresh for each initialization, and equal on all PEs.
    pub key: Context,
    pub runs_one_program: bool,
    /// How often a wait looks before it takes the lock.
    pub spins: u32,
    pub places: Vec<Place>,
    pub doorbells: Vec<Option<Doorbell>>,
    pub image: Image,
    pub members: Guarded<Members>,
    pub heap: Guarded<RefCell<Heap>>,
    /// Before the segment, so that peers lose their access before the memory goes.
    pub exposed: Guarded<Option<Exposed>>,
    pub _segment: Segment,
}

/// What only the holder of the process's lock may touch.
pub(crate) struct Guarded<T>(T);

// SAFETY: the value is reached only with proof that the lock is held.
unsafe impl<T> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    #[inline(always)]
    pub fn get(&self, _proof: &Process) -> &T {
        &self.0
    }
}

impl World {
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: it is freed by the last `shmem_finalize`, with which no other call may overlap.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    pub fn publish(world: Option<&'static Self>) {
        CURRENT.store(world.map_or(ptr::null_mut(), |world| ptr::from_ref(world).cast_mut()), Release);
    }

    /// Takes the process's lock, which is not reentrant.
    #[inline(always)]
    pub fn locked<R>(&self, work: impl FnOnce(&'static Process) -> R) -> R {
        work(process::enter().process())
    }
}
