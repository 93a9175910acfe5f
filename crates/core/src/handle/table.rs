//! The objects of one kind, by handle.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::kind::GENERATION_BITS;
use super::{Handle, Kind};
use crate::check::{self, Site};
use crate::error::{Class, Error, Result, fallible_step};

/// A freed slot waits behind this many others, so that a stale handle stays recognisable for thousands of frees.
const QUARANTINE: usize = 128;

/// Maps handles of kind `K` to values, usually `Rc<Object>`.
///
/// A handle's index bits hold its slot's position plus the null handle's value. Predefined handles follow the null
/// handle, so they are found in the first slots by the same subtraction and comparison as all others.
pub struct Table<K, T> {
    slots: RefCell<Vec<Slot<T>>>,
    /// Freed positions, in one of the two.
    free: RefCell<Vec<u32>>,
    quarantined: RefCell<VecDeque<u32>>,
    /// By position, under `--check`. It knows those of requests itself, which keeps their path clear.
    birthplaces: RefCell<Vec<Option<Site>>>,
    kind: PhantomData<K>,
}

struct Slot<T> {
    handle: u32,
    value: Option<T>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        let (slots, free, quarantined, birthplaces) = Default::default();
        Self { slots, free, quarantined, birthplaces, kind: PhantomData }
    }
}

impl<K: Kind, T> Table<K, T> {
    const INDEX_MASK: u32 = (1 << K::INFO.index_bits) - 1;
    const GENERATION_MASK: u32 = ((1 << GENERATION_BITS) - 1) << K::INFO.index_bits;
    /// Requests come and go all the time, so they take the slot that is warm in the cache.
    const REUSES_AT_ONCE: bool = K::INFO.tag == super::kind::Request::INFO.tag;

    #[inline(always)]
    pub fn get(&self, handle: Handle<K>) -> Result<T>
    where
        T: Clone,
    {
        self.with(handle, T::clone)
    }

    /// `read` must not wait, call the user, or change this table.
    #[inline(always)]
    pub fn with<R>(&self, handle: Handle<K>, read: impl FnOnce(&T) -> R) -> Result<R> {
        Self::find(&self.slots.borrow(), handle).map(read).ok_or_else(|| self.invalid(handle))
    }

    /// `change` must not wait, call the user, or use this table.
    #[inline(always)]
    pub fn with_mut<R>(&self, handle: Handle<K>, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let changed = match self.slots.borrow_mut().get_mut(Self::position(handle)) {
            Some(Slot { handle: raw, value: Some(value) }) if *raw == handle.raw() => Some(change(value)),
            _ => None,
        };
        changed.ok_or_else(|| self.invalid(handle))
    }

    #[inline]
    pub fn contains(&self, handle: Handle<K>) -> bool {
        Self::find(&self.slots.borrow(), handle).is_some()
    }

    #[inline(always)]
    pub fn insert(&self, value: T) -> Result<Handle<K>> {
        // With nothing to drop on a panic, the value is built in its slot instead of being copied there from the stack.
        let value = ManuallyDrop::new(value);
        let position = match self.vacancy() {
            Ok(position) => position,
            Err(error) => {
                drop(ManuallyDrop::into_inner(value));
                return Err(error);
            }
        };
        let slot = &mut self.slots.borrow_mut()[position];
        std::mem::forget(slot.value.replace(ManuallyDrop::into_inner(value)));
        Ok(Handle::from_raw(slot.handle))
    }

    /// Like [`Table::insert`], but only into a slot that has been freed, and only if `make` gives a value.
    #[inline(always)]
    pub fn refill(&self, make: impl FnOnce() -> Option<T>) -> Option<Handle<K>> {
        const { assert!(Self::REUSES_AT_ONCE) };
        let (slots, free) = (&mut *self.slots.borrow_mut(), &mut *self.free.borrow_mut());
        let slot = slots.get_mut(*free.last()? as usize)?;
        std::mem::forget(slot.value.replace(make()?));
        free.pop();
        Some(Handle::from_raw(slot.handle))
    }

    /// Like [`Table::with_mut`], for a caller that has no use for an error.
    #[inline(always)]
    pub fn visit<R>(&self, handle: Handle<K>, change: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        let slots = &mut *self.slots.borrow_mut();
        change(slots.get_mut(Self::position(handle)).filter(|slot| slot.handle == handle.raw())?.value.as_mut()?)
    }

