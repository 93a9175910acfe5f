//! Accumulates of any shape. Each holds the target's latch while it reads, combines and writes, so that all are atomic
//! with respect to each other, for every type and however the target is reached.

use tutti_datatype::{Basic, Buffer, Datatype, Operation};
use tutti_engine::remote::Update;
use tutti_sys::scatter::Direction;

use super::pace::{DIRECT_READ, ORDER};
use super::reach::{PIECE_LEN, Piece, Reach, pieces};
use super::transfer::{Remote, Staging, fitting_len};
use super::{Target, Window};
use crate::datatype::Data;
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, OpHandle};
use crate::process::Process;

impl Window {
    /// `MPI_Accumulate`, and with a `result`, `MPI_Get_accumulate`.
    ///
    /// # Safety
    /// `origin` and `result` describe valid memory.
    #[inline(never)]
    pub(super) unsafe fn accumulate_any(
        &self,
        process: &Process,
        origin: Data,
        result: Option<Data>,
        remote: Remote,
        op: OpHandle,
    ) -> Result<()> {
        let map = process.datatype(remote.datatype)?.map.clone();
        let update = update_of(process, op, &map, remote.count)?;
        let operands = match update.operation() {
            Operation::NoOp if result.is_some() => None,
            Operation::NoOp => return Err(Error::new(Class::Op, "MPI_NO_OP is only for calls that fetch a result.")),
            // SAFETY: the caller's promise.
            _ => Some(unsafe { matching_buffer(process, update, ("origin", origin), remote.datatype)? }),
        };
        // SAFETY: the caller's promise.
        let result =
            result.map(|result| unsafe { matching_buffer(process, update, ("result", result), remote.datatype) });
        let result = result.transpose()?;
        let Some(rank) = remote.rank else { return Ok(()) };
        let target = self.open_target(rank)?;
        let there = self.locate(process, target, remote)?;
        let updated = operands.as_ref().map_or(Ok(0), |from| fitting_len(("origin", from), ("target", &there)))?;
        let fetched = result.as_ref().map_or(Ok(0), |to| fitting_len(("target", &there), ("result", to)))?;

        let operands = operands.unwrap_or_default();
        if let Some(far) = self.far_for_atomics(target)? {
            // SAFETY: the caller's promise, which lasts until the operation is completed.
            unsafe { far.access().update(target.peer, there, update, &operands, result.as_ref()) };
            self.pace(ORDER);
            return Ok(());
        }
        let job = Job { window: self, target, there, operands, result, update };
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
            match (update.operation(), in_place) {
                _ if updated == 0 => {}
                (_, Some(start)) => update.apply(operands, start.add(offset), updated),
                (Operation::Replace, None) => window.copy(Direction::Write, target, there, changed, operands)?,
                (_, None) => {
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

/// Data of several types can only be replaced or fetched, and counts as bytes.
fn update_of(process: &Process, op: OpHandle, map: &Datatype, count: i64) -> Result<Update> {
    let refuse = |class, cause: String| Err(Error::new(class, cause));
    let (operation, basic) = match (process.op(op)?.predefined(), map.uniform()) {
        (None, _) => {
            return refuse(Class::Op, "The operation is the program's own; windows take predefined ones.".into());
        }
        (Some(operation @ (Operation::NoOp | Operation::Replace)), basic) => (operation, basic.unwrap_or(Basic::Byte)),
        (Some(_), _) if map.size() == 0 || count == 0 => (Operation::Replace, Basic::Byte),
        (Some(_), None) => {
            return refuse(Class::Type, "The target datatype is made of several predefined types.".into());
        }
        (Some(operation), Some(basic)) => (operation, basic),
    };
    let misfit = || Error::new(Class::Op, format!("{} does not apply to {}.", operation.name(), basic.name()));
    Update::new(operation, basic).ok_or_else(misfit)
}

/// Checks that `local`, the argument called `name`, holds what the target's type holds.
unsafe fn matching_buffer(
    process: &Process,
    update: Update,
    (name, local): (&str, Data),
    remote: DatatypeHandle,
) -> Result<Buffer> {
    // SAFETY: the caller's promise.
    let (buffer, wanted) = (unsafe { local.buffer(process)? }, update.basic());
    if !matches!(update.operation(), Operation::NoOp | Operation::Replace)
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
