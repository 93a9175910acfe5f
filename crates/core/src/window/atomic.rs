//! The entry to accumulates and atomics, with short paths for predefined types in mapped windows.

use std::mem::MaybeUninit;
use std::slice;

use tutti_datatype::{Basic, Buffer, Family, Kernel, Operation, kernel};
use tutti_sys::scatter::Direction;

use super::Window;
use super::latch::Latched;
use super::pace::{DIRECT_READ, ORDER};
use super::reach::{PIECE_LEN, Piece};
use super::transfer::{Remote, copy_bytes};
use crate::datatype::{Data, basic_of};
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, OpHandle};
use crate::process::Process;

/// The size of the widest predefined type.
const WIDEST: usize = 32;

/// A predefined operation on a predefined type without padding. Their handles never go stale, so a window remembers
/// the last one.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    handles: (DatatypeHandle, OpHandle),
    pub size: usize,
    /// `None` for `MPI_NO_OP`, which must not write.
    kernel: Option<Kernel>,
}

impl Recipe {
    /// # Safety
    /// `origin`, `result` and `value` each hold one element.
    #[inline(always)]
    pub unsafe fn fetch_and_apply(self, (origin, result): (*mut u8, *mut u8), value: *mut u8, latched: Latched<'_>) {
        // Programs pass one variable as both origin and result, so the result is written last.
        let mut before = MaybeUninit::<[u8; WIDEST]>::uninit();
        // SAFETY: the caller's promise.
        unsafe {
            copy_bytes(value, before.as_mut_ptr().cast(), self.size);
            if let Some(kernel) = self.kernel {
                kernel(value, origin, value, 1);
            }
            drop(latched);
            copy_bytes(before.as_ptr().cast(), result, self.size);
        }
    }
}

impl Window {
    /// # Safety
    /// `origin` describes valid memory.
    #[inline]
    pub unsafe fn accumulate(&self, process: &Process, origin: Data, remote: Remote, op: OpHandle) -> Result<()> {
        self.count_access(process, remote);
        if (origin.datatype, origin.count) == (remote.datatype, remote.count)
            && let Some(Recipe { kernel: Some(kernel), .. }) = self.recipe(process, remote.datatype, op)
            // SAFETY: the caller's promise.
            && let len @ ..=PIECE_LEN = unsafe { origin.buffer(process)? }.len()
            && let Some(rank) = remote.rank
            && let target = self.open_target(rank)?
            && let Some(values) = target.mapped(remote.displacement, len)
        {
            let _latched = self.latch(target)?;
            // SAFETY: the caller's promise, and `values` lie in the window.
            unsafe { kernel(values, origin.address, values, origin.count as usize) };
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.accumulate_any(process, origin, None, remote, op) }
    }

    /// # Safety
    /// `origin` and `result` describe valid memory.
    pub unsafe fn get_accumulate(
        &self,
        process: &Process,
        (origin, result): (Data, Data),
        remote: Remote,
        op: OpHandle,
    ) -> Result<()> {
        self.count_access(process, remote);
        // SAFETY: the caller's promise.
        unsafe { self.accumulate_any(process, origin, Some(result), remote, op) }
    }

    /// `remote` is one element.
    ///
    /// # Safety
    /// `origin` and `result` each hold one element.
    #[inline]
    pub unsafe fn fetch_and_op(
        &self,
        process: &Process,
        (origin, result): (*mut u8, *mut u8),
        remote: Remote,
        op: OpHandle,
    ) -> Result<()> {
        self.count_access(process, remote);
        if let Some(recipe @ Recipe { size, kernel, .. }) = self.recipe(process, remote.datatype, op)
            && !result.is_null()
            && !(origin.is_null() && kernel.is_some())
            && let Some(rank) = remote.rank
            && let target = self.open_target(rank)?
            && let Some(value) = target.mapped(remote.displacement, size)
        {
            // SAFETY: the caller's promise, and `value` lies in the window.
            unsafe { recipe.fetch_and_apply((origin, result), value, self.latch(target)?) };
            self.pace(DIRECT_READ);
            return Ok(());
        }
        let one = |address| Data { address, count: 1, datatype: remote.datatype };
        // SAFETY: the caller's promise.
        unsafe { self.accumulate_any(process, one(origin), Some(one(result)), remote, op) }
    }

