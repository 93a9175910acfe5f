//! Making progress, and sharing the core, in calls that never block.

use super::Window;

/// What calls cost, roughly in units of 4 ns, and how much a window may spend between two rounds of progress.
pub(super) const DIRECT_READ: u32 = 1;
pub(super) const ORDER: u32 = 4;
pub(super) const SYNCHRONISATION: u32 = 8;
pub(super) const SYSTEM_CALL: u32 = 64;
pub(super) const ALLOWANCE: u32 = 1024;

impl Window {
    /// Programs spin on calls that never block, so every so often these make progress and give up a crowded core.
    #[inline]
    pub(super) fn pace(&self, cost: u32) {
        self.afford(cost).unwrap_or_else(|| self.pause());
    }

    /// Counts a cost, unless it is time for a pause.
    #[inline(always)]
    pub(super) fn afford(&self, cost: u32) -> Option<()> {
        self.allowance.get().checked_sub(cost).map(|left| self.allowance.set(left))
    }

    /// Counts a cost at a point where no pause may happen.
    pub(super) fn spend(&self, cost: u32) {
        self.allowance.set(self.allowance.get().saturating_sub(cost));
    }

    #[cold]
    fn pause(&self) {
        self.allowance.set(ALLOWANCE);
        self.engine.progress();
        self.engine.poll_failed();
    }
}
