//! Puts and gets.

use std::mem::MaybeUninit;

use tutti_datatype::{Buffer, Datatype};
use tutti_engine::Traffic;
use tutti_sys::scatter::{Direction, Run};

use super::pace::{DIRECT_READ, ORDER};
use super::reach::{PIECE_LEN, Reach, pieces};
use super::{Flavor, Part, Target, Window};
use crate::datatype::Data;
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;
use crate::process::Process;

/// Data in a window, as the program describes it.
#[derive(Clone, Copy)]
pub struct Remote {
    pub rank: Option<i32>,
    pub displacement: i64,
    pub count: i64,
    pub datatype: DatatypeHandle,
}

impl Window {
    /// # Safety
    /// `origin` describes valid memory.
    #[inline(always)]
    pub unsafe fn put(&self, process: &Process, origin: Data, remote: Remote) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(process, Direction::Write, origin, remote)? };
        self.has_unfenced_stores.set(true);
        Ok(())
    }

    /// # Safety
    /// `origin` describes valid memory.
    #[inline(always)]
    pub unsafe fn get(&self, process: &Process, origin: Data, remote: Remote) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(process, Direction::Read, origin, remote)? };
        self.pace(DIRECT_READ);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn count_access(&self, process: &Process, remote: Remote) {
        if self.engine.meter().is_some() {
            self.tell_meter(process, remote.rank, remote.count, remote.datatype);
        }
    }

    #[cold]
    #[inline(never)]
    fn tell_meter(&self, process: &Process, rank: Option<i32>, count: i64, datatype: DatatypeHandle) {
        if let (Some(meter), Some(Ok(target))) = (self.engine.meter(), rank.map(|rank| self.open_target(rank)))
            && let Ok(bytes) = process.datatype(datatype).and_then(|datatype| datatype.bytes(count))
        {
            meter.count_message(Traffic::OneSided, target.peer, bytes);
        }
    }

    /// The same dense data on both sides of a mapped window costs the checks and one copy.
    #[inline(always)]
    unsafe fn transfer(&self, process: &Process, direction: Direction, origin: Data, remote: Remote) -> Result<()> {
        self.count_access(process, remote);
        // SAFETY: the caller's promise.
        let here = unsafe { origin.buffer(process)? };
        let Some(rank) = remote.rank else { return Ok(()) };
        let target = self.open_target(rank)?;
        if (origin.datatype, origin.count) == (remote.datatype, remote.count)
            && here.contiguous() == Some(origin.address)
            && let Some(there) = target.mapped(remote.displacement, here.len())
        {
            let (from, to) =
                if direction == Direction::Read { (there, origin.address) } else { (origin.address, there) };
            // SAFETY: the caller's promise, and `there` lies in the window.
            unsafe { copy_bytes(from, to, here.len()) };
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.transfer_any(process, direction, &here, target, remote) }
    }

    #[inline(never)]
    unsafe fn transfer_any(
        &self,
        process: &Process,
        direction: Direction,
        here: &Buffer,
        target: &Target,
        remote: Remote,
    ) -> Result<()> {
        let there = self.locate(process, target, remote)?;
        let (from, to) = match direction {
            Direction::Read => (("target", &there), ("origin", here)),
            Direction::Write => (("origin", here), ("target", &there)),
        };
        let len = fitting_len(from, to)?;
        if matches!(target.reach, Reach::Mapped) {
            from.1.copy_to(to.1);
            return Ok(());
        }
        if let Some(far) = self.far_for(target) {
            // SAFETY: the caller's promise, which lasts until the operation is completed.
            unsafe {
                match direction {
                    Direction::Read => far.access().get(target.peer, there, here),
                    Direction::Write => far.access().put(target.peer, there, here),
                }
            }
            self.pace(ORDER);
            return Ok(());
        }
        if let Some(start) = here.contiguous() {
            let piece_len = if there.contiguous().is_some() { usize::MAX } else { PIECE_LEN };
            return pieces(len, piece_len).try_for_each(|piece| {
                // SAFETY: the caller's promise, and `locate` has checked the target.
                unsafe { self.copy(direction, target, &there, piece, start.add(piece.offset)) }
            });
        }
        let mut staging = Staging::new(len.min(PIECE_LEN));
        let packed = staging.as_ptr();
        // SAFETY: as above, and the staging area holds any piece.
        pieces(len, PIECE_LEN).try_for_each(|piece| unsafe {
            if direction == Direction::Write {
                here.pack(piece.offset, packed, piece.len);
            }
            self.copy(direction, target, &there, piece, packed)?;
            if direction == Direction::Read {
                here.unpack(piece.offset, packed, piece.len);
            }
            Ok(())
        })
    }

    /// Checks that `remote` lies in the window. The buffer's addresses are valid where the target's reach says.
    pub(super) fn locate(&self, process: &Process, target: &Target, remote: Remote) -> Result<Buffer> {
        let Part { address, size, displacement_unit } = target.part;
        let (Remote { displacement, count, datatype, .. }, rank) = (remote, target.rank);
        if displacement < 0 && self.flavor != Flavor::Dynamic {
            let cause = format!("The target displacement is {displacement}; it must not be negative.");
            return Err(Error::new(Class::Disp, cause));
        }
        let offset = i128::from(displacement) * displacement_unit as i128;
        let datatype = process.datatype(datatype)?;
        datatype.check_committed()?;
        datatype.bytes(count)?;
        let span = span(&datatype.map, count).map(|(first, end)| (offset + first, offset + end));
        if let Some((first, end)) = span.filter(|_| self.flavor != Flavor::Dynamic)
            && (first < 0 || end > size as i128)
        {
            let cause = format!(
                "At displacement {displacement}, in units of {displacement_unit}, the target data takes bytes {first} \
                 to {}; the window has {size} bytes on rank {rank}.",
                end - 1
            );
            return Err(Error::new(Class::RmaRange, cause));
        }
        // SAFETY: the data lies in the window, and is used only as the target's reach allows.
        let buffer = unsafe { Buffer::new(address.wrapping_add(offset as usize) as _, count as usize, &datatype.map) };
        // A target that gets orders checks them itself.
        if let Some((first, end)) = span.filter(|_| self.flavor == Flavor::Dynamic && self.far_for(target).is_none()) {
            self.require_attached(target, &buffer, Run { address: first as usize, len: (end - first) as usize })?;
        }
        Ok(buffer)
    }
}