    /// Removes an object that is not predefined, if `finish` takes it. `finish` must not use this table.
    #[inline(always)]
    pub fn remove_with<R>(&self, handle: Handle<K>, finish: impl FnOnce(&mut Option<T>) -> Option<R>) -> Option<R> {
        let (position, slots) = (Self::position(handle), &mut *self.slots.borrow_mut());
        let slot = slots.get_mut(position).filter(|slot| slot.handle == handle.raw())?;
        let result = finish(&mut slot.value)?;
        self.retire(slot, position);
        Some(result)
    }

    /// For an object that knows its own handle.
    #[inline]
    pub fn insert_with(&self, make: impl FnOnce(Handle<K>) -> T) -> Result<Handle<K>> {
        let position = self.vacancy()?;
        let handle = Handle::from_raw(self.slots.borrow()[position].handle);
        let value = make(handle);
        self.slots.borrow_mut()[position].value = Some(value);
        Ok(handle)
    }

    /// Gives a predefined handle its value, replacing any that it had.
    pub fn predefine(&self, handle: Handle<K>, value: T) {
        self.reserve_predefined();
        let _previous =
            self.slots.borrow_mut()[..K::INFO.reserved as usize][Self::position(handle)].value.replace(value);
    }

    /// Also removes predefined handles: whether a program may free one is the caller's question.
    #[inline(always)]
    pub fn remove(&self, handle: Handle<K>) -> Result<T> {
        let position = Self::position(handle);
        if let Some(slot) = self.slots.borrow_mut().get_mut(position)
            && slot.handle == handle.raw()
            && let Some(value) = slot.value.take()
        {
            if !handle.is_predefined() {
                self.retire(slot, position);
            }
            return Ok(value);
        }
        Err(self.invalid(handle))
    }

    #[inline(always)]
    fn retire(&self, slot: &mut Slot<T>, position: usize) {
        let generation = (slot.handle + (1 << K::INFO.index_bits)) & Self::GENERATION_MASK;
        slot.handle = slot.handle & !Self::GENERATION_MASK | generation;
        if Self::REUSES_AT_ONCE {
            self.free.borrow_mut().push(position as u32);
        } else {
            self.quarantined.borrow_mut().push_back(position as u32);
        }
    }

    /// The live handles that are not predefined.
    pub fn handles(&self) -> Vec<Handle<K>> {
        let slots = self.slots.borrow();
        let live = slots.iter().skip(K::INFO.reserved as usize).filter(|slot| slot.value.is_some());
        live.map(|slot| Handle::from_raw(slot.handle)).collect()
    }

    /// Removes every object that is not predefined. They are returned, so that they drop with no borrow held.
    pub fn drain(&self) -> Vec<T> {
        self.handles().into_iter().filter_map(|handle| self.remove(handle).ok()).collect()
    }

    #[inline(always)]
    fn position(handle: Handle<K>) -> usize {
        (handle.raw().wrapping_sub(K::INFO.null) & Self::INDEX_MASK) as usize
    }

    #[inline(always)]
    fn find(slots: &[Slot<T>], handle: Handle<K>) -> Option<&T> {
        slots.get(Self::position(handle)).filter(|slot| slot.handle == handle.raw())?.value.as_ref()
    }

    #[inline(always)]
    fn vacancy(&self) -> Result<usize> {
        let reusable = match Self::REUSES_AT_ONCE {
            true => self.free.borrow_mut().pop(),
            false if self.quarantined.borrow().len() > QUARANTINE => self.quarantined.borrow_mut().pop_front(),
            false => None,
        };
        let position = match reusable {
            Some(position) => position as usize,
            None => self.grow()?,
        };
        if !Self::REUSES_AT_ONCE && check::is_on() {
            self.note_birth(position);
        }
        Ok(position)
    }

    #[cold]
    #[inline(never)]
    fn note_birth(&self, position: usize) {
        let birthplaces = &mut *self.birthplaces.borrow_mut();
        birthplaces.resize(birthplaces.len().max(position + 1), None);
        birthplaces[position] = Some(Site::here());
    }

