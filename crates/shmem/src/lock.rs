//! Queue locks, after Mellor-Crummey and Scott: PEs enter in the order in which they asked, and wait on their own memory.
//!
//! A lock's `long` is two words. The first, on the lock's home PE, names the last PE in the queue. The second is each
//! PE's own entry. PEs are stored as their number plus one, so that a free lock is all zeros.

use tutti_core::error::Result;
use tutti_engine::{Awaited, Peer};

use crate::call::{self, Call, invalid};
use crate::context::Ctx;
use crate::wait::poll_failed;
use crate::word::{Amo, Word};
use crate::world::World;

/// One of this PE's threads holds the lock, or is in the queue.
const TAKEN: u32 = 1 << 31;
const GRANTED: u32 = 1 << 30;
const NEXT: u32 = GRANTED - 1;
/// Keeps the queues of neighbouring locks on different PEs.
const HOME_STRIDE: usize = size_of::<i64>();

struct Lock<'a> {
    world: &'a World,
    last: *mut u32,
    entry: *mut u32,
    home: u32,
}

impl<'a> Lock<'a> {
    fn new(world: &'a World, lock: *mut i64) -> Result<Self> {
        world.locate_word("lock", lock, world.me)?;
        let own = world.place(world.me);
        let area = if lock.addr().wrapping_sub(own.arena.start) < own.arena.len { own.arena } else { own.globals };
        let home = ((lock.addr() - area.start) / HOME_STRIDE % world.size as usize) as u32;
        Ok(Self { world, last: lock.cast(), entry: lock.cast::<u32>().wrapping_add(1), home })
    }

    fn read_entry(&self) -> u32 {
        // SAFETY: `new` has checked the address.
        unsafe { u32::load(self.entry) }
    }

    fn take_entry(&self) -> bool {
        // SAFETY: `new` has checked the address.
        self.read_entry() == 0 && unsafe { u32::compare_swap(self.entry, 0, TAKEN) } == 0
    }

    fn free_entry(&self) {
        // SAFETY: `new` has checked the address.
        unsafe { u32::store(self.entry, 0) };
        self.world.wake(self.world.me);
    }

    fn mark_entry(&self, pe: u32, bits: u32) -> Result<()> {
        self.world.update(Ctx::DEFAULT, Amo::Or, self.entry, bits, pe, false).map(drop)
    }

    fn replace_last(&self, expected: u32, new: u32) -> Result<bool> {
        Ok(self.world.compare_swap(Ctx::DEFAULT, self.last, expected, new, self.home)? == expected)
    }

    fn pe_of(&self, stored: u32) -> Result<u32> {
        let pe = stored.checked_sub(1).filter(|&pe| pe < self.world.size);
        pe.ok_or_else(|| {
            invalid(format!("The lock at {:#x} is damaged. It must start as 0 on all PEs.", self.last.addr()))
        })
    }

    fn wait(&self, pe: Option<u32>, is_done: impl FnMut() -> bool) -> Result<()> {
        let name = || format!("the lock at {:#x}", self.last.addr());
        self.world.wait(|| Awaited::Object { name: name(), peers: pe.into_iter().map(Peer).collect() }, is_done)
    }
}

pub unsafe fn set_lock(call: Call, lock: *mut i64) {
    call::run(call, |world| {
        let lock = Lock::new(world, lock)?;
        lock.wait(Some(world.me), || lock.take_entry())?;
        match world.update(Ctx::DEFAULT, Amo::Set, lock.last, world.me + 1, lock.home, true)? {
            0 => Ok(()),
            before => {
                let before = lock.pe_of(before)?;
                lock.mark_entry(before, world.me + 1)?;
                lock.wait(Some(before), || lock.read_entry() & GRANTED != 0)
            }
        }
    })
}

/// Returns whether it has taken the lock.
pub unsafe fn test_lock(call: Call, lock: *mut i64) -> bool {
    call::run(call, |world| {
        let lock = Lock::new(world, lock)?;
        if lock.take_entry() {
            if lock.replace_last(0, world.me + 1)? {
                return Ok(true);
            }
            lock.free_entry();
        }
        poll_failed();
        Ok(false)
    })
}

pub unsafe fn clear_lock(call: Call, lock: *mut i64) {
    call::run(call, |world| {
        let lock = Lock::new(world, lock)?;
        if lock.read_entry() & TAKEN == 0 {
            return Err(invalid(format!("This PE does not hold the lock at {:#x}.", lock.last.addr())));
        }
        world.quiet(Ctx::DEFAULT)?;
        if lock.read_entry() & NEXT == 0 && lock.replace_last(world.me + 1, 0)? {
            lock.free_entry();
            return Ok(());
        }
        lock.wait(None, || lock.read_entry() & NEXT != 0)?;
        let next = lock.pe_of(lock.read_entry() & NEXT)?;
        lock.free_entry();
        lock.mark_entry(next, GRANTED)
    })
}