    /// `remote` is one element.
    ///
    /// # Safety
    /// `origin`, `compare` and `result` each hold one element.
    pub unsafe fn compare_and_swap(
        &self,
        process: &Process,
        (origin, compare, result): (*mut u8, *mut u8, *mut u8),
        remote: Remote,
    ) -> Result<()> {
        self.count_access(process, remote);
        let basic = comparable(process, remote.datatype)?;
        let len = basic.size();
        let addresses = [("origin", origin), ("compare", compare), ("result", result)];
        if let Some((name, _)) = addresses.into_iter().find(|(_, address)| address.is_null()) {
            return Err(Error::new(Class::Buffer, format!("The {name} address is NULL.")));
        }
        let Some(rank) = remote.rank else { return Ok(()) };
        let target = self.open_target(rank)?;
        let there = match target.mapped(remote.displacement, len) {
            // SAFETY: it lies in the window.
            Some(cell) => unsafe { Buffer::bytes(cell, len) },
            None => self.locate(process, target, remote)?,
        };
        if let Some(far) = self.far_for_atomics(target)? {
            let cell = there.contiguous().expect("it is one element") as usize;
            // SAFETY: the caller's promise, which lasts until the operation is completed.
            unsafe { far.access().compare_and_swap(target.peer, (cell, basic), (compare, origin), result) };
            self.pace(ORDER);
            return Ok(());
        }
        let (mut before, whole) = ([0; WIDEST], Piece { offset: 0, len });
        let latched = self.latch(target)?;
        // SAFETY: the caller's promise, and `there` lies in the window.
        unsafe {
            self.copy(Direction::Read, target, &there, whole, before.as_mut_ptr())?;
            if before[..len] == *slice::from_raw_parts(compare, len) {
                self.copy(Direction::Write, target, &there, whole, origin)?;
            }
            drop(latched);
            copy_bytes(before.as_ptr(), result, len);
        }
        self.pace(DIRECT_READ);
        Ok(())
    }

    #[inline(always)]
    fn recipe(&self, process: &Process, datatype: DatatypeHandle, op: OpHandle) -> Option<Recipe> {
        self.last_recipe((datatype, op)).or_else(|| self.look_up_recipe(process, datatype, op))
    }

    #[inline(always)]
    pub(super) fn last_recipe(&self, handles: (DatatypeHandle, OpHandle)) -> Option<Recipe> {
        self.last_recipe.get().filter(|last| last.handles == handles)
    }

    #[inline(never)]
    fn look_up_recipe(&self, process: &Process, datatype: DatatypeHandle, op: OpHandle) -> Option<Recipe> {
        let is_latched = self.far.as_ref().is_none_or(|far| !far.has_word_atomics);
        let basic = basic_of(datatype).filter(|basic| is_latched && basic.size() == basic.extent())?;
        let operation = process.op(op).ok()?.predefined()?;
        let kernel = Some(kernel(operation, basic)?).filter(|_| operation != Operation::NoOp);
        self.last_recipe.set(Some(Recipe { handles: (datatype, op), size: basic.size(), kernel }));
        self.last_recipe.get()
    }
}

fn comparable(process: &Process, datatype: DatatypeHandle) -> Result<Basic> {
    let basic = basic_of(datatype);
    if let Some(basic) =
        basic.filter(|basic| matches!(basic.family(), Family::Integer | Family::Logical | Family::Byte))
    {
        return Ok(basic);
    }
    process.datatype(datatype)?;
    let name = basic.map_or("a derived one", Basic::name);
    Err(Error::new(Class::Type, format!("The datatype is {name}; only integers, logicals and bytes can be compared.")))
}
