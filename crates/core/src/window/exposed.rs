//! This process's part of a window, as the engine offers it to other nodes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tutti_engine::Doorbell;
use tutti_engine::remote::{Latch, Region};
use tutti_sys::scatter::Run;

use super::board::Board;
use super::{Part, regions};

pub(super) struct Exposed {
    pub(super) board: Arc<Board>,
    pub(super) seat: usize,
    /// `None` for a dynamic window.
    pub(super) part: Option<Part>,
    pub(super) has_word_atomics: bool,
    /// By seat.
    pub(super) doorbells: Vec<Doorbell>,
}

impl Region for Exposed {
    fn covers(&self, address: usize, len: usize) -> bool {
        if let Some(part) = self.part {
            return regions::covers(&[Run { address: part.address, len: part.size }], Run { address, len });
        }
        let count = self.board.station(self.seat).region_count.load(Relaxed);
        // SAFETY: only this process changes its regions, under the lock that the engine holds now.
        regions::covers(unsafe { &(&*self.board.regions(self.seat))[..count] }, Run { address, len })
    }

    fn latch(&self) -> Option<&dyn Latch> {
        (!self.has_word_atomics).then_some(self)
    }
}
