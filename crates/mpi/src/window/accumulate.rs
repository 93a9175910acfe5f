//! Accumulates of any shape. Each holds the target's latch while it reads, combines and writes, so that all are atomic
//! with respect to each other, for every type and however the target is reached.

use tutti_datatype::{Basic, Buffer, Datatype, Kernel, Operation, kernel};
use tutti_sys::scatter::Direction;

use super::reach::{PIECE_LEN, Piece, Reach, pieces};
use super::transfer::{Local, Remote, Staging, copy_bytes, fitting_len};
use super::wait::DIRECT_READ;
use super::{Target, Window};
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, OpHandle};
use crate::process::Process;

/// What becomes of the target's values.
#[derive(Clone, Copy)]
enum Update {
    Keep,
    Replace,
    Combine(Kernel, Basic),
}

impl Window {
    /// `MPI_Accumulate`, and with a `result`, `MPI_Get_accumulate`.
    ///
    /// # Safety
    /// `origin` and `result` describe valid memory.
    #[inline(never)]
    pub(super) unsafe fn accumulate_any(
        &self,
        process: &Process,
        origin: Local,
        result: Option<Local>,
        remote: Remote,
        op: OpHandle,
    ) -> Result<()> {
        let map = process.datatype(remote.datatype)?.map.clone();
        let update = Update::new(process, op, &map, remote.count)?;
        let operands = match update {
            Update::Keep if result.is_some() => None,
            Update::Keep => return Err(Error::new(Class::Op, "MPI_NO_OP is only for calls that fetch a result.")),
            // SAFETY: the caller's promise.
            _ => Some(unsafe { update.buffer(process, "origin", origin, remote.datatype)? }),
        };
        // SAFETY: the caller's promise.
        let result = result.map(|result| unsafe { update.buffer(process, "result", result, remote.datatype) });
        let result = result.transpose()?;
        let Some(rank) = remote.rank else { return Ok(()) };
        let target = self.open_target(rank)?;
        let there = self.locate(process, target, remote)?;
        let updated = operands.as_ref().map_or(Ok(0), |from| fitting_len(("origin", from), ("target", &there)))?;
        let fetched = result.as_ref().map_or(Ok(0), |to| fitting_len(("target", &there), ("result", to)))?;

        let job = Job { window: self, target, there, operands: operands.unwrap_or(Buffer::empty()), result, update };
        let element = map.uniform().map_or(map.size(), Basic::size).max(1);
        for piece in pieces(updated.max(fetched), PIECE_LEN.next_multiple_of(element)) {
            // SAFETY: the caller's promise, and `locate` has checked the target.
            unsafe { job.run(piece, updated.saturating_sub(piece.offset).min(piece.len))? };
        }
        if fetched > 0 {
            self.pace(DIRECT_READ);
        }
        Ok(())
    }
}

/// One accumulate, checked.
struct Job<'a> {
    window: &'a Window,
    target: &'a Target,
    there: Buffer,
    operands: Buffer,
    result: Option<Buffer>,
    update: Update,
}

impl Job<'_> {
    /// Fetches `piece`, if there is a result, and updates its first `updated` bytes.
    unsafe fn run(&self, piece: Piece, updated: usize) -> Result<()> {
        let (Self { window, target, there, update, .. }, Piece { offset, len }) = (self, piece);
        let room = |is_needed: bool| Staging::new(if is_needed { len } else { 0 });
        let in_place = there.contiguous().filter(|_| matches!(target.reach, Reach::Mapped));
        let mut packed_operands = room(self.operands.contiguous().is_none());
        let (mut before, mut after) = (room(self.result.is_some()), room(in_place.is_none() && updated > 0));
        // SAFETY: the buffers are valid, and each staging area that is used holds the piece.
        unsafe {
            let operands = self.operands.contiguous().map(|start| start.wrapping_add(offset)).unwrap_or_else(|| {
                self.operands.pack(offset.min(self.operands.len()), packed_operands.as_ptr(), updated);
                packed_operands.as_ptr()
            });
            let changed = Piece { offset, len: updated };
            let latched = window.latch(target)?;
            if self.result.is_some() {
                window.copy(Direction::Read, target, there, piece, before.as_ptr())?;
            }
            match (update, in_place) {
                _ if updated == 0 => {}
                (Update::Keep, _) => {}
                (_, Some(start)) => update.apply(operands, start.add(offset), updated),
                (Update::Replace, None) => window.copy(Direction::Write, target, there, changed, operands)?,
                (Update::Combine(..), None) => {
                    match self.result {
                        Some(_) => after.as_ptr().copy_from_nonoverlapping(before.as_ptr(), updated),
                        None => window.copy(Direction::Read, target, there, changed, after.as_ptr())?,
                    }
                    update.apply(operands, after.as_ptr(), updated);
                    window.copy(Direction::Write, target, there, changed, after.as_ptr())?;
                }
            }
            drop(latched);
            if let Some(result) = &self.result {
                result.unpack(offset, before.as_ptr(), len);
            }
        }
        Ok(())
    }
}

