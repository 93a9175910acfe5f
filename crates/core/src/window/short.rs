//! One-sided calls that are plain loads and stores, and have no error. Each gives `None` if it has done nothing.

use super::pace::{DIRECT_READ, SYNCHRONISATION};
use super::transfer::copy_bytes;
use super::{Target, Window};
use crate::handle::{DatatypeHandle, OpHandle, WindowHandle};
use crate::process::Process;

impl Process {
    /// # Safety
    /// `origin` is readable for `len` bytes.
    #[inline(always)]
    pub unsafe fn put_short(&self, origin: *const u8, len: usize, rank: i32, at: i64, win: WindowHandle) -> Option<()> {
        let (window, target) = self.unmetered_target(rank, win)?;
        let there = target.mapped(at, len)?;
        window.has_unfenced_stores.set(true);
        // SAFETY: the caller's promise, and `there` lies in the window.
        unsafe { copy_bytes(origin, there, len) };
        Some(())
    }

    /// # Safety
    /// `origin` is writable for `len` bytes.
    #[inline(always)]
    pub unsafe fn get_short(&self, origin: *mut u8, len: usize, rank: i32, at: i64, win: WindowHandle) -> Option<()> {
        let (window, target) = self.unmetered_target(rank, win)?;
        let there = target.mapped(at, len)?;
        window.afford(DIRECT_READ)?;
        // SAFETY: the caller's promise, and `there` lies in the window.
        unsafe { copy_bytes(there, origin, len) };
        Some(())
    }

    /// # Safety
    /// `origin` and `result` each hold one element.
    #[inline(always)]
    pub unsafe fn fetch_and_op_short(
        &self,
        buffers: (*mut u8, *mut u8),
        handles: (DatatypeHandle, OpHandle),
        rank: i32,
        at: i64,
        win: WindowHandle,
    ) -> Option<()> {
        let (window, target) = self.unmetered_target(rank, win)?;
        let recipe = window.last_recipe(handles)?;
        let value = target.mapped(at, recipe.size)?;
        window.afford(DIRECT_READ)?;
        let latched = window.try_latch(target)?;
        // SAFETY: the caller's promise, and `value` lies in the window.
        unsafe { recipe.fetch_and_apply(buffers, value, latched) };
        Some(())
    }

    #[inline(always)]
    pub fn flush_short(&self, rank: i32, win: WindowHandle) -> Option<()> {
        // SAFETY: the lock is held throughout.
        let window = unsafe { self.windows.table.look(win) }?;
        window.targets.get(rank as usize).filter(|target| target.access.get().is_locked() && window.far.is_none())?;
        window.afford(SYNCHRONISATION)?;
        window.fence_stores();
        Some(())
    }

    /// A target to which an epoch is open, while no tool counts accesses.
    #[inline(always)]
    fn unmetered_target(&self, rank: i32, win: WindowHandle) -> Option<(&Window, &Target)> {
        // SAFETY: no short path gives up the lock.
        let window = unsafe { self.windows.table.look(win) }?;
        let target = window.targets.get(rank as usize)?;
        (window.is_open_to(target) && window.engine.meter().is_none()).then_some((window, target))
    }
}