impl Target {
    /// The address of `len` bytes at `displacement`, if they lie in a part that loads and stores reach.
    #[inline(always)]
    pub(super) fn mapped(&self, displacement: i64, len: usize) -> Option<*mut u8> {
        let offset = usize::try_from(displacement).ok()?.checked_mul(self.part.displacement_unit)?;
        let fits = len > 0 && len <= self.part.size.checked_sub(offset)?;
        (fits && matches!(self.reach, Reach::Mapped)).then(|| (self.part.address + offset) as *mut u8)
    }
}

/// The offsets of the first byte of `count` elements and of the byte after their last, if there are any bytes.
fn span(datatype: &Datatype, count: i64) -> Option<(i128, i128)> {
    let first = datatype.true_lower_bound() as i128;
    let to_last = (i128::from(count) - 1) * datatype.extent() as i128;
    let span = (first + to_last.min(0), first + datatype.true_extent() as i128 + to_last.max(0));
    (count > 0 && datatype.size() > 0).then_some(span)
}

/// As with a message, all of the source moves, and the destination may be longer. Each comes with its name.
pub(super) fn fitting_len((source, from): (&str, &Buffer), (destination, to): (&str, &Buffer)) -> Result<usize> {
    let (len, room) = (from.len(), to.len());
    if len > room {
        let cause = format!("The {source} data has {len} bytes; the {destination} buffer holds {room}.");
        return Err(Error::new(Class::Truncate, cause));
    }
    Ok(len)
}

/// Copies a word with one load and one store, and no call.
#[inline(always)]
pub(super) unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        match len {
            8 => to.cast::<u64>().write_unaligned(from.cast::<u64>().read_unaligned()),
            4 => to.cast::<u32>().write_unaligned(from.cast::<u32>().read_unaligned()),
            _ => to.copy_from(from, len),
        }
    }
}

/// Uninitialised room for packed data, on the stack when it is small.
pub(super) struct Staging(smallvec::SmallVec<[MaybeUninit<u8>; 128]>);

impl Staging {
    pub(super) fn new(len: usize) -> Self {
        Self(smallvec::SmallVec::with_capacity(len))
    }

    pub(super) fn as_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}