impl Update {
    fn new(process: &Process, op: OpHandle, map: &Datatype, count: i64) -> Result<Self> {
        let refuse = |class, cause: String| Err(Error::new(class, cause));
        match (process.op(op)?.predefined(), map.uniform()) {
            (None, _) => refuse(Class::Op, "The operation is the program's own; windows take predefined ones.".into()),
            (Some(Operation::NoOp), _) => Ok(Self::Keep),
            (Some(Operation::Replace), _) => Ok(Self::Replace),
            (Some(_), _) if map.size() == 0 || count == 0 => Ok(Self::Replace),
            (Some(_), None) => refuse(Class::Type, "The target datatype is made of several predefined types.".into()),
            (Some(operation), Some(basic)) => match kernel(operation, basic) {
                Some(kernel) => Ok(Self::Combine(kernel, basic)),
                None => refuse(Class::Op, format!("{} does not apply to {}.", operation.name(), basic.name())),
            },
        }
    }

    /// Checks that `local`, the argument called `name`, holds what the target's type holds.
    unsafe fn buffer(self, process: &Process, name: &str, local: Local, remote: DatatypeHandle) -> Result<Buffer> {
        // SAFETY: the caller's promise.
        let buffer = unsafe { local.buffer(process)? };
        if let Self::Combine(_, wanted) = self
            && local.datatype != remote
            && !buffer.is_empty()
            && let given = process.datatype(local.datatype)?.map.uniform()
            && given.is_none_or(|given| (given.family(), given.size()) != (wanted.family(), wanted.size()))
        {
            let (given, wanted) = (given.map_or("several types", Basic::name), wanted.name());
            let cause = format!("The {name} datatype is made of {given}, but the target datatype of {wanted}.");
            return Err(Error::new(Class::Type, cause));
        }
        Ok(buffer)
    }

    /// Updates `len` packed bytes at `values`.
    unsafe fn apply(self, operands: *const u8, values: *mut u8, len: usize) {
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            match self {
                Self::Keep => {}
                Self::Replace => copy_bytes(operands, values, len),
                Self::Combine(kernel, basic) if basic.size() == basic.extent() => {
                    kernel(values, operands, values, len / basic.size());
                }
                Self::Combine(kernel, basic) => combine_padded(kernel, basic, operands, values, len),
            }
        }
    }
}

/// Kernels want a pair such as `MPI_DOUBLE_INT` laid out as a C struct, but packed data has no padding.
unsafe fn combine_padded(kernel: Kernel, basic: Basic, operands: *const u8, values: *mut u8, len: usize) {
    let (count, pair) = (len / basic.size(), Datatype::basic(basic));
    let mut room = vec![0u8; 2 * count * basic.extent()];
    let (given, held) = (room.as_mut_ptr(), room.as_mut_ptr().wrapping_add(count * basic.extent()));
    // SAFETY: the caller vouches for both ranges, and each half of `room` holds `count` pairs.
    unsafe {
        let padded_values = Buffer::new(held, count, &pair);
        Buffer::new(given, count, &pair).unpack(0, operands, len);
        padded_values.unpack(0, values, len);
        kernel(held, given, held, count);
        padded_values.pack(0, values, len);
    }
}
