//! The memory attached to a dynamic window. Each rank lists its regions on the board, in order of address, so that
//! an origin can refuse a bad address instead of damaging the target.

use std::sync::atomic::Ordering::Relaxed;

use tutti_datatype::Buffer;
use tutti_sys::scatter::Run;

use super::{Flavor, Target, Window};
use crate::error::{Class, Error, Result};

impl Window {
    pub fn attach(&self, address: usize, size: i64) -> Result<()> {
        self.require_dynamic()?;
        let len = super::offer::checked_size(size)?;
        if len == 0 {
            self.empty_regions.borrow_mut().push(address);
            return Ok(());
        }
        let refuse = |why: String| {
            Err(Error::new(Class::RmaAttach, format!("Cannot attach {len} bytes at {address:#x}: {why}")))
        };
        let Some(end) = address.checked_add(len).filter(|_| address != 0) else {
            return refuse("that is no memory of this process.".into());
        };
        self.with_regions(&self.targets[self.rank], |room, count| {
            let place = room[..*count].partition_point(|region| region.address + region.len <= address);
            if let Some(Run { address, len }) = room[place..*count].first().filter(|next| next.address < end) {
                return refuse(format!("they overlap the {len} bytes attached at {address:#x}."));
            }
            if *count == room.len() {
                return refuse(format!("{count} regions are attached.\nDetach some, or raise window_attach_limit."));
            }
            room.copy_within(place..*count, place + 1);
            room[place] = Run { address, len };
            *count += 1;
            Ok(())
        })
    }

    pub fn detach(&self, address: usize) -> Result<()> {
        self.require_dynamic()?;
        let empty = self.empty_regions.borrow().iter().position(|&attached| attached == address);
        if let Some(place) = empty {
            self.empty_regions.borrow_mut().swap_remove(place);
            return Ok(());
        }
        self.with_regions(&self.targets[self.rank], |room, count| {
            let place = room[..*count].binary_search_by_key(&address, |region| region.address).map_err(|_| {
                Error::new(Class::Base, format!("The base {address:#x} is not the start of an attached region."))
            })?;
            room.copy_within(place + 1..*count, place);
            *count -= 1;
            Ok(())
        })
    }

    /// Checks that all of `buffer`, whose bytes lie within `span`, is attached at `target`.
    pub(super) fn require_attached(&self, target: &Target, buffer: &Buffer, span: Run) -> Result<()> {
        self.with_regions(target, |room, count| {
            let (regions, mut stray) = (&room[..*count], None);
            if !covers(regions, span) {
                buffer.for_each_run(|address, len| {
                    let run = Run { address: address as usize, len };
                    stray = stray.or_else(|| Some(run).filter(|&run| !covers(regions, run)));
                });
            }
            stray.map_or(Ok(()), |Run { address, len }| {
                let rank = target.rank;
                let message = format!("The {len} bytes at {address:#x} are not attached to the window on rank {rank}.");
                Err(Error::new(Class::RmaRange, message))
            })
        })
    }

    fn with_regions(&self, target: &Target, work: impl FnOnce(&mut [Run], &mut usize) -> Result<()>) -> Result<()> {
        let _latched = self.latch(target)?;
        let stored = &self.board.station(target.seat).region_count;
        let mut count = stored.load(Relaxed);
        // SAFETY: the latch is held.
        let outcome = work(unsafe { &mut *self.board.regions(target.seat) }, &mut count);
        stored.store(count, Relaxed);
        outcome
    }

    fn require_dynamic(&self) -> Result<()> {
        match self.flavor {
            Flavor::Dynamic => Ok(()),
            _ => Err(Error::new(Class::RmaFlavor, "The window does not come from MPI_Win_create_dynamic.")),
        }
    }
}

/// Whether `run` lies in one of the sorted `regions`, or in several that adjoin.
pub(super) fn covers(regions: &[Run], run: Run) -> bool {
    let Some(end) = run.address.checked_add(run.len) else { return false };
    let mut covered = run.address;
    for region in &regions[regions.partition_point(|region| region.address + region.len <= run.address)..] {
        if covered >= end || region.address > covered {
            break;
        }
        covered = region.address + region.len;
    }
    covered >= end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_may_cross_adjoining_regions_but_no_gap() {
        let regions = [(10, 10), (20, 5), (30, 5)].map(|(address, len)| Run { address, len });
        for address in 0..40 {
            for len in 1..30 {
                let attached = (address..address + len).all(|byte| matches!(byte, 10..25 | 30..35));
                assert_eq!(covers(&regions, Run { address, len }), attached, "{len} bytes at {address}");
            }
        }
    }
}
