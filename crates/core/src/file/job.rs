//! One rank's access, checked and placed, and the direct way to carry it out.

use std::rc::Rc;

use tutti_sys::file::{Disk, Extent};

use super::hints::Hints;
use super::payload::Payload;
use super::view::Region;
use super::{Direction, File, system};
use crate::error::Result;
use crate::process::Process;

/// Scattered memory is packed in pieces that stay in the cache.
const STAGED_PIECE: usize = 512 << 10;
/// Other pieces only have to keep the list of extents short.
const LARGEST_PIECE: usize = 16 << 20;
const RUNS_PER_PIECE: usize = 32 << 10;

pub(super) struct Job {
    pub file: Rc<File>,
    pub disk: Rc<Disk>,
    pub hints: Hints,
    pub direction: Direction,
    pub region: Region,
    pub payload: Payload,
}

impl Job {
    /// Does it without the other ranks, and gives the bytes moved in the file.
    pub fn run_directly(&self, process: &Process) -> Result<usize> {
        let (Region { len, runs, .. }, stream) = (&self.region, &self.payload.stream);
        let piece = match stream.contiguous() {
            Some(_) if *runs <= 1 => *len,
            Some(_) => (len / runs).max(1).saturating_mul(RUNS_PER_PIECE).min(LARGEST_PIECE),
            None => STAGED_PIECE.min(*len),
        };
        let is_staged = stream.contiguous().is_none();
        let mut stage = system::room(if is_staged { piece } else { 0 }, "packing the data")?;
        let (mut extents, mut done) = (Vec::new(), 0);
        while done < *len {
            let wanted = piece.min(len - done);
            self.region.list(done..done + wanted, &mut extents);
            let bytes = stream.contiguous().map_or(stage.as_mut_ptr(), |start| start.wrapping_add(done));
            // SAFETY: the piece lies within the stream, and `bytes` is its place there or a stage that holds it.
            let moved = unsafe {
                if is_staged && self.direction == Direction::Write {
                    stream.pack(done, bytes, wanted);
                }
                let moved = self.transfer(process, &extents, bytes)?;
                if is_staged && self.direction == Direction::Read {
                    stream.unpack(done, bytes, moved);
                }
                moved
            };
            done += moved;
            if moved < wanted {
                break;
            }
        }
        Ok(done)
    }

    pub fn run_atomically(&self, process: &Process) -> Result<usize> {
        self.file.shared.atomically(process, self.direction, || {
            if self.file.nodes.is_none() {
                return self.run_directly(process);
            }
            self.file.refresh(process)?;
            let moved = self.run_directly(process)?;
            if self.direction == Direction::Write {
                self.file.on_disk(process, "store", Disk::publish)?;
            }
            Ok(moved)
        })
    }

    /// Gives the bytes moved, which only the end of the file cuts short.
    ///
    /// # Safety
    /// `bytes` is valid for the extents' total length.
    pub unsafe fn transfer(&self, process: &Process, extents: &[Extent], bytes: *mut u8) -> Result<usize> {
        let (disk, name, may_batch) = (&*self.disk, self.file.name(), self.hints.may_batch(self.direction));
        // SAFETY: the caller's promise.
        unsafe {
            match self.direction {
                Direction::Read => system::call(process, "read", name, || disk.read_extents(extents, bytes, may_batch)),
                Direction::Write => {
                    system::call(process, "write to", name, || disk.write_extents(extents, bytes, may_batch))?;
                    Ok(extents.iter().map(|extent| extent.len).sum())
                }
            }
        }
    }
}
