//! How this process gets at a target's memory.

use std::cell::Cell;
use std::io;

use smallvec::SmallVec;
use tutti_datatype::Buffer;
use tutti_sys::cross_memory;
use tutti_sys::scatter::{self, Direction, Run};

use super::handover::SocketName;
use super::pace::SYSTEM_CALL;
use super::{Target, Window};
use crate::error::{Class, Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// By loads and stores. The part's address is valid in this process; with the others, in the target.
    Mapped,
    /// By `process_vm_readv` and `process_vm_writev`.
    CrossMemory { pid: u32 },
    /// By asking the target's service thread.
    Served { bell: SocketName },
    /// By orders that the target carries out later.
    Messages,
}

/// How much data is packed at a time: small enough for the cache, large enough to hide a system call.
pub(super) const PIECE_LEN: usize = 256 << 10;

/// Consecutive bytes of a buffer's packed form.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) offset: usize,
    pub(super) len: usize,
}

/// Cuts `total` bytes into pieces of `piece_len`, and a last one that may be shorter.
pub(super) fn pieces(total: usize, piece_len: usize) -> impl Iterator<Item = Piece> {
    (0..total).step_by(piece_len).map(move |offset| Piece { offset, len: piece_len.min(total - offset) })
}

impl Window {
    /// Copies between a piece of `there`, which is in the memory of `target`, and `local`.
    ///
    /// # Safety
    /// `there` lies in the window, and `local` is valid for the piece's length.
    pub(super) unsafe fn copy(
        &self,
        direction: Direction,
        target: &Target,
        there: &Buffer,
        piece: Piece,
        local: *mut u8,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match target.reach {
                Reach::Mapped if direction == Direction::Read => there.pack(piece.offset, local, piece.len),
                Reach::Mapped => there.unpack(piece.offset, local, piece.len),
                Reach::CrossMemory { pid } => {
                    self.spend(SYSTEM_CALL);
                    scatter::copy(direction, pid, &runs_of(there, piece), local)
                        .map_err(|cause| self.unreachable(target.rank, &cause))?;
                }
                Reach::Served { bell } => {
                    self.copy_by_service((target.rank, bell), direction, &runs_of(there, piece), local)?;
                }
                Reach::Messages => unreachable!("such a target gets whole operations"),
            }
        }
        Ok(())
    }

    #[cold]
    pub(super) fn unreachable(&self, rank: usize, cause: &io::Error) -> Error {
        let advice = match cause.raw_os_error() {
            Some(libc::ESRCH) => return Box::new(self.engine.loss_of(self.targets[rank].peer)).into(),
            Some(libc::EFAULT) => "Has the origin buffer or the window's memory been freed?",
            Some(libc::EPERM) => "Set shm_single_copy to false if the program changes its privileges.",
            _ => "Has that rank finalized without freeing the window?",
        };
        Error::new(Class::Other, format!("Cannot reach the window of rank {rank}: {cause}.\n{advice}"))
    }
}

fn runs_of(buffer: &Buffer, piece: Piece) -> SmallVec<[Run; 4]> {
    let mut runs = SmallVec::<[Run; 4]>::new();
    buffer.for_each_run_in(piece.offset, piece.len, |address, len| match runs.last_mut() {
        Some(last) if last.address + last.len == address as usize => last.len += len,
        _ => runs.push(Run { address: address as usize, len }),
    });
    runs
}

/// A random word that peers try to read and write, to learn whether they can copy across processes. Its value shows
/// that they reached this process, and not one with the same number in another namespace.
pub(super) struct Beacon(Box<Cell<usize>>);

#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub(super) pid: u32,
    pub(super) address: usize,
    pub(super) value: usize,
}

impl Beacon {
    pub(super) fn new() -> Self {
        Self(Box::new(Cell::new(tutti_sys::process::random() as usize)))
    }

    pub(super) fn probe(&self) -> Probe {
        Probe { pid: std::process::id(), address: self.0.as_ptr() as usize, value: self.0.get() }
    }
}

impl Probe {
    pub(super) fn succeeds(self) -> bool {
        let mut seen = [0; size_of::<usize>()];
        // SAFETY: `seen` is as long as the beacon, which is written only once it is recognised, and with its own value.
        unsafe {
            cross_memory::read(self.pid, self.address, seen.as_mut_ptr(), seen.len()).is_ok()
                && seen == self.value.to_ne_bytes()
                && cross_memory::write(self.pid, self.address, seen.as_ptr(), seen.len()).is_ok()
        }
    }
}
