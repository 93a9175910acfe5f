//! Arrays. Handlers work on copies, since the elements' size and values depend on the ABI.

use smallvec::SmallVec;
use tutti_core::error::{Class, Error, Result};

use super::{CValue, null_argument};

/// A copy of a program's array, on the stack unless it is long.
pub type Items<T> = SmallVec<[T; 32]>;

/// Enough for the windows of requests that programs complete in one call.
const REQUESTS_ON_STACK: usize = 256;

#[inline(always)]
pub fn array_length(value: i64, name: &str, class: Class) -> Result<usize> {
    #[cold]
    #[inline(never)]
    fn negative(value: i64, name: &str, class: Class) -> Error {
        Error::new(class, format!("The argument {name} is {value}; it must not be negative."))
    }
    usize::try_from(value).map_err(|_| negative(value, name, class))
}

/// The item that the argument `n` names. `what` is a plural.
pub(crate) fn nth<T>(mut items: impl ExactSizeIterator<Item = T>, n: i32, what: &str) -> Result<T> {
    let count = items.len();
    let item = usize::try_from(n).ok().and_then(|n| items.nth(n));
    item.ok_or_else(|| Error::new(Class::Arg, format!("n is {n}, but there are {count} {what}, counted from 0.")))
}

#[inline(always)]
fn check_present(is_null: bool, len: usize, name: &str) -> Result<()> {
    if is_null && len > 0 { Err(null_argument(name)) } else { Ok(()) }
}

/// An input whose length only the handler knows, and which some ranks may leave null.
#[derive(Clone, Copy)]
pub struct Array<T> {
    pointer: *const (),
    name: &'static str,
    load: unsafe fn(*const (), usize) -> T,
}

impl<T> Array<T> {
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new<C: CValue<T>>(pointer: *mut C, name: &'static str) -> Self {
        // SAFETY: `read` passes back this pointer, with an index that the call's other arguments make valid.
        let load = |pointer: *const (), index| unsafe { pointer.cast::<C>().add(index).read_unaligned() }.load();
        Self { pointer: pointer.cast(), name, load }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn is_null(&self) -> bool {
        self.pointer.is_null()
    }

    /// `len` must be the length that the standard gives this argument.
    #[inline]
    pub fn iter(&self, len: usize) -> Result<impl ExactSizeIterator<Item = T> + use<T>> {
        check_present(self.is_null(), len, self.name)?;
        let Self { pointer, load, .. } = *self;
        // SAFETY: the caller of `new` vouched for that many elements.
        Ok((0..len).map(move |index| unsafe { load(pointer, index) }))
    }

    /// A copy of what [`Self::iter`] gives.
    #[inline]
    pub fn read(&self, len: usize) -> Result<Items<T>> {
        Ok(self.iter(len)?.collect())
    }
}

/// An output array.
pub struct OutArray<T> {
    pointer: *mut (),
    name: &'static str,
    capacity: usize,
    store: unsafe fn(*mut (), usize, T),
}

impl<T> OutArray<T> {
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new<C: CValue<T>>(pointer: *mut C, name: &'static str, capacity: usize) -> Self {
        let store = |pointer: *mut (), index, value| {
            // SAFETY: `set` passes back this pointer, with an index below the capacity.
            unsafe { pointer.cast::<C>().add(index).write_unaligned(C::store(value)) }
        };
        Self { pointer: pointer.cast(), name, capacity, store }
    }

    /// `usize::MAX` where the call has no argument for it.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Fails unless `len` elements can be written. For use before a step that cannot be undone.
    pub fn check(&self, len: usize) -> Result<()> {
        if len > self.capacity {
            let Self { name, capacity, .. } = self;
            return Err(Error::new(
                Class::Arg,
                format!("The array {name} holds {capacity} elements; {len} are needed."),
            ));
        }
        check_present(self.pointer.is_null(), len, self.name)
    }

    #[inline]
    pub fn set(&self, index: usize, value: T) -> Result<()> {
        self.check(index + 1)?;
        // SAFETY: the caller of `new` vouched for `capacity` elements.
        unsafe { (self.store)(self.pointer, index, value) };
        Ok(())
    }

    /// Writes as many of `values` as fit.
    pub fn write(&self, values: impl IntoIterator<Item = T>) -> Result<()> {
        values.into_iter().take(self.capacity).enumerate().try_for_each(|(index, value)| self.set(index, value))
    }
}

/// Holds a copy of a program's array, and writes back what has changed when it is dropped.
pub struct InOutArray<C: CValue<T>, T: Copy + PartialEq> {
    pointer: *mut C,
    items: SmallVec<[T; REQUESTS_ON_STACK]>,
}

impl<C: CValue<T>, T: Copy + PartialEq> InOutArray<C, T> {
    /// Copies nothing yet, so that moving the result is free.
    ///
    /// # Safety
    /// See the [module](super).
    #[inline(always)]
    pub unsafe fn new(pointer: *mut C) -> Self {
        Self { pointer, items: SmallVec::new() }
    }

    /// `len` must be the length that the standard gives this argument.
    #[inline(always)]
    pub fn get(&mut self, name: &str, len: usize) -> Result<&mut [T]> {
        check_present(self.pointer.is_null(), len, name)?;
        let pointer = self.pointer;
        // SAFETY: the caller of `new` vouched for that many elements.
        self.items.extend((0..len).map(|index| unsafe { pointer.add(index).read_unaligned() }.load()));
        Ok(&mut self.items)
    }
}

impl<C: CValue<T>, T: Copy + PartialEq> Drop for InOutArray<C, T> {
    #[inline(always)]
    fn drop(&mut self) {
        for (index, &item) in self.items.iter().enumerate() {
            // SAFETY: `get` has read this element, and the argument is an output too.
            unsafe {
                let element = self.pointer.add(index);
                if element.read_unaligned().load() != item {
                    element.write_unaligned(C::store(item));
                }
            }
        }
    }
}