    pub(crate) fn birthplace(&self, handle: Handle<K>) -> Option<Site> {
        self.birthplaces.borrow().get(Self::position(handle))?.clone()
    }

    fn reserve_predefined(&self) {
        let mut slots = self.slots.borrow_mut();
        if slots.is_empty() {
            slots.extend((0..K::INFO.reserved).map(|offset| Slot { handle: K::INFO.null + offset, value: None }));
        }
    }

    #[cold]
    fn grow(&self) -> Result<usize> {
        if !Self::REUSES_AT_ONCE {
            fallible_step("making a handle")?;
        }
        self.reserve_predefined();
        let mut slots = self.slots.borrow_mut();
        let position = slots.len();
        let index = position as u32 + K::INFO.null;
        if index > Self::INDEX_MASK {
            return self.quarantined.borrow_mut().pop_front().map(|position| position as usize).ok_or_else(|| {
                let (noun, count) = (K::INFO.noun, position - K::INFO.reserved as usize);
                Error::new(
                    Class::NoMem,
                    format!("All {count} {noun} handles are in use. Free those that are finished."),
                )
            });
        }
        slots.push(Slot { handle: K::INFO.tag | index, value: None });
        Ok(position)
    }

    #[cold]
    #[inline(never)]
    fn invalid(&self, handle: Handle<K>) -> Error {
        K::INFO.invalid(handle.raw(), Self::position(handle) < self.slots.borrow().len())
    }
}

impl<K: Kind, T> Table<K, Rc<T>> {
    /// Like [`Table::get`], without touching a count.
    ///
    /// # Safety
    /// The object must not be removed while the reference lives, as another thread or a callback may do once the lock
    /// is released.
    #[inline(always)]
    pub unsafe fn peek(&self, handle: Handle<K>) -> Result<&T> {
        // SAFETY: the caller's promise.
        unsafe { self.look(handle) }.map(|object| &**object).ok_or_else(|| self.invalid(handle))
    }

    /// The same, without the reason.
    ///
    /// # Safety
    /// The table must not change while the reference lives.
    #[inline(always)]
    pub unsafe fn look(&self, handle: Handle<K>) -> Option<&Rc<T>> {
        // SAFETY: foreign code that runs under a mutable borrow may not use the table.
        Self::find(unsafe { &*self.slots.as_ptr() }, handle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::handle::{CommHandle, GroupHandle, kind};

    #[test]
    fn bad_handles_are_told_apart() {
        let (comms, groups) = (Table::<kind::Comm, u8>::default(), Table::<kind::Group, u8>::default());
        let (stale, group) = (comms.insert(1).unwrap(), groups.insert(2).unwrap());
        assert_eq!(comms.remove(stale).unwrap(), 1);
        for (raw, cause) in [
            (CommHandle::NULL.raw(), "is MPI_COMM_NULL"),
            (stale.raw(), "already been freed"),
            (group.raw(), "another kind (group)"),
            (GroupHandle::EMPTY.raw(), "another kind (group)"),
            (0, "not a handle"),
            (u32::MAX, "not a handle"),
        ] {
            let error = comms.get(Handle::from_raw(raw)).unwrap_err();
            assert_eq!(error.class(), Class::Comm);
            assert!(error.cause().contains(cause), "{raw:#x}: {error}");
        }
    }

    #[test]
    fn a_stale_handle_stays_stale_for_thousands_of_frees_in_bounded_memory() {
        let table = Table::<kind::Comm, u8>::default();
        let stale = table.insert(0).unwrap();
        table.remove(stale).unwrap();
        for _ in 0..4000 {
            let handle = table.insert(1).unwrap();
            assert!(!table.contains(stale));
            table.remove(handle).unwrap();
        }
        assert!(table.slots.borrow().len() < 2 * QUARANTINE);
    }

    #[test]
    fn predefined_handles_survive_a_drain() {
        let table = Table::<kind::Comm, u8>::default();
        table.predefine(CommHandle::SELF, 7);
        table.insert(8).unwrap();
        assert_eq!(table.drain(), [8]);
        assert_eq!(table.get(CommHandle::SELF).unwrap(), 7);
        assert!(!table.contains(CommHandle::WORLD));
    }
}
